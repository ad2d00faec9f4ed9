// Node loads this into every process of the test command, so the gate finds a runner behind any script.
const fs = require('fs');

const { env, argv } = process;
const PROGRAMS = {
  jest: /\/jest(-cli)?\/bin\/jest\.js$/,
  vitest: /\/vitest\/vitest\.mjs$/,
  mocha: /\/mocha\/bin\/_?mocha(\.js)?$/,
  playwright: /\/(@playwright\/test|playwright)\/cli\.js$/,
};

if (fs.existsSync(env.FLAKEWARD_MAILBOX || '') && fs.existsSync(argv[1] || '')) {
  const program = fs.realpathSync(argv[1]).replace(/\\/g, '/');
  const runner = Object.keys(PROGRAMS).find((name) => PROGRAMS[name].test(program));
  // A runner that a test starts is part of that test.
  if (runner && !env.FLAKEWARD_RUNNER) {
    Object.assign(env, { FLAKEWARD_RUNNER: runner, FLAKEWARD_CWD: process.cwd() });
    const cached = Boolean(env.TURBO_HASH || env.NX_TASK_HASH || env.npm_lifecycle_script === 'wireit');
    const start = require('./ask.cjs')('start', { argv: argv.slice(2), cached });
    if (start) argv.splice(2, Infinity, ...start.argv);
    Object.assign(env, start?.env);
    if (start?.glue) require(start.glue);
  } else if (env.FLAKEWARD_WORKER_GLUE && program.includes('/jest-worker/')) {
    require(env.FLAKEWARD_WORKER_GLUE);
  }
}
