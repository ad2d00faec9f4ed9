"""What several commands share."""

import os
from typing import TYPE_CHECKING

import click

from flakeward_ci.refusal import Refused

if TYPE_CHECKING:
    from bot.core.context import Bot


def open_bot(create: bool = False) -> "Bot":
    """The local database, closed when the command ends."""
    from bot.core.context import Bot
    from bot.core.settings import load_settings
    from storage.database import Store

    settings = load_settings(os.environ)
    if not create and not settings.database.exists():
        raise Refused(
            f"There is no database at {settings.database}. Set FLAKEWARD_DB, or run `flakeward ingest` first."
        )
    db = Store(settings.database)
    click.get_current_context().call_on_close(db.close)
    return Bot(settings, db)
