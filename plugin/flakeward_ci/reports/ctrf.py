"""Reads CTRF, a JSON format that many runners have a reporter for: https://ctrf.io"""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any

from ..errors import plain
from ..refusal import Refused
from ..spelling import is_file_name
from . import limits
from .cases import Cases, mark
from .scan import Document, Mark, Read, decoder_for
from .times import number

_NOT_FAILED = ("passed", "skipped", "pending")
_MOST_RETRIES = 100  # A retry costs the sender one digit, and us a mark.
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_ctrf(read: Read) -> Document:
    digest, results = _load(read)
    summary, tool = _object(results.get("summary")), _text(_object(results.get("tool")).get("name")).lower()
    cases = Cases("CTRF")
    for test in results["tests"]:
        if not isinstance(test, dict):
            raise Refused("has a test that is not a JSON object. Send the report as the runner wrote it.")
        suite, name, file = _identify(test, tool)
        cases.add(suite, name, marks := _marks(test), file)
        cases.failed += bool(marks) and marks[-1].tag == "rerun"  # Playwright's summary counts a flake as failed.
    start, stop = _number(summary.get("start")), _number(summary.get("stop"))
    cases.start_by(str(start))
    cases.seconds = (stop - start) / 1000 if start else 0
    cases.expect(_number(summary.get("tests")), _number(summary.get("failed")))
    return cases.document(digest)


def _load(read: Read) -> tuple[bytes, dict[str, Any]]:
    """JSON cannot be streamed with the standard library, so its size and its number of values are bounded first."""
    data = bytearray()
    while chunk := read(limits.MEGABYTE):
        data += chunk
        if len(data) > limits.JSON_BYTES:
            raise Refused(f"has over {limits.JSON_BYTES // limits.MEGABYTE} MB of JSON. Split it, or send JUnit XML.")
    if sum(map(data.count, b",[{")) > limits.TAGS:
        raise Refused(f"has over {limits.TAGS:,} JSON values. Split it, or send JUnit XML.")
    try:
        whole = json.loads(decoder_for(bytes(data[:4])).decode(data, True), strict=False, parse_int=float)
    except (ValueError, RecursionError) as error:
        raise Refused(f"is not valid JSON ({error}). Send the report as the runner wrote it.") from None
    results = _object(_object(whole).get("results"))
    if not isinstance(results.get("tests"), list):
        raise Refused("is JSON, but not a CTRF report: it has no results.tests. Use a JUnit or CTRF reporter.")
    return hashlib.sha256(data).digest(), results


def _identify(test: dict[str, Any], tool: str) -> tuple[str, str, str]:
    """Returns the suite, name and file. pytest's and Playwright's tests are named as in their JUnit reports."""
    name, file, given = _text(test.get("name")), _text(test.get("filePath")), test.get("suite")
    parts = [_text(part) for part in given] if isinstance(given, list) else _text(given).split(" > ")
    module, _, rest = name.partition(".py::")
    if rest and tool == "pytest":
        path, bracket, parameters = rest.partition("[")
        *classes, function = path.split("::")
        return ".".join([module.replace("/", "."), *classes]), function + bracket + parameters, f"{module}.py"
    at = next((at for at, part in enumerate(parts) if is_file_name(part)), None)
    if tool == "playwright" and at is not None:
        project = "".join(parts[:at])
        return parts[at], " › ".join([*parts[at + 1 :], name]) + (project and f"[{project}]"), ""
    return " > ".join(parts) or file, name, file


def _marks(test: dict[str, Any]) -> list[Mark]:
    status, attempts = _text(test.get("status")).lower(), test.get("retryAttempts")
    if status in ("skipped", "pending") or (status == "other" and test.get("rawStatus") == "todo"):
        return [mark("skipped", _text(test.get("message")))]
    if attempts and isinstance(attempts, list):
        # Playwright also retries the tests that passed in a serial group.
        tries = [_mark("rerun", one) for one in map(_object, attempts) if one.get("status") not in _NOT_FAILED]
    else:
        count = max(int(_number(test.get("retries"))), status == "passed" and test.get("flaky") is True)
        tries = [_mark("rerun", test)] * min(count, _MOST_RETRIES) if count else []
    return tries if status == "passed" else [*tries, _mark("failure", test)]


def _mark(tag: str, test: dict[str, Any]) -> Mark:
    return mark(tag, _text(test.get("message")), _text(test.get("trace")), str(_number(test.get("duration")) / 1000))


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    """JSON can hold what XML cannot: control characters, and halves of a character, which nothing can store."""
    if not isinstance(value, str):
        return ""
    return value if value.isprintable() else _SURROGATE.sub("\ufffd", plain(value))


def _number(value: object) -> float:
    return number(str(value)) if isinstance(value, (float, str)) else 0
