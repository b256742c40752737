"""What changed in a protocol's tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from resbench.analysis.affected import all_labels
from resbench.protocol.model import Protocol
from resbench.text import counted, shorten
from resbench.trail.diff.changes import Change, differing, is_same_data, spelled


def table_changes(old: Protocol, new: Protocol, are_shown: bool) -> Iterator[Change]:
    """Those of the tables that prompts read, or else those of the others."""
    shown = {*old.tables.digests(old.presentation_parts()), *new.tables.digests(new.presentation_parts())}
    for name in differing(old.tables.digests(), new.tables.digests()):
        if (name in shown) != are_shown:
            continue
        was = old.tables.by_name.get(name)
        now = new.tables.by_name.get(name)
        if was and now:
            summary = f"table {name}: {_in_brief(list(_edits(was.value, now.value, '')))}"
        else:
            summary = f"table {name} {'added' if now else 'removed'}"
        yield Change(summary, ("tables", name), affects=() if are_shown else all_labels(new))


def _edits(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, list) and isinstance(new, list):
        old = dict(enumerate(old))
        new = dict(enumerate(new))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        if not is_same_data(old, new):
            yield "{} {} → {}".format(path, *map(shorten, spelled(old, new)))
        return
    for key in {**old, **new}:
        inner = f"{path}[{key!r}]"
        if key in old and key in new:
            yield from _edits(old[key], new[key], inner)
        else:
            yield f"{inner} {'added' if key in new else 'removed'}"


def _in_brief(edits: list[str]) -> str:
    if not edits:
        return "the order of its rows or columns changed"
    if len(edits) == 1:
        return edits[0]
    return f"{counted(len(edits), 'change')}, such as {edits[0]}"
