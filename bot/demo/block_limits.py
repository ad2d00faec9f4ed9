"""Block Kit's rules, for the Slack stand-in to enforce."""

import json
from collections.abc import Iterator
from typing import Any

from bot.demo.standin import Json

_RICH_LEAVES = {"text": "text", "link": "url", "user": "user_id", "date": "timestamp"}


class InvalidBlocks(Exception):
    pass


def _need(holds: object, rule: str) -> None:
    if not holds:
        raise InvalidBlocks(rule)


def _sized(value: Any, most: int, what: str) -> None:
    _need(value is not None and 1 <= len(value) <= most, f"{what} must have 1 to {most}")


def _text(text: Json, most: int, what: str, kinds: tuple[str, ...] = ("plain_text",)) -> None:
    _need(text.get("type") in kinds, f"{what} must be {kinds}")
    _sized(text.get("text"), most, what)


def _texts(item: Any) -> Iterator[str]:
    if isinstance(item, dict):
        yield from [item["text"]] if isinstance(item.get("text"), str) else ()
        item = list(item.values())
    for child in item if isinstance(item, list) else ():
        yield from _texts(child)


def check_message(blocks: list[Json], text: str) -> None:
    _sized(blocks, 50, "blocks")
    _sized(text, 4000, "text")
    _need(sum(map(len, _texts(blocks))) <= 13_000, "msg_blocks_too_long")
    _need(sum(block["type"] == "data_visualization" for block in blocks) <= 2, "at most 2 charts")
    _check_blocks(blocks)


def check_view(view: Json) -> None:
    _sized(view["blocks"], 100, "blocks")
    _need(len(json.dumps(view)) <= 250_000, "view_too_large")
    _need(len(view.get("private_metadata", "")) <= 3000, "private_metadata is over 3000")
    if view["type"] == "modal":
        for key in {"title"} | (view.keys() & {"submit", "close"}):
            _text(view[key], 24, key)
        _need("submit" in view or all(block["type"] != "input" for block in view["blocks"]), "inputs need submit")
    _check_blocks(view["blocks"])


def check_options(options: list[Json], most: int = 100) -> None:
    _need(len(options) <= most, f"over {most} options")
    for option in options:
        _sized(option["value"], 75, "an option's value")
        for key in option.keys() & {"text", "description"}:
            _text(option[key], 75, f"an option's {key}")


def _check_blocks(blocks: list[Json]) -> None:
    ids = [block["block_id"] for block in blocks if "block_id" in block]
    _need(len(set(ids)) == len(ids), "block_id must be unique")
    for block in blocks:
        match block["type"]:
            case "header":
                _text(block["text"], 150, "a header")
            case "context":
                _sized(block["elements"], 10, "context")
                for element in block["elements"]:
                    _text(element, 3000, "context", ("plain_text", "mrkdwn"))
            case "actions":
                _sized(block["elements"], 25, "actions")
                _need(len({e["action_id"] for e in block["elements"]}) == len(block["elements"]), "action_id repeats")
                for element in block["elements"]:
                    _check_element(element)
            case "input":
                _text(block["label"], 2000, "a label")
                _check_element(block["element"])
            case "rich_text":
                _check_rich_text(block["elements"])
            case "data_visualization":
                _check_chart(block)
            case kind:
                _need(kind == "divider", f"unknown block {kind}")


def _check_element(element: Json) -> None:
    _sized(element["action_id"], 255, "action_id")
    if element["type"] == "button":
        _text(element["text"], 75, "a button's text")
        _sized(element["value"], 2000, "a button's value")
        _need(element.get("style", "primary") in ("primary", "danger"), "unknown style")
    elif element["type"] in ("static_select", "multi_static_select", "radio_buttons"):
        check_options(element["options"], 10 if element["type"] == "radio_buttons" else 100)
        _need(element.get("initial_option", element["options"][0]) in element["options"], "initial_option is no option")
    else:
        _need(element["type"] in ("external_select", "plain_text_input"), f"unknown element {element['type']}")


def _check_rich_text(sections: list[Json]) -> None:
    _need(sections, "rich text is empty")
    for section in sections:
        _need(section["type"] in ("rich_text_section", "rich_text_preformatted") and section["elements"], "bad section")
        for leaf in section["elements"]:
            _need(leaf["type"] in _RICH_LEAVES and leaf.get(_RICH_LEAVES[leaf["type"]]), f"empty {leaf['type']}")


def _check_chart(block: Json) -> None:
    _sized(block["title"], 50, "a chart's title")
    categories = block["chart"]["axis_config"]["categories"]
    _sized(block["chart"]["series"], 12, "series")
    _sized(categories, 20, "points")
    for series in block["chart"]["series"]:
        _need([point["label"] for point in series["data"]] == categories, "one point per category")
        for label in (series["name"], *categories):
            _sized(label, 20, "a label")
