// A reporter, which Playwright adds to the user's. If only muted tests failed, it has the run count as passed.
const { spawnSync } = require('child_process');
const ask = require('./ask.cjs');

const hasNotRun = (test) => ['skipped', 'interrupted', undefined].includes(test.results.at(-1)?.status);

module.exports = class {
  errors = [];
  tests = [];
  muted = new Map(); // From a test to the gate's number for it.

  printsToStdio() {
    return false;
  }

  onBegin(config, suite) {
    this.tests = suite.allTests().filter((test) => test.expectedStatus !== 'skipped');
    this.failsOnFlakes = process.argv.includes('--fail-on-flaky-tests') || config.failOnFlakyTests;
    const described = this.tests.map((test) => {
      const [, project, file, ...titles] = test.titlePath();
      return { project, file: `${config.rootDir}/${file}`, suite: file, titles };
    });
    ask('tests', { tests: described, root: config.rootDir })?.forEach(([how, id], at) => {
      if (how === 'mute') this.muted.set(this.tests[at], id);
    });
  }

  onError(error) {
    this.errors.push(error.message);
  }

  onEnd({ status }) {
    if (status !== 'failed') return;
    if (!this.tests.length) return this.wereAllDisabled() ? { status: 'passed' } : undefined;
    const [failed, flaky] = ['unexpected', 'flaky'].map((outcome) => this.tests.filter((test) => test.outcome() === outcome));
    // An older Playwright does not tell a reporter whether a flake fails the run.
    if (this.failsOnFlakes !== false && !flaky.every((test) => this.muted.has(test))) {
      if (this.failsOnFlakes) ask('objection', { said: 'A test that is not muted was flaky, and the run is set to fail on that.' });
      return;
    }
    // A test that skipped itself in the file of a failure may have done so because of it.
    const files = new Set(failed.map((test) => test.location.file));
    const leftOut = this.tests.some((test) => hasNotRun(test) && (test.expectedStatus !== 'skipped' || files.has(test.location.file)));
    if (this.errors.length || leftOut || !failed.every((test) => this.muted.has(test))) return;
    if (!failed.length && !(this.failsOnFlakes && flaky.length)) return;
    return ask('overlooked', { ids: failed.map((test) => this.muted.get(test)) }) && { status: 'passed' };
  }

  wereAllDisabled() {
    const { FLAKEWARD_OWN_ARGV: own, PW_TEST_REPORTER: _, ...env } = process.env;
    if (!own || this.errors.length !== 1 || !/No tests found/.test(this.errors[0])) return false;
    const words = [process.argv[1], ...JSON.parse(own), '--list', '--reporter=null'];
    return spawnSync(process.execPath, words, { env }).status === 0;
  }
};
