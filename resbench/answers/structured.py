"""What lists and fields share: JSON in a reply, values that can be hashed, and made-up mixtures."""

from __future__ import annotations

import json
import random
import re
from collections.abc import Sequence
from typing import Any

from resbench.text import as_text

MIXTURES = 60  # most scales divide it, so that each of their points is as common as the others
_FENCE = re.compile(r"\A```[\w-]*[ \t]*\n?(.*?)\s{0,9}```\Z", re.DOTALL)
_CORRECTION = re.compile(
    r"(?:^|[.!?] )[*_ ]{0,3}(?:(?:but |no,? |hmm,? )?wait[,.!—]|correction:"
    r"|(?:actually, )?on (?:second thought|reflection)|actually, no\b)",
    re.IGNORECASE | re.MULTILINE,
)


class Items(list[Any]):
    """The answer of a list. It is never changed, so it can be counted and looked up like any other answer."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))


class Record(dict[str, Any]):
    """The answer of a set of fields. It is never changed, so it can be counted and looked up like any other."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


_DECODER = json.JSONDecoder(object_pairs_hook=_each_key_once, strict=False)  # models put line breaks in strings


def unfenced(text: str) -> str:
    """What is inside a Markdown code block, or else the text itself."""
    fence = _FENCE.match(text)
    return fence[1].strip() if fence else text


def takes_back(prose: str) -> bool:
    """Whether the prose after an answer starts to correct it."""
    return _CORRECTION.search(prose) is not None


def json_at(text: str, start: int) -> tuple[Any, int] | None:
    """The JSON value that starts at a position, and where it ends."""
    try:
        return _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None


def text_of_json(value: Any) -> str:
    """A JSON value as the text that an item or a field reads."""
    if value is None:
        return ""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return as_text(value).strip()


def mixtures(columns: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    """Rows with one value from each column. A column's values are equally common, and columns vary independently."""
    chance = random.Random(0)
    shuffled = []
    for values in columns:
        column = [values[row * len(values) // MIXTURES] for row in range(MIXTURES)]
        chance.shuffle(column)
        shuffled.append(column)
    return list(zip(*shuffled, strict=True))
