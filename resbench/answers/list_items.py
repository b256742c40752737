"""Splits the text of a reply into the items of a list."""

from __future__ import annotations

import re

from resbench.answers.structured import json_at, text_of_json

_NUMBERED = re.compile(
    r"[*_(\[]{0,3}(?:(?:q|question|item|statement) ?|#)?(?P<number>[0-9]{1,4})[*_]{0,2}"
    r"(?:[)\]][.:]?|[.:](?=[\s*_])| [-–—=] )[*_]{0,2}\s*(?P<item>[^\s*_].*|[*_]+\w.*)",
    re.IGNORECASE,
)
_BULLETED = re.compile(r"[-*•+] +(?P<item>.+)")
_THOUSANDS = re.compile(r"[0-9],[0-9]{3}(?![0-9])")
_ARRAY_ON_ITS_OWN_LINE = re.compile(r"^[ \t]*(?=\[)", re.MULTILINE)


def possible_splits(text: str, length: int | None) -> list[list[str]]:
    """The ways to take a text as items, the likeliest first."""
    if text.startswith("[") and text.endswith("]"):
        array = json_at(text, 0)
        if array and array[1] == len(text):
            return [list(map(text_of_json, array[0]))]
        if "]" not in text[:-1]:
            text = text[1:-1].strip()  # as in [A, B]
    lines = [line.strip().removesuffix(",") for line in text.splitlines() if line.strip()]
    if len(lines) != 1:
        return [_without_markers(lines)]
    (line,) = lines
    if length is None and ", " not in line and _THOUSANDS.search(line):
        return []  # 1,200 could be one number or two
    between_commas = [item.strip() for item in line.split(", " if ", " in line else ",")]
    between_commas[-1] = between_commas[-1].removeprefix("and ")
    if "," not in line and length not in (None, 1):
        between_commas = line.split(" > " if " > " in line else "; ")
    return [_without_markers(between_commas), _without_markers(lines)]


def _without_markers(items: list[str]) -> list[str]:
    """The items without their bullets or numbers. No items if the numbers do not run from 1 in order."""
    items = [bullet["item"] if (bullet := _BULLETED.fullmatch(item)) else item for item in items]
    numbered = [match for item in items if (match := _NUMBERED.fullmatch(item))]
    if not numbered:
        return items
    if [int(match["number"]) for match in numbered] != list(range(1, len(items) + 1)):
        return []
    return [match["item"] for match in numbered]


def prose_after_list(text: str) -> str:
    """The lines after the last that is an item or ends an array."""
    prose: list[str] = []
    for line in map(str.strip, text.splitlines()):
        prose.append(line)
        if _NUMBERED.fullmatch(line) or _BULLETED.fullmatch(line) or line.endswith("]"):
            prose.clear()
    return "\n".join(prose)


def items_in_prose(text: str) -> list[str]:
    """The numbered lines of a reply, or else its bulleted lines, or else its only JSON array."""
    lines = [line.strip() for line in text.splitlines()]
    for marker in (_NUMBERED, _BULLETED):
        if marked := list(filter(marker.fullmatch, lines)):
            return _without_markers(marked)
    start = _ARRAY_ON_ITS_OWN_LINE.search(text)
    array = json_at(text, start.end()) if start else None
    if not array or _ARRAY_ON_ITS_OWN_LINE.search(text, array[1]):
        return []
    return list(map(text_of_json, array[0]))
