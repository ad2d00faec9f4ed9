"""Describes the running CI job from its environment."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .refs import branch_for, branch_in, pull_request_in
from .refusal import Refused

# The keys are the parameters of POST /api/reports. Each is filled from the environment.
_SYSTEMS = {
    "GITLAB_CI": {
        "commit": "{CI_COMMIT_SHA}",
        "branch": "{CI_COMMIT_BRANCH}",
        "job": "{CI_JOB_NAME}",
        "run": "{CI_PIPELINE_ID}",
        "url": "{CI_JOB_URL}",
        "pr": "{CI_EXTERNAL_PULL_REQUEST_IID}",
    },
    "BUILDKITE": {
        "commit": "{BUILDKITE_COMMIT}",
        "branch": "{BUILDKITE_BRANCH}",
        "job": "{BUILDKITE_PIPELINE_SLUG} / {BUILDKITE_LABEL}",
        "run": "{BUILDKITE_JOB_ID}",
        "url": "{BUILDKITE_BUILD_URL}#{BUILDKITE_JOB_ID}",
        "pr": "{BUILDKITE_PULL_REQUEST}",
    },
    "CIRCLECI": {
        "commit": "{CIRCLE_SHA1}",
        "branch": "{CIRCLE_BRANCH}",
        "job": "{CIRCLE_JOB}",
        "run": "{CIRCLE_BUILD_NUM}",
        "url": "{CIRCLE_BUILD_URL}",
        "pr": "{CIRCLE_PR_NUMBER}",
    },
    "JENKINS_URL": {
        "commit": "{GIT_COMMIT}",
        "branch": "{BRANCH_NAME}",
        "job": "{JOB_NAME}",
        "run": "{BUILD_TAG}",
        "url": "{BUILD_URL}",
        "pr": "{CHANGE_ID}",
    },
}
_LONGEST_VALUE = 100
PLUGIN_MARK = "pytest-plugin"  # The file that the plugin leaves in the folder that FLAKEWARD_GATE names.
OVERRIDES = ("commit", "branch", "job", "run", "attempt", "pr", "platforms")


def describe_job(environ: Mapping[str, str], variant: str = "") -> dict[str, str]:
    """Returns the job's upload fields. `variant` tells apart the jobs of a matrix, which GitHub gives one name."""
    job: dict[str, str] = {}
    if environ.get("GITHUB_ACTIONS"):
        job = _github_job(environ, variant)
    for flag, templates in _SYSTEMS.items():
        if environ.get(flag) and not job:
            job = {key: re.sub(r"\{(\w+)\}", lambda v: environ.get(v[1], ""), text) for key, text in templates.items()}
    job["repo"] = environ.get("FLAKEWARD_REPO") or environ.get("GITHUB_REPOSITORY", "")
    job.update({key: value for key in OVERRIDES if (value := environ.get(f"FLAKEWARD_{key.upper()}", "").strip())})
    return {key: value for key, value in job.items() if value not in ("", "false", "#")}


def github_pull_request(environ: Mapping[str, str]) -> dict[str, Any]:
    path = environ.get("GITHUB_EVENT_PATH")
    event = json.loads(Path(path).read_bytes()) if path and Path(path).is_file() else {}
    return event.get("pull_request") or {}


def _matrix_leg(environ: Mapping[str, str]) -> list[str]:
    """The values in `toJSON(matrix)`. A shard is written as one, so that all shards count as one configuration."""

    def words(key: str, value: object) -> list[str]:
        if isinstance(value, (dict, list)):
            pairs = value.items() if isinstance(value, dict) else ((key, item) for item in value)
            return [word for pair in pairs for word in words(*pair)]
        if isinstance(value, bool) or value is None:
            return [key] if value else []
        is_shard = re.search("shard|split|chunk", key, re.IGNORECASE) and str(value).isdecimal()
        return [f"shard {value}" if is_shard else str(value)[:_LONGEST_VALUE]]

    try:
        return words("", json.loads(environ.get("FLAKEWARD_MATRIX", "").strip() or "null"))
    except ValueError:
        raise Refused("FLAKEWARD_MATRIX is not JSON. Set it to ${{ toJSON(matrix) }}.") from None


def _github_job(environ: Mapping[str, str], variant: str) -> dict[str, str]:
    def get(name: str) -> str:
        return environ.get(f"GITHUB_{name}", "")

    pull = github_pull_request(environ)
    head = pull.get("head", {})
    details = ", ".join(filter(None, [environ.get("RUNNER_OS"), variant, *_matrix_leg(environ)]))
    fork = head and (head.get("repo") or {}).get("full_name") != get("REPOSITORY")
    return {
        # GITHUB_SHA is a merge commit in a pull request.
        "commit": head.get("sha") or get("SHA"),
        "branch": head.get("ref") or branch_for(get("EVENT_NAME"), branch_in(get("REF"))),
        "job": f"{get('WORKFLOW')} / {get('JOB')}" + (f" ({details})" if details else ""),
        "run": get("RUN_ID"),
        "attempt": get("RUN_ATTEMPT"),
        "url": get("SERVER_URL") and f"{get('SERVER_URL')}/{get('REPOSITORY')}/actions/runs/{get('RUN_ID')}",
        "pr": str(pull.get("number") or pull_request_in(get("REF"))),
        "fork": "true" if fork else "",
    }
