"""Commands that need only the local database."""

import getpass
from contextlib import nullcontext
from pathlib import Path

import click

from bot.cli.opening import open_bot
from flakeward_ci.refusal import Refused


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True)
def say(words: tuple[str, ...]) -> None:
    """Answer a slash command, such as "/flaky status test_x", in the terminal."""
    from bot.messages.parts import message
    from bot.messages.plain import as_text
    from bot.rules.changes import Actor
    from bot.rules.grammar import first_word
    from bot.usecases import commands, posts

    bot = open_bot(create=True)
    # Bytes that are not UTF-8 reach us as lone surrogates, which cannot be stored.
    repo, text = commands.choose_repo(bot, bot.repos[0], " ".join(words).encode(errors="replace").decode())
    command, text = first_word(text)
    actor = Actor(getpass.getuser(), "terminal")
    asked = commands.understand(repo, actor, "/" + command.lstrip("/"), text)
    with bot.db.transaction() if commands.changes_something(asked) else nullcontext():
        answer = commands.perform(repo, actor, asked)
    click.echo(as_text(posts.filled_in(repo, message(answer.parts, commands.caveats(repo, answer)))))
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
