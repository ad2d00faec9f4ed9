"""Just enough Markdown to tell an issue's own words from pasted output, and to quote text safely."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")


class BodyLine(NamedTuple):
    position: int
    text: str
    # "output" looks pasted, but nothing marks where it ends. "hidden" is inside an HTML comment.
    place: Literal["prose", "output", "code", "fence", "hidden"]
    block: int  # Counts code blocks.


def split_lines(body: str) -> list[str]:
    """Returns the lines with their endings. Unlike `str.splitlines`, it breaks only where Markdown does."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", body)


def read_lines(body: str) -> Iterator[BodyLine]:
    fence, block = "", 0
    traceback = folded = commented = False
    for position, raw in enumerate(split_lines(body)):
        text = raw.rstrip("\r\n").lstrip("\ufeff")
        bare = text.strip()
        if fence:
            closes = bare.startswith(fence) and not bare.strip(fence[0])
            fence = "" if closes else fence
            yield BodyLine(position, text, "fence" if closes else "code", block)
        elif commented or (bare.startswith("<!--") and "-->" not in bare):
            commented = "-->" not in bare
            yield BodyLine(position, text, "hidden", block)
        elif opening := _FENCE.match(text):
            fence, block = opening[1], block + 1
            yield BodyLine(position, text, "fence", block)
        else:
            traceback = bool(bare) and (traceback or bare.startswith("Traceback (most recent"))
            folded = (folded or bare.startswith(("<details", "<pre"))) and not bare.endswith(("</details>", "</pre>"))
            pasted = traceback or folded or text.startswith(("    ", "\t", ">"))
            yield BodyLine(position, text, "output" if pasted else "prose", block)


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def code(text: str) -> str:
    """Returns the text as inline code, so that it cannot format, link or mention anyone."""
    text = " ".join(text.split()) or " "
    ticks = "`" * (_longest_backticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def code_block(text: str) -> str:
    ticks = "`" * max(_longest_backticks(text) + 1, 3)
    return f"{ticks}\n{text}\n{ticks}"


def link(label: str, url: str) -> str:
    """Returns a Markdown link, or just the label if there is no URL. The caller must escape the label."""
    address = re.sub(r"[\s<>()\\`]", lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), url)
    return f"[{label}]({address})" if url else label
