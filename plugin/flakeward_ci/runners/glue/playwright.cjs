// A reporter, which Playwright adds to the user's. If only muted tests failed, it has the run count as passed.
const { spawnSync } = require('child_process');
const ask = require('./ask.cjs');

const wasCutShort = (test) =>
  test.expectedStatus !== 'skipped' && ['skipped', 'interrupted', undefined].includes(test.results.at(-1)?.status);

module.exports = class {
  errors = [];
  tests = [];

  printsToStdio() {
    return false;
  }

  onBegin(config, suite) {
    this.tests = suite.allTests();
    const described = this.tests.map((test) => {
      const [, project, file, ...titles] = test.titlePath();
      return { project, file: `${config.rootDir}/${file}`, suite: file, titles };
    });
    this.answers = ask('tests', { tests: described, root: config.rootDir });
  }

  onError(error) {
    this.errors.push(error.message);
  }

  onEnd({ status }) {
    if (status !== 'failed') return;
    if (!this.tests.length) return this.wereAllDisabled() ? { status: 'passed' } : undefined;
    // A test that passed Playwright's own retry may fail the run too, if the user asked for that.
    const odd = this.tests.flatMap((test, at) => (['unexpected', 'flaky'].includes(test.outcome()) ? [[test, at]] : []));
    const ids = odd.map(([test, at]) => test.outcome() === 'unexpected' && this.answers[at][0] === 'mute' && this.answers[at][1]);
    if (this.errors.length || this.tests.some(wasCutShort) || !ids.length || !ids.every(Boolean)) return;
    ask('overlooked', { ids });
    return { status: 'passed' };
  }

  wereAllDisabled() {
    const { FLAKEWARD_OWN_ARGV: own, PW_TEST_REPORTER: _, ...env } = process.env;
    if (!own || this.errors.length !== 1 || !/No tests found/.test(this.errors[0])) return false;
    const words = [process.argv[1], ...JSON.parse(own), '--list', '--reporter=null'];
    return spawnSync(process.execPath, words, { env }).status === 0;
  }
};
