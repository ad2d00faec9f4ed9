// Jest's own options for this would replace the user's, so its runner and its sequencer are wrapped as they load.
const Module = require('module');
const ask = require('./ask.cjs');

const titlesOf = (block) => (block.parent ? [...titlesOf(block.parent), block.name] : []);
const testsIn = (block) => block.children.flatMap((child) => (child.children ? testsIn(child) : [child]));

const variables = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith('JEST_JUNIT_')));

const steered = (circus) => async (globalConfig, config, environment, runtime, file, ...rest) => {
  const muted = new Map(); // From a test's titles to the gate's number for it.
  let toRun = [];
  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    if (event.name === 'run_start') {
      const tests = testsIn(state.rootDescribeBlock);
      const facts = { file, reporters: globalConfig.reporters, project: config.displayName?.name, variables };
      ask('tests', { tests: tests.map((test) => ({ titles: titlesOf(test) })), ...facts })?.forEach(([how, id], at) => {
        if (how === 'mute') muted.set(JSON.stringify(titlesOf(tests[at])), id);
        else if (how !== 'run') tests[at].mode = 'skip';
      });
      toRun = tests.filter((test) => test.mode !== 'skip');
    }
    const id = event.test && muted.get(JSON.stringify(titlesOf(event.test)));
    if (id && /^test_(start|done|skip|todo)$/.test(event.name)) ask('running', { id, now: event.name === 'test_start' });
    return own?.(event, state);
  };
  const result = await circus(globalConfig, config, environment, runtime, file, ...rest);
  // The failure stays in the report. Only the count that stops the run and sets the exit code leaves it out.
  const ids = result.testResults
    .map((test) => test.status === 'failed' && muted.get(JSON.stringify([...test.ancestorTitles, test.title])))
    .filter(Boolean);
  // A custom environment may have skipped the rest of the file because of it.
  if (!ids.length || toRun.some((test) => test.mode === 'skip') || !ask('overlooked', { ids })) return result;
  result.numFailingTests -= ids.length;
  return result;
};

function order(Sequencer) {
  const sort = Sequencer.prototype.sort;
  Sequencer.prototype.sort = async function (...tests) {
    const sorted = await sort.apply(this, tests);
    return ask('order', { files: sorted.map((test) => test.path) })?.map((at) => sorted[at]) ?? sorted;
  };
}

const load = Module._load;
let ordered = false;
Module._load = function (request) {
  const loaded = load.apply(this, arguments);
  if (/jest-circus[\\/](build[\\/])?runner\.js$/.test(request)) return steered(loaded.default || loaded);
  if (!ordered && /@jest[\\/]test-sequencer/.test(request)) {
    ordered = true;
    order(loaded.default);
  }
  return loaded;
};
