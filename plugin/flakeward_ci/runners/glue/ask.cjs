// Asks the gate, which watches a folder, and waits for its answer. All decisions are made there, in node.py.
const fs = require('fs');
const { threadId } = require('worker_threads');

const mailbox = process.env.FLAKEWARD_MAILBOX;
const nap = new Int32Array(new SharedArrayBuffer(4));
const NAPS = 30000;

module.exports = function ask(kind, facts) {
  const letter = `${mailbox}/${process.pid}-${threadId}`;
  const runner = process.env.FLAKEWARD_RUNNER;
  fs.writeFileSync(`${letter}.draft`, JSON.stringify({ kind, runner, cwd: process.cwd(), ...facts }));
  fs.renameSync(`${letter}.draft`, `${letter}.ask`);
  for (let naps = 0; !fs.existsSync(`${letter}.answer`); naps++) {
    if (naps > NAPS) throw new Error('The flakeward gate does not answer.');
    Atomics.wait(nap, 0, 0, 2);
  }
  const answer = JSON.parse(fs.readFileSync(`${letter}.answer`, 'utf8'));
  fs.unlinkSync(`${letter}.answer`);
  return answer;
};
