"""Turns PyTorch's disabled list into issues, and checks that an empty database gives the list back.

Usage: python -m checks.pytorch_list disabled-tests-condensed.json
"""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.support.world import World


def canonical(platforms):
    return sorted({{"macos": "mac", "windows": "win"}.get(platform, platform) for platform in platforms})


def main(file):
    given = json.loads(Path(file).read_text())
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        by_issue = defaultdict(dict)
        for label, (number, _, platforms) in given.items():
            by_issue[int(number)][label] = ", ".join(platforms)
        for number, tests in by_issue.items():
            [(title, platforms), *others] = tests.items()
            body = f"Platforms: {platforms}"
            if others:
                listed = "".join(f"{label}: {platforms}\n" for label, platforms in tests.items())
                title, body = "MULTIPLE tests", f"disable the following tests:\n```\n{listed}```"
            world.repo.open_issue(f"DISABLED {title}", body, "pytorch-bot[bot]").number = number
        world.repo.all_issues = {issue.number: issue for issue in world.repo.issues}
        world.github.webhooks.clear()
        got = world.start('trusted_bots = ["pytorch-bot[bot]"]').get_list(format="pytorch").json()
        world.close()
    ours = {label: (number, url.rpartition("/")[2], platforms) for label, (number, url, platforms) in got.items()}
    theirs = {label: (number, number, canonical(platforms)) for label, (number, _, platforms) in given.items()}
    wrong = [label for label in ours | theirs if ours.get(label) != theirs.get(label)]
    print(*wrong, f"{len(theirs) - len(wrong)} of {len(theirs)} entries came back equal", sep="\n")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
