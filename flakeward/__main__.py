"""Starts the `flakeward` command.

Many projects have a `bot` or a `storage` package of their own. An install therefore keeps ours in a private folder,
which only this process searches.
"""

import sys
from pathlib import Path


def main() -> None:
    sys.path.insert(0, str(Path(__file__).with_name("lib")))
    # CI's commands need nothing of the bot, and start sooner without it.
    if sys.argv[1:2] in (["gate"], ["upload"]):
        from flakeward_ci.cli import main as run
    else:
        from bot.cli.main import main as run
    run(prog_name="flakeward")


if __name__ == "__main__":
    main()
