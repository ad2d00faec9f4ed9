"""Seeded test names and reports, shaped like a large machine-learning project's."""

import json
import random
import zlib
from datetime import UTC, datetime, timedelta

from flakeward_ci.identity import Test

AREAS = ["autograd", "compile", "distributed", "export", "kernels", "optim", "quantize", "serialize", "sparse", "trace"]
KINDS = ["Accuracy", "Aliasing", "Backward", "Layouts", "Promotion", "Shapes", "Streams", "Views"]
CHECKS = ["matches_reference", "second_derivative", "strided_input", "empty_input", "in_place", "under_autocast"]
SYLLABLES = ["ad", "bat", "con", "div", "ex", "fold", "gat", "hist", "in", "lerp", "max", "norm", "pool", "rel", "sum"]
TYPES = ["float16", "float32", "float64", "bfloat16", "int8", "int64", "complex64", "bool"]


def suites(count, chance, per_suite=500):
    """`count` tests, as lists that each share a suite."""
    operators = ["".join(chance.choices(SYLLABLES, k=chance.randint(2, 4))) for _ in range(4000)]
    found = []
    for number in range(-(-count // per_suite)):
        area, names = chance.choice(AREAS), set()
        place = f"Test{chance.choice(KINDS)}{number % 40}", f"test/{area}/test_{area}_{number // 4}.py"
        while len(names) < min(per_suite, count - number * per_suite):
            device, extra = chance.choice(["cpu", "cuda"]), chance.choice(["", "", f"[dim={chance.randrange(64)}]"])
            names.add(f"test_{chance.choice(CHECKS)}_{chance.choice(operators)}_{device}_{chance.choice(TYPES)}{extra}")
        found.append([Test(name, *place) for name in sorted(names)])
    return found


def error(chance, cause="AssertionError"):
    frames = (f'  File "lib/{chance.choice(AREAS)}.py", line {chance.randrange(9000)}\n    run(x)\n' for _ in range(45))
    return f"{cause}: results differ by {chance.random():.5f}", "".join(frames)


def junit(tests, chance, failing=0.002):
    """One test in twenty is skipped. The failures fall on one test in fifty, unless all fail."""
    cases = []
    for test in tests:
        mark, inner = zlib.crc32(test.name.encode()) % 100, ""
        if failing == 1 or (mark < 2 and chance.random() < failing * 50):
            inner = '<failure message="{}">{}</failure>'.format(*error(chance, f"Error{chr(97 + len(test.name) % 26)}"))
        elif mark >= 95:
            inner = '<skipped message="needs another device"/>'
        classname = f"{test.file[:-3].replace('/', '.')}.{test.suite}"
        cases.append(
            f'<testcase classname="{classname}" name="{test.name}" time="{chance.random():.3f}">{inner}</testcase>'
        )
    return f'<testsuites><testsuite name="pytest" time="900">{"".join(cases)}</testsuite></testsuites>'.encode()


def write_jobs(folder, jobs, size, shards, seed, reshuffle=False, failing=0.002):
    """Writes the reports and their manifest, and gives the manifest's lines."""
    chance = random.Random(seed)
    tests = [test for suite in suites(size * shards, chance) for test in suite]
    start, lines = datetime.now(UTC) - timedelta(hours=20), []
    for number in range(jobs):
        commit, shard = divmod(number, shards)
        if reshuffle and not shard:
            chance.shuffle(tests)
        (folder / f"{number}.xml").write_bytes(junit(tests[shard * size : (shard + 1) * size], chance, failing))
        at = (start + timedelta(hours=20 * number / jobs)).isoformat()
        job = {"commit": f"{seed:08}{commit:032}", "branch": "main", "run": f"{seed}{commit}", "at": at}
        lines.append({"path": f"{number}.xml", "job": f"linux / test (default, {shard + 1}, {shards})"} | job)
    (folder / "manifest.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return lines
