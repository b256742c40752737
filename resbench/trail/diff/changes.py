"""One difference in meaning between two protocols."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from resbench.plan.hashes import same
from resbench.problems import Place
from resbench.report.document import Span, plain_text
from resbench.text import Json, canonical_json, compact_json, listing, one_line, shorten

Keys = tuple[str, ...]  # a path into the protocol's YAML


@dataclass(frozen=True)
class Change:
    """What changed, where, and which labels it can affect."""

    summary: str
    place: Place | Keys = ()  # in the new protocol
    words: Sequence[Span] = ()  # a word diff of an example
    affects: Sequence[str] = ()  # the labels that it can affect
    cells: int | None = None
    is_echo: bool = False  # of a change that is given in full under another head

    def __str__(self) -> str:
        words = f": {shorten(one_line(plain_text(self.words)), 400)}" if self.words else ""
        return self.summary + words + self.labels_remark

    @property
    def labels_remark(self) -> str:
        """The labels that it can affect, in brackets, to follow the summary."""
        return f" (can affect {listing(self.affects)})" if self.affects else ""

    def as_json(self) -> Json:
        """Its entry in what `resbench diff --json` prints."""
        words = plain_text(self.words)
        return {"summary": self.summary, "diff": words, "feeds": list(self.affects), "cells": self.cells}


def differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    """Keys that were added, removed or changed."""
    return (key for key in {**old, **new} if key not in old or key not in new or not same(old[key], new[key]))


def is_same_data(old: Any, new: Any) -> bool:
    """Whether two values are equal. Data can end up as text, so here 1 is not 1.0."""
    return old == new and (isinstance(old, str) or old is new or canonical_json(old) == canonical_json(new))


def spelled(old: Any, new: Any) -> tuple[str, str]:
    """Both values as text. A text has no quotes, unless the two would then read alike, as 1 and '1' do."""
    if _bare(old) == _bare(new):
        return compact_json(old), compact_json(new)
    return _bare(old), _bare(new)


def _bare(value: Any) -> str:
    return value if isinstance(value, str) and value else compact_json(value)


def from_to(subject: str, old: Any, new: Any) -> str:
    """A change of one value, in words. None stands for a value that is absent."""
    was, now = spelled(old, new)
    if old is None:
        return f"{subject} added: {now}"
    if new is None:
        return f"{subject} removed (was {was})"
    return f"{subject}: {was} → {now}"
