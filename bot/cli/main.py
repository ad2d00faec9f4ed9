"""The `flakeward` command."""

from typing import Any

import click

from bot.cli import backtest, connected, ingest, local, serve
from flakeward_ci import cli
from flakeward_ci.options import Commands
from storage.database import StorageError, UnusableDatabase


class _Commands(Commands):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except UnusableDatabase as error:
            raise click.ClickException(str(error)) from None
        except StorageError as error:
            raise click.ClickException(f"The database failed: {error}. Nothing was half stored.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="flakeward")
def main() -> None:
    """Tells flaky tests from broken ones, and disables them from Slack."""


for command in (
    serve.demo,
    serve.serve,
    serve.manifest,
    ingest.ingest,
    local.say,
    local.backup,
    local.read_issue,
    connected.doctor,
    connected.backfill,
    backtest.backtest,
    cli.upload,
    cli.gate,
):
    main.add_command(command)
