"""Compares the names of CI jobs."""

from __future__ import annotations

import re
from functools import lru_cache

# PyTorch writes "(config, shard, shards, runner)", and one configuration runs on several pools of runners.
_NUMBERED_SHARD = re.compile(r", (\d+), (\d+)(?=[,)])(?:, [\w.-]*(?:linux|windows)\.[\w.-]+)?")
_OTHER_SHARD = re.compile(
    r"\b(?:shard|split|chunk)[ _=:#-]*\d+(?: ?(?:/|of) ?\d+)?\b|(?<![\w./])\d+/\d+(?![\w./])", re.IGNORECASE
)


def job_covers(listed: str, job: str) -> bool:
    """Whether a listed `workflow / platform / job (config)` covers this job. Its later parts may be left out."""
    listed, job = config_name(listed).lower(), config_name(job).lower()
    return bool(listed) and (job == listed or job.startswith((f"{listed} /", f"{listed} (")))


@lru_cache(maxsize=4096)
def config_name(job: str) -> str:
    """The job's name without its shard. A lone number stays, because it may be a version."""
    name = _NUMBERED_SHARD.sub(lambda shard: "" if 0 < int(shard[1][:9]) <= int(shard[2][:9]) else shard[0], job)
    name = re.sub(r"(?<=\()[, ]+|[, ]+(?=[,)])", "", _OTHER_SHARD.sub("", name))
    return " ".join(name.replace("()", "").split()).strip(" ,-_")
