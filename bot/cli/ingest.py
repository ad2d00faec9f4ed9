"""`flakeward ingest`."""

import json
from pathlib import Path
from typing import Any

import click

from bot.cli.opening import open_bot
from flakeward_ci.options import job_options, repo_option


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option("--manifest", type=click.Path(path_type=Path), help="JSON Lines: a job a line, with `path`.")
@job_options
@repo_option
@click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
def ingest(paths: tuple[Path, ...], manifest: Path | None, repo: str | None, as_json: bool, **fields: Any) -> None:
    """Read report files, folders or zips into the local database."""
    from bot.automation.arrivals import recording
    from bot.ingest import importing
    from bot.messages import words

    if bool(paths) == bool(manifest):
        raise click.UsageError("Give either report paths or --manifest.")
    given = {key: value for key, value in fields.items() if value}
    target = open_bot(create=True).repo(repo)
    jobs = importing.read_manifest(target, manifest, given) if manifest else [importing.job_of(target, paths, given)]
    outcome = importing.import_jobs(target, jobs, recording)
    counts = outcome.counts
    if as_json:
        click.echo(json.dumps(vars(counts)))
        return
    click.echo(
        f"Read {words.count(counts.tests, 'result')} from {words.count(len(jobs), 'job')}: {counts.passed:,} passed, "
        f"{counts.failed:,} failed, {counts.flaky:,} flaky, {counts.skipped:,} skipped."
    )
    if outcome.repeats:
        click.echo(f"{words.count(outcome.repeats, 'job')} had been read before, and counted once.")
    if not outcome.on_trunk:
        click.echo("None of it is from trunk, so no verdict changed. For trunk, give --branch and --commit.")
