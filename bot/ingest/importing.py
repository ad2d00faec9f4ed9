"""Reads many jobs' reports from disk."""

import json
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bot.core.context import Repo
from bot.ingest.readers import Readers
from bot.ingest.recording import Recording
from bot.rules.jobs.job import Job, read_job
from flakeward_ci.refusal import Refused
from flakeward_ci.reports.results import Counts, Report, total
from storage.locking import is_served

LocalJob = tuple[Job, Sequence[Path]]


@dataclass
class Imported:
    counts: Counts = field(default_factory=Counts)
    repeats: int = 0
    on_trunk: int = 0


def job_of(repo: Repo, paths: Sequence[Path], fields: Mapping[str, Any]) -> LocalJob:
    job = read_job(fields, repo.now())
    repo.platforms.of_job(job.job, job.platforms)  # Refuses an unknown platform before any file is read.
    return job, paths


def read_manifest(repo: Repo, manifest: Path, defaults: Mapping[str, Any]) -> list[LocalJob]:
    try:
        lines = manifest.read_text("utf-8-sig").split("\n")
    except OSError as error:
        raise Refused(f"{manifest} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise Refused(f"{manifest} is not UTF-8. Save it as UTF-8.") from None
    jobs = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                jobs.append(_manifest_job(repo, line, manifest.parent, defaults))
        except Refused as refusal:
            raise Refused(f"{manifest}, line {number}: {refusal}") from None
    if not jobs:
        raise Refused(f"{manifest} is empty. Write a job on each line.")
    return jobs


def _manifest_job(repo: Repo, line: str, folder: Path, defaults: Mapping[str, Any]) -> LocalJob:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or not isinstance(path := fields.pop("path", None), str) or "\0" in path:
        raise Refused('each line must be one JSON object with a "path", such as {"path": "a.xml", "commit": "1a2b"}.')
    return job_of(repo, [folder / path.replace("\\", "/")], {**defaults, **fields})


def import_jobs(repo: Repo, jobs: Sequence[LocalJob], recording: Recording) -> Imported:
    """Stores the jobs' reports, and returns the totals. If any report is bad, none is stored."""
    imported, paths = Imported(), [paths for _, paths in jobs]
    with closing(Readers()) as readers:
        batches: Iterable[Iterable[tuple[LocalJob, list[Report]]]] = [zip(jobs, readers.read_jobs(paths), strict=True)]
        # One long transaction would hold up a running bot. So check every file first, then store a job at a time.
        if is_served(repo.bot.settings.database):
            deque(readers.read_jobs(paths) if jobs[1:] else (), maxlen=0)
            batches = ([pair] for pair in zip(jobs, readers.read_jobs(paths), strict=True))
        for batch in batches:
            with recording(repo) as recorder:
                for (job, _), files in batch:
                    stored = recorder.add(job, files)
                    imported.counts.add(total(files))
                    imported.repeats += not stored.new
                    imported.on_trunk += stored.trunk
    return imported
