// Vitest's own options for this would replace the user's, so the gate joins when the JUnit reporter does.
const { createRequire } = require('module');
const { pathToFileURL } = require('url');
const ask = require('./ask.cjs');

const resolve = createRequire(require('fs').realpathSync(process.argv[1])).resolve;
const inside = (task) => [task, ...(task.tasks || []).flatMap(inside)];

function join(vitest) {
  const { config } = vitest;
  if (process.env.FLAKEWARD_ALONE) {
    config.passWithNoTests = true;
    if (vitest.coverageProvider) vitest.coverageProvider.reportCoverage = () => {};
  }
  for (const project of vitest.projects.filter((project) => !project.config.browser?.enabled)) {
    project.config.setupFiles = [`${__dirname}/vitest-setup.mjs`.replace(/\\/g, '/'), ...project.config.setupFiles];
  }
  config.sequence.sequencer = class extends config.sequence.sequencer {
    async sort(files) {
      const sorted = await super.sort(files);
      return ask('order', { files: sorted.map((file) => file.moduleId || file[1]) })?.map((at) => sorted[at]) ?? sorted;
    }
  };

  let failedEarlier = false;
  const overlooking = {
    onTestModuleEnd: () => (failedEarlier ||= Boolean(process.exitCode)),
    // By now only failed tasks and unhandled errors have set the exit code. Coverage and teardown set it later.
    onTestRunEnd(modules, unhandled, state) {
      const tasks = modules.flatMap((module) => inside(module.task));
      const ids = tasks.filter((task) => task.result?.errors && task.result.state === 'fail').map((task) => task.meta.flakewardMuted);
      const finished = tasks.every((task) => task.type !== 'test' || task.result?.state === 'pass' || task.result?.state === 'fail' || task.mode !== 'run');
      if (state !== 'failed' || failedEarlier || unhandled.length || config.bail || !finished) return;
      if (!ids.length || !ids.every(Boolean) || !tasks.every(isExplained) || tasks.some(mayFollowAFailure)) return;
      if (!ask('overlooked', { ids })) return;
      config.coverage.reportOnFailure = true;
      if (vitest.coverageProvider) vitest.coverageProvider.options.reportOnFailure = true;
      process.exitCode = undefined;
    },
  };
  vitest.reporters = [overlooking, ...vitest.reporters];
}

function isExplained(task) {
  return task.result?.state !== 'fail' || task.meta.flakewardMuted || task.tasks?.some((child) => child.result?.state === 'fail');
}

// Only a test that skipped itself has a result that says so.
function mayFollowAFailure(task) {
  return task.type === 'test' && task.result?.state === 'skip' && !task.meta.flakewardSkipped && task.file.result?.state === 'fail';
}

(async () => {
  const load = (name) => import(pathToFileURL(resolve(name)));
  const { JUnitReporter } = await load('vitest/node').then((node) => (node.JUnitReporter ? node : load('vitest/reporters')));
  const onInit = JUnitReporter.prototype.onInit;
  JUnitReporter.prototype.onInit = function (vitest) {
    JUnitReporter.prototype.onInit = onInit;
    join(vitest);
    return onInit.call(this, vitest);
  };
})().catch((error) => console.warn(`flakeward cannot steer this Vitest: ${error.message}`));
