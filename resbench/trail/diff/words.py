"""A word diff that is quick when many texts differ in the same way."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from resbench.report.document import Span

_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_MOST_PAIRS = 4_000_000  # of lines or words to compare; past this, a stretch counts as replaced whole


def word_diff(old: str, new: str) -> list[Span]:
    """The new text, with what was removed and added marked."""
    spans: list[Span] = []
    for before, after in _hunks(old.splitlines(keepends=True), new.splitlines(keepends=True)):
        if before == after:
            spans.append(("plain", before))
        else:
            spans += _changed_words(before, after)
    return spans


def edits(spans: Sequence[Span]) -> tuple[Span, ...]:
    """Only what was removed and added."""
    return tuple(span for span in spans if span[0] != "plain")


def in_context(spans: Sequence[Span], context: int = 60) -> list[Span]:
    """Shortens the unchanged stretches to about `context` characters on each side of a change."""
    merged: list[Span] = []
    for style, text in spans:
        if merged and merged[-1][0] == style:
            merged[-1] = style, merged[-1][1] + text
        elif text:
            merged.append((style, text))
    for index, (style, text) in enumerate(merged):
        is_first = index == 0
        is_last = index == len(merged) - 1
        if style == "plain" and len(text) > context * (3 - is_first - is_last):
            # Whole words, in a script that has spaces.
            head = "" if is_first else text[:context].rsplit(" ", 1)[0] + " "
            tail = "" if is_last else " " + text[-context:].split(" ", 1)[-1]
            merged[index] = style, f"{head}…{tail}"
    return merged


def _hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Both texts in matching stretches, each either the same in both or replaced."""
    shortest = min(len(old), len(new))
    start = 0
    while start < shortest and old[start] == new[start]:
        start += 1
    end = 0
    while end < shortest - start and old[-1 - end] == new[-1 - end]:
        end += 1
    before = old[start : len(old) - end]
    after = new[start : len(new) - end]
    head = "".join(old[:start])
    yield head, head
    if min(len(before), len(after)) <= 1 or len(before) * len(after) > _MOST_PAIRS:
        yield "".join(before), "".join(after)
    else:
        matcher = SequenceMatcher(None, before, after, autojunk=False)
        for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            yield "".join(before[old_start:old_end]), "".join(after[new_start:new_end])
    tail = "".join(old[len(old) - end :])
    yield tail, tail


@lru_cache(maxsize=1024)
def _changed_words(old: str, new: str) -> list[Span]:
    spans: list[Span] = []
    removed = ""
    added = ""
    hunks = [hunk for hunk in _hunks(_TOKEN.findall(old), _TOKEN.findall(new)) if any(hunk)]
    for index, (before, after) in enumerate([*hunks, ("", "")]):
        is_space_between_changes = before == " " and (removed or added) and index < len(hunks) - 1
        if before != after or is_space_between_changes:
            removed += before
            added += after
            continue
        found: list[Span] = [("removed", removed), ("added", added), ("plain", before)]
        spans += [span for span in found if span[1]]
        removed = ""
        added = ""
    return spans
