from tests.runners.shop import Project

STEP = """
    import os, signal

    prepared = []

    def step(name):
        with open(os.environ["LOG"], "a+") as log:
            log.seek(0)
            tries = log.read().splitlines().count("syncs")
            print(name, file=log)
        prepared.extend([name] * (name == "prepares"))
        if name == "namesake" or (name, os.environ["FAULT"]) == ("totals", "later"):
            return 0
        script = os.environ["SCRIPT"].split(",")
        action = script[min(tries, len(script) - 1)] if name == "syncs" else "pass"
        if action == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if action == "hang":
            signal.pause()
        if action == "other" or (action == "needy" and not prepared):
            raise LookupError("no stock")
        return {"flake": 3, "broken": 7, "polluted": 8 if prepared else 4}.get(action, 4)
"""


def module(*names, logs=None):
    tests = (f"def test_{name.replace(' ', '_')}():\n    assert step({logs or name!r}) == 4\n" for name in names)
    return "from step import step\n" + "".join(tests)


FILES = {
    "pytest.ini": "[pytest]\npythonpath = .\naddopts = -p no:hypothesispytest",
    "step.py": STEP,
    "tests/test_stock.py": module("prepares", "syncs", "syncs twice", "totals"),
    "tests/test_till.py": module("pays"),
}
FAULTS = {
    "load": {"tests/test_till.py": "import no_such_module"},
    "namesake": {"tests/test_old_stock.py": module("syncs", logs="namesake")},
    "late": {"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 3"},
}
PYTEST = Project(["pytest"], ["pytest", "-q"], ["-x"], "tests/test_stock.py::test_syncs", FILES, FAULTS, reports="")
PROJECTS = {"pytest": PYTEST, "xdist": PYTEST._replace(command=["pytest", "-q", "-n", "1"])}
