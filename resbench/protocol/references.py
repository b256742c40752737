"""Works out what templates and expressions read, from the paths that they name."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from resbench.expressions import Path
from resbench.protocol.presentation import Formula, Turn
from resbench.protocol.reading_names import READINGS


class TurnReference(NamedTuple):
    """A reading of a turn, as in `cell.first.answer` or `round.previous.offer.answer`."""

    owner: str  # `cell`, a condition or a loop
    turn: str | None  # None for the cell's last
    reading: str  # empty where it is chosen at run time


class FieldReference(NamedTuple):
    """A field of the scenario, or a variable of the condition."""

    owner: str
    key: object  # None where it is chosen at run time


def turn_references(
    parts: Iterable[Formula], turns: Sequence[Turn], owners: Collection[str] = ("cell",)
) -> list[TurnReference]:
    """The readings of turns that these parts read, through these owners or through a loop's name."""
    names = {turn.name for turn in turns}
    loops: dict[str, list[str]] = {}
    for turn in turns:
        if turn.loop:
            loops.setdefault(turn.loop, []).append(turn.name)
    found = []
    for owner, *keys in _paths(parts, {*owners, *loops}):
        if owner in loops:
            found += _in_a_round(owner, keys, loops[owner])
        elif not keys:
            continue
        elif keys[0] in loops:
            found += _in_a_round(owner, keys[2:], loops[keys[0]])
        elif keys[0] in names:
            found.append(TurnReference(owner, keys[0], _reading(keys)))
        elif keys[0] in READINGS:
            found.append(TurnReference(owner, None, keys[0]))
    return list(dict.fromkeys(found))


def _in_a_round(owner: str, keys: list[Any], turns: list[str]) -> list[TurnReference]:
    """What is read of a round. One that is passed on whole, as to `map`, may be read in any way."""
    while keys[:1] == ["previous"]:
        keys = keys[1:]
    if not keys:
        return [TurnReference(owner, name, "") for name in turns]
    if keys[0] in turns:
        return [TurnReference(owner, keys[0], _reading(keys))]
    return []


def _reading(keys: list[Any]) -> str:
    return str(keys[1]) if len(keys) > 1 else ""


def field_references(
    parts: Iterable[Formula], owners: Collection[str] = ("scenario", "condition")
) -> list[FieldReference]:
    """The fields and variables that these parts read."""
    found = (FieldReference(path[0], path[1] if len(path) > 1 else None) for path in _paths(parts, owners))
    return list(dict.fromkeys(found))


def reads_transcript(parts: Iterable[Formula], turns: Sequence[Turn]) -> bool:
    """Whether these parts read a cell's transcript, and not a turn of that name."""
    if any(turn.name == "transcript" for turn in turns):
        return False
    return any(path[1:2] == ("transcript",) and path[0] != "scenario" for part in parts for path in part.reads)


def _paths(parts: Iterable[Formula], owners: Collection[str]) -> Iterator[Path]:
    for part in parts:
        yield from (path for path in part.reads if path[0] in owners)
