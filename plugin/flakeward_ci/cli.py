"""`flakeward upload` and `flakeward gate`: the CI side, for any language."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import Commands, job_options, repo_option
from .refusal import Refused

if TYPE_CHECKING:
    from .client import Client
    from .reports.results import Report

_UPLOAD_WAITS = (1.0, 3.0, 8.0)
_GATE_UPLOAD_WAITS = (1.0,)
_LIST_SECONDS = 5

paths_argument = click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Sends a CI job's test reports to flakeward, and obeys its disabled list."""


def _client(options: Mapping[str, Any]) -> Client:
    from .client import Client
    from .environment import describe_job

    given = {key: ",".join(value) if key == "platforms" else str(value) for key, value in options.items() if value}
    return Client(os.environ, describe_job(os.environ) | given)


def _read(paths: Sequence[Path], command: Sequence[str] = ()) -> list[Report]:
    from .errors import printable
    from .reports.files import read_paths

    files = read_paths(paths, command)
    for folders in {file.origin.candidates for file in files} - {()}:
        said = f"Warning: a report may be from any of {', '.join(folders[:5])}. Write it inside its package's folder."
        click.echo(printable(said), err=True)
    return files


def _send(
    client: Client, paths: Sequence[Path], files: Sequence[Report], fields: dict[str, str], waits: tuple[float, ...]
) -> dict[str, Any]:
    """Uploads the files in one zip, so that the job is stored whole or not at all."""
    from .reports.files import ORIGINS, packed_members, packed_origins

    with tempfile.TemporaryFile() as body:
        with zipfile.ZipFile(body, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for number, (name, stream) in enumerate(packed_members(paths)):
                with archive.open(f"{number}/{name}", "w", force_zip64=True) as member:
                    shutil.copyfileobj(stream, member)
            archive.writestr(ORIGINS, packed_origins(files))
        return client.upload(body, fields, waits)


@main.command()
@paths_argument
@job_options
@repo_option
def upload(paths: tuple[Path, ...], **options: Any) -> None:
    """Send JUnit files, folders or zips to the bot at FLAKEWARD_URL. The job is read from CI's environment."""
    from .client import Unavailable

    files = _read(paths)  # A bad file is named here by its own path.
    try:
        answer = _send(_client(options), paths, files, {}, _UPLOAD_WAITS)
    except Unavailable as error:
        raise Refused(f"The upload failed ({error}). Check FLAKEWARD_URL and FLAKEWARD_TOKEN.") from None
    counts = ", ".join(f"{answer[kind]:,} {kind}" for kind in ("passed", "failed", "flaky", "skipped"))
    where = f"{', '.join(answer['platforms']) or 'no platform'}, {'on' if answer['trunk'] else 'outside'} trunk"
    click.echo(f"{'Uploaded' if answer['new'] else 'Already uploaded'}: {counts} ({where}).")


class _WithCommand(click.Command):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        context.meta["command"] = args[split + 1 :]
        return super().parse_args(context, args[:split])


@main.command(cls=_WithCommand)
@paths_argument
@click.option("--exit-code", type=int, default=0, help="The test command's exit code, if it has already run.")
@job_options
@repo_option
@click.pass_context
def gate(context: click.Context, /, paths: tuple[Path, ...], exit_code: int, **options: Any) -> None:
    """Upload the reports, and exit 0 only if every failure is excused.

    With `gate PATHS -- COMMAND`, run the tests first, and take their exit code into account.
    """
    from .client import Unavailable
    from .errors import printable
    from .fixes import what_passes_prove
    from .gate import other_problem, rule_on_all
    from .reports.results import total

    client, fields = _client(options), {}
    if command := context.meta["command"]:
        fields["at"] = options["at"] or f"{time.time():.3f}"
        exit_code = _run_tests(command, paths)
    files = _read(paths, command)
    fetched = client.fetch(_LIST_SECONDS)
    if fetched.problem:
        click.echo(f"Warning: {fetched.problem}.", err=True)
    try:
        if client.url:
            _send(client, paths, files, fields | {"shield": "" if fetched.problem else "gate"}, _GATE_UPLOAD_WAITS)
    except Unavailable as error:
        click.echo(f"Warning: the results were not uploaded ({error}).", err=True)

    disabled = fetched.for_job()
    rulings = rule_on_all(files, disabled)
    for test, ruling in sorted(rulings, key=lambda pair: not pair[1].excused):
        click.echo(
            printable(f"{'EXCUSED' if ruling.excused else 'FAILED'} {test.label}{_in_file(test.file)}: {ruling.why}")
        )
    shaky = {failure.test for file in files for failure in file.failures}
    ran = (suite.test(name) for file in files for suite, names in file.ran.items() for name in names)
    for test in ran if disabled.has_fixes else ():
        if test not in shaky and (fixing := disabled.being_fixed(test)):
            click.echo(printable(f"FIXES {fixing.link} {test.label}: {what_passes_prove(1, fixing.rate)}"))
    red = sum(not ruling.excused for _, ruling in rulings)
    problem = other_problem(total(files).tests, [test for test, _ in rulings], exit_code)
    if problem or red:
        raise Refused(problem or f"Failures that are not excused: {red:,} of {len(rulings):,}.")
    click.echo(f"Green: {total(files).tests:,} tests, {len(rulings):,} excused.")


def _in_file(file: str) -> str:
    return f" in {file}" if file else ""


def _run_tests(command: Sequence[str], paths: Sequence[Path]) -> int:
    from .reports.files import report_files

    def stamps() -> set[tuple[Path, int]]:
        files = [file for path in paths for file in (report_files(path) if path.is_dir() else [path])]
        return {(file, file.stat().st_mtime_ns) for file in files if file.exists()}

    before = stamps()
    try:
        # Without this, jest-junit names no file, and tests with one title in two files would be one test.
        environ = {"JEST_JUNIT_ADD_FILE_ATTRIBUTE": "true", **os.environ}
        words = [shutil.which(command[0]) or command[0], *command[1:]]
        exit_code = subprocess.run(words, env=environ, check=False).returncode
    except OSError as error:
        raise Refused(f"{command[0]} cannot be run: {error.strerror}.") from None
    # An excused failure in an old report could be mistaken for the reason why the command failed.
    if stale := sorted(before & stamps()):
        raise Refused(f"{stale[0][0]} is from before this run. Delete old reports first, and check the path.")
    return exit_code
