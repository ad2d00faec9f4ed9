// Asks the gate, which watches a folder, and waits for its answer. All decisions are made there, in node_steering.py.
// It is all read now, because a test may change the environment or stub these functions.
const { existsSync, readFileSync, renameSync, unlinkSync, writeFileSync } = require('fs');
const { FLAKEWARD_MAILBOX: mailbox, FLAKEWARD_RUNNER: runner, FLAKEWARD_CWD: cwd } = process.env;

const letter = `${mailbox}/${process.pid}-${require('worker_threads').threadId}`;
const nap = new Int32Array(new SharedArrayBuffer(4));
const NAPS = 30000;

// Returns undefined if the gate cannot be reached, as while a test mocks the file system. The run then goes on unsteered.
module.exports = function ask(kind, facts) {
  try {
    writeFileSync(`${letter}.draft`, JSON.stringify({ kind, runner, cwd, ...facts }));
    renameSync(`${letter}.draft`, `${letter}.ask`);
    for (let naps = 0; naps < NAPS && !existsSync(`${letter}.answer`); naps++) Atomics.wait(nap, 0, 0, 2);
    const answer = JSON.parse(readFileSync(`${letter}.answer`, 'utf8'));
    unlinkSync(`${letter}.answer`);
    return answer;
  } catch {
    return undefined;
  }
};
