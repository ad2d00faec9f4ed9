from tests.runners.shop import Project

SYNCS = "syncs (v1.0+) [$5|*?]"
STEP = """
    const fs = require('fs');
    module.exports = function step(name) {
      const tries = fs.readFileSync(process.env.LOG, 'utf8').split('\\n').filter((line) => line === 'syncs').length;
      fs.appendFileSync(process.env.LOG, name + '\\n');
      if (name === 'prepares') process.env.PREPARED = '1';
      if (name === 'namesake' || (name === 'totals' && process.env.FAULT === 'later')) return 0;
      const script = process.env.SCRIPT.split(',');
      const action = name === 'syncs' ? script[Math.min(tries, script.length - 1)] : 'pass';
      if (action === 'crash') process.kill(process.pid, 'SIGKILL');
      if (action === 'other' || (action === 'needy' && !process.env.PREPARED)) throw new RangeError('no stock');
      return { flake: 3, broken: 7, polluted: process.env.PREPARED ? 8 : 4 }[action] || 4;
    };
"""
REJECTS = "it('mails', () => { Promise.reject(new Error('lost')); return new Promise((go) => setTimeout(go, 30)); });"
THROWS = "module.exports = () => { throw new Error('the database is still open'); };"


class Dialect:
    def __init__(self, head, check, ending):
        self.head, self.check, self.ending = head, check, ending

    def spec(self, tests, block="stock"):
        """`tests` maps a title to the name that the test logs."""
        calls = {title: self.check.format(f"require('../step.cjs')({name!r})") for title, name in tests.items()}
        body = "".join(f"  it({title!r}, () => {{ {call}; }});\n" for title, call in calls.items())
        return f"{self.head}\ndescribe({block!r}, () => {{\n{body}}});\n" if block else f"{self.head}\n{body}"

    def project(self, command, bail, typed, late, files=None):
        stock = {"prepares": "prepares", SYNCS: "syncs", f"{SYNCS} twice": "syncs twice", "totals": "totals"}
        own = {
            "package.json": "{}",
            "step.cjs": STEP,
            f"test/stock.{self.ending}": self.spec(stock),
            f"test/till.{self.ending}": self.spec({"pays": "pays"}, "till"),
        }
        faults = {
            "load": {f"test/till.{self.ending}": "require('./no-such-module');"},
            "namesake": {f"test/old/stock.{self.ending}": self.spec({SYNCS: "namesake"}).replace("../", "../../")},
            "late": late,
        }
        return Project([command.split()[0]], command.split(), [bail], typed, own | (files or {}), faults)


def playwright_config(more=""):
    reporters = "[['dot'], ['junit', { outputFile: 'junit.xml' }]]"
    return {"playwright.config.js": f"module.exports = {{ workers: 1, reporter: {reporters}, {more} }};"}


JEST = VITEST = Dialect("", "expect({}).toBe(4)", "test.js")
MOCHA = Dialect("const assert = require('assert');", "assert.strictEqual({}, 4)", "test.js")
PLAYWRIGHT = Dialect(
    "const { test: it, expect } = require('@playwright/test'); const describe = it.describe;",
    "expect({}).toBe(4)",
    "spec.js",
)
PROJECTS = {
    "jest": JEST.project(
        "jest --runInBand --reporters=default --reporters=jest-junit",
        "--bail",
        f"stock {SYNCS}",
        {"end.cjs": THROWS, "package.json": '{"jest": {"globalTeardown": "./end.cjs"}}'},
    ),
    "vitest": VITEST.project(
        "vitest run --globals --no-file-parallelism --reporter=dot --reporter=junit --outputFile=junit.xml",
        "--bail=1",
        f"stock > {SYNCS}",
        {"test/mail.test.js": REJECTS},
    ),
    "mocha": MOCHA.project(
        "mocha --recursive --reporter mocha-junit-reporter --reporter-option mochaFile=junit.xml",
        "--bail",
        f"stock {SYNCS}",
        {"test/mail.test.js": "after(() => { throw new Error('the database is still open'); });"},
    ),
    "playwright": PLAYWRIGHT.project(
        "playwright test",
        "--max-failures=1",
        f"stock › {SYNCS}",
        {"end.cjs": THROWS, **playwright_config("globalTeardown: './end.cjs'")},
        playwright_config(),
    ),
}
