"""Works out what templates and expressions read, from the paths that they name."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from resbench.expressions import Path
from resbench.protocol.presentation import READINGS, Formula, Turn


class TurnReference(NamedTuple):
    """A reading of a turn, as in `cell.first.answer`."""

    owner: str  # `cell`, or a condition
    turn: str | None  # None for the cell's last
    reading: str  # empty where it is chosen at run time


class FieldReference(NamedTuple):
    """A field of the scenario, or a variable of the condition."""

    owner: str
    key: object  # None where it is chosen at run time


def turn_references(
    parts: Iterable[Formula], turns: Iterable[Turn], owners: Collection[str] = ("cell",)
) -> list[TurnReference]:
    """The readings of turns that these parts read."""
    names = {turn.name for turn in turns}
    found = []
    for owner, *keys in _paths(parts, owners):
        if not keys:
            continue
        if keys[0] in READINGS and keys[0] not in names:
            found.append(TurnReference(owner, None, keys[0]))
        else:
            found.append(TurnReference(owner, keys[0], keys[1] if len(keys) > 1 else ""))
    return list(dict.fromkeys(found))


def field_references(
    parts: Iterable[Formula], owners: Collection[str] = ("scenario", "condition")
) -> list[FieldReference]:
    """The fields and variables that these parts read."""
    found = (FieldReference(path[0], path[1] if len(path) > 1 else None) for path in _paths(parts, owners))
    return list(dict.fromkeys(found))


def _paths(parts: Iterable[Formula], owners: Collection[str]) -> Iterator[Path]:
    for part in parts:
        yield from (path for path in part.reads if path[0] in owners)
