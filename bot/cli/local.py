"""Commands that need only the local database."""

import getpass
import json
import os
import sys
from contextlib import nullcontext
from pathlib import Path

import click

from bot.cli.opening import open_bot
from flakeward_ci.options import repo_option
from flakeward_ci.refusal import Refused


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True)
def say(words: tuple[str, ...]) -> None:
    """Answer a slash command, such as "/flaky status test_x", in the terminal."""
    from bot.commands import answering, showing
    from bot.messages.parts import message
    from bot.messages.plain import as_text
    from bot.rules.commands.grammar import first_word
    from bot.rules.disables.changes import Actor

    bot = open_bot(create=True)
    repo, text = answering.choose_repo(bot, bot.repos[0], os.fsencode(" ".join(words)).decode(errors="replace"))
    command, text = first_word(text)
    actor = Actor(getpass.getuser(), "terminal")
    asked = answering.understand(repo, actor, "/" + command.lstrip("/"), text)
    with bot.db.transaction() if answering.changes_something(asked) else nullcontext():
        answer = answering.perform(repo, actor, asked)
    click.echo(as_text(showing.filled_in(repo, message(answer.parts, answering.caveats(repo, answer)))))
    if answer.refused:
        raise SystemExit(1)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the database to FILE, even while the bot runs."""
    db = open_bot().db
    if file.exists() and file.samefile(db.path):
        raise Refused(f"{file} is the database itself. Give another file.")
    if not file.parent.is_dir():
        raise Refused(f"The folder {file.parent} does not exist. Create it first.")
    db.backup(file)
    click.echo(f"Copied {db.path} to {file}.")


@click.command()
@repo_option
def read_issue(repo: str | None) -> None:
    """Show how issues would be read. Give JSON Lines of {"title", "body"} on standard input."""
    from bot.core.settings import load_settings
    from bot.rules.issue_format.reading import read_issue as read
    from flakeward_ci.identity import last_part
    from flakeward_ci.platforms import Platforms

    settings = load_settings(os.environ)
    if repo and repo not in settings.repos:
        raise Refused(f"{repo} is not in the settings. Add it to flakeward.toml, or leave --repo out.")
    platforms = Platforms(settings.repos.get(repo or next(iter(settings.repos), ""), settings.defaults).platforms)
    for number, text in enumerate(sys.stdin.buffer, 1):
        if not text.strip():
            continue
        try:
            issue = json.loads(text)
            reading = read(issue["title"], issue.get("body") or "", platforms)
        except (ValueError, KeyError, TypeError, RecursionError):
            raise Refused(f'Line {number} is not an issue. Write each as {{"title": "…", "body": "…"}}.') from None
        tests = [
            {"name": entry.selector.name, "suite": last_part(entry.selector.suite), "platforms": entry.platforms}
            for entry in (reading.listing.entries if reading.kind == "tests" else ())
        ]
        click.echo(json.dumps({"kind": reading.kind, "tests": tests, "problems": reading.problems}))
