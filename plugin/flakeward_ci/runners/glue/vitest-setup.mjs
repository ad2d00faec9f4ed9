// Runs before each of Vitest's test files.
import { createRequire } from 'node:module';
import { beforeEach } from 'vitest';

const ask = createRequire(import.meta.url)('./ask.cjs');
const titlesOf = (task) => (task && !task.filepath ? [...titlesOf(task.suite), task.name] : []);
const testsIn = (task) => (task.tasks ? task.tasks.flatMap(testsIn) : [task]);
let answers;

beforeEach(({ task, skip, onTestFinished }) => {
  if (!answers?.has(task.id)) {
    const tests = testsIn(task.file);
    const facts = { tests: tests.map((test) => ({ titles: titlesOf(test) })), file: task.file.filepath, suite: task.file.name };
    answers = new Map(ask('tests', facts)?.map((answer, at) => [tests[at].id, answer]));
  }
  const [how, id] = answers.get(task.id) ?? ['run'];
  if (how === 'mute') {
    task.meta.flakewardMuted = id;
    ask('running', { id, now: true });
    onTestFinished(() => void ask('running', { id }));
  } else if (how !== 'run') {
    task.meta.flakewardSkipped = true;
    skip();
  }
});
