// Mocha's filters cannot name a file's test, and nothing public keeps a failure out of its exit code.
const { createRequire } = require('module');
const ask = require('./ask.cjs');

const { Runner } = createRequire(require('fs').realpathSync(process.argv[1]))('mocha');
const { runSuite, fail, abort } = Runner.prototype;
const muted = new WeakMap(); // From a test to the gate's number for it.
const idOf = (test) => muted.get(test.retriedTest?.() || test);
let overlooked = 0;

Runner.prototype.runSuite = function (suite, ...rest) {
  if (suite.root) {
    const tests = [];
    suite.eachTest((test) => tests.push(test));
    ask('tests', { tests: tests.map((test) => ({ file: test.file, titles: test.titlePath() })) })?.forEach(([how, id], at) => {
      const test = tests[at];
      if (how === 'mute') muted.set(test, id);
      if (how === 'skip' && !this.forbidPending) test.pending = true;
      else if (how === 'skip' || how === 'omit') test.parent.tests.splice(test.parent.tests.indexOf(test), 1);
    });
    // A test that skips itself after a muted failure may do so because of it.
    const pending = new Set(tests.filter((test) => test.isPending()));
    this.on('pending', (test) => pending.has(test) || countAgain(this));
    this.on('test', (test) => idOf(test) && ask('running', { id: idOf(test), now: true }));
    this.on('test end', (test) => idOf(test) && ask('running', { id: idOf(test) }));
    this.on('end', () => tests.filter(idOf).forEach((test) => ask('running', { id: idOf(test) })));
  }
  return runSuite.call(this, suite, ...rest);
};

Runner.prototype.fail = function (test, ...rest) {
  const [before, isItsResult] = [this.failures, !test.state];
  fail.call(this, test, ...rest);
  if (isItsResult && idOf(test) && this.failures > before && ask('overlooked', { ids: [idOf(test)] })) {
    this.failures--;
    if (!overlooked++) watchExitHandlers();
  }
};

// Mocha's own handler comes last, and replaces the exit code that a check in an earlier one has set.
function watchExitHandlers() {
  const said = "Beside the muted failure, a handler of the process's exit set a failing exit code.";
  let before;
  process.prependListener('exit', () => (before = process.exitCode));
  process.on('exit', () => process.exitCode && process.exitCode !== before && ask('objection', { said }));
}

// A run that left tests out must not exit with 0.
function countAgain(runner) {
  runner.failures ||= overlooked;
}

Runner.prototype.abort = function () {
  countAgain(this);
  return abort.call(this);
};
