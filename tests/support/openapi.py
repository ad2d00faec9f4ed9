"""Checks requests to the GitHub stand-in, and its answers, against GitHub's published description.

The description is 400 MB unpacked, so this runs only where OPENAPI_FILE names it. See docs/development.md.
"""

import json
import os
import re
from functools import cache
from pathlib import Path

from jsonschema import Draft4Validator

DESCRIPTION = os.environ.get("OPENAPI_FILE")


def _allow_nulls(schema):
    """OpenAPI's `nullable`, as JSON Schema."""
    if isinstance(schema, list):
        return [_allow_nulls(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    plain = {key: _allow_nulls(value) for key, value in schema.items()}
    return {"anyOf": [{"type": "null"}, plain]} if schema.get("nullable") is True else plain


@cache
def _load(file):
    spec = json.loads(Path(file).read_text())
    ours = {path: item for path, item in spec["paths"].items() if path.startswith(("/repos/", "/app", "/user"))}
    patterns = {
        re.sub(r"\{\w+\}", "[^/]+", re.sub(r"\{(path|ref)\}$", ".+", path)): _allow_nulls(item)
        for path, item in sorted(ours.items(), key=lambda pair: pair[0].count("{"))
    }
    return patterns, _allow_nulls(spec["components"])


def mismatches(file, github):
    patterns, components = _load(file)

    def resolve(item):
        return components[item["$ref"].split("/")[2]][item["$ref"].split("/")[3]] if "$ref" in item else item

    def errors(holder, value):
        schema = holder.get("schema") or holder.get("content", {}).get("application/json", {}).get("schema", {})
        return [
            error.message[-200:] for error in Draft4Validator(schema | {"components": components}).iter_errors(value)
        ]

    found = set()
    for exchange in {repr((e.method, e.path, e.query, e.sent, e.status)): e for e in github.exchanges}.values():
        path, method = exchange.path.removeprefix(github.prefix), exchange.method.lower()
        if path.startswith("/repositories/"):  # Only ever the target of a redirect.
            continue
        operation = next(
            item[method] for key, item in patterns.items() if method in item and re.fullmatch(key, path, re.DOTALL)
        )
        parameters = {p["name"]: p for p in map(resolve, operation.get("parameters", []))}
        problems = [f"unknown parameter {name}" for name in exchange.query.keys() - parameters.keys()]
        for name in exchange.query.keys() & parameters.keys():
            value = exchange.query[name]
            problems += errors(parameters[name], int(value) if name in ("page", "per_page") else value)
        if exchange.sent is not None:
            problems += errors(operation["requestBody"], exchange.sent)
        if 200 <= exchange.status < 300 and exchange.answer is not None:
            problems += errors(resolve(operation["responses"][str(exchange.status)]), exchange.answer)
        found |= {f"{operation['operationId']}: {problem}" for problem in problems}
    return sorted(found)
