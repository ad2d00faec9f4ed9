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
    ask('tests', { tests: tests.map((test) => ({ file: test.file, titles: test.titlePath() })) }).forEach(([how, id], at) => {
      const test = tests[at];
      if (how === 'mute') muted.set(test, id);
      if (how === 'skip') test.pending = true;
      if (how === 'omit') test.parent.tests.splice(test.parent.tests.indexOf(test), 1);
    });
    this.on('test', (test) => idOf(test) && ask('running', { id: idOf(test), now: true }));
    this.on('test end', (test) => idOf(test) && ask('running', { id: idOf(test) }));
    this.on('end', () => tests.filter(idOf).forEach((test) => ask('running', { id: idOf(test) })));
  }
  return runSuite.call(this, suite, ...rest);
};

Runner.prototype.fail = function (test, ...rest) {
  const [before, isItsResult] = [this.failures, !test.state];
  fail.call(this, test, ...rest);
  if (isItsResult && idOf(test) && this.failures > before) {
    ask('overlooked', { ids: [idOf(test)] });
    this.failures--;
    if (!overlooked++) watchExitHandlers();
  }
};

// Mocha's own handler comes last, and replaces the exit code that a check in an earlier one has set.
function watchExitHandlers() {
  let before;
  process.prependListener('exit', () => (before = process.exitCode));
  process.on('exit', () => process.exitCode && process.exitCode !== before && ask('objection', {}));
}

// A run that is cut short must not exit with 0.
Runner.prototype.abort = function () {
  this.failures += overlooked;
  return abort.call(this);
};
