"""The parts of a reply as a record stores them, apart from the types of the transcript, which are free to change."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from resbench.transcript import Opaque, Part, Reasoning, Text, ToolCall


class _Stored(Struct, tag_field="type", kw_only=True, omit_defaults=True, gc=False):
    opaque: tuple[str, str] | None = None  # an API, and the JSON that it needs to have back


class StoredText(_Stored, tag="text", kw_only=True):
    """A `Text` in a record."""

    text: str
    phase: str | None = None


class StoredReasoning(_Stored, tag="reasoning", kw_only=True):
    """A `Reasoning` in a record."""

    text: str


class StoredToolCall(_Stored, tag="tool_call", kw_only=True):
    """A `ToolCall` in a record."""

    id: str
    name: str
    arguments: str


StoredPart = StoredText | StoredReasoning | StoredToolCall


def store_parts(parts: Iterable[Part]) -> tuple[StoredPart, ...]:
    """A reply's parts in their stored form."""
    return tuple(_store(part) for part in parts)


def load_parts(stored: Iterable[StoredPart]) -> tuple[Part, ...]:
    """The parts that `store_parts` was given."""
    return tuple(_load(part) for part in stored)


def _store(part: Part) -> StoredPart:
    assert isinstance(part, Text | Reasoning | ToolCall), "a model writes no other part"
    opaque = (part.opaque.api, part.opaque.json) if part.opaque else None
    match part:
        case Text():
            return StoredText(text=part.text, phase=part.phase, opaque=opaque)
        case Reasoning():
            return StoredReasoning(text=part.text, opaque=opaque)
        case ToolCall():
            return StoredToolCall(id=part.id, name=part.name, arguments=part.arguments, opaque=opaque)


def _load(part: StoredPart) -> Part:
    opaque = Opaque(*part.opaque) if part.opaque else None
    match part:
        case StoredText():
            return Text(part.text, part.phase, opaque)
        case StoredReasoning():
            return Reasoning(part.text, opaque)
        case StoredToolCall():
            return ToolCall(part.id, part.name, part.arguments, opaque)
