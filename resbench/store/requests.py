"""Stores only what is new in each request, so that records grow in line with the conversation.

A request mostly repeats its base, which is an earlier request of the same participant in the same cell. A record's
`kept` names what it repeats: for a list, how many of the first items; for another value, "all". A request becomes the
base if it has no `kept`, or has at least as many list items as the base, so a turn that is asked afresh does not.

The exact body is rebuilt from the records and the study's images, with no knowledge of any API, and `request_hash`
shows that it is the one that was sent.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Mapping
from typing import Any, Literal

from resbench.store.encoding import encode_line
from resbench.store.images import cut_images, restore_images
from resbench.store.records import CallRecord, ParticipantKey
from resbench.text import Json
from resbench.transcript import Image

Repeats = dict[str, int | Literal["all"]]

_SHORT = 80  # bytes; a value this short is stored again, so that a record shows its settings


def request_hash(sent: bytes) -> str:
    """What a record keeps of the bytes that were sent."""
    return hashlib.sha256(sent).hexdigest()[:32]


def shorten_request(body: Json, previous: Json | None) -> tuple[Json, Repeats | None]:
    """A record's `request` and `kept`. A repeated value leaves a null in its place, so the keys keep their order."""
    if previous is None:
        return body, None
    request = dict(body)
    kept: Repeats = {}
    for key, value in body.items():
        earlier = previous.get(key)
        if isinstance(value, list) and isinstance(earlier, list):
            if count := _shared_items(value, earlier):
                request[key] = value[count:]
                kept[key] = count
        elif isinstance(value, (str, dict)) and value == earlier and _is_long_and_identical(value, earlier):
            request[key] = None
            kept[key] = "all"
    return request, kept


def rebuild_request(request: Json, kept: Repeats | None, previous: Json | None) -> Json:
    """The body that `shorten_request` was given. Raises ValueError if `kept` names what `previous` does not have."""
    if not kept:
        return request
    body = dict(request)
    for key, count in kept.items():
        earlier = (previous or {}).get(key)
        tail = request.get(key)
        if count == "all" and earlier is not None:
            body[key] = earlier
        elif count != "all" and isinstance(earlier, list) and isinstance(tail, list) and 0 < count <= len(earlier):
            body[key] = earlier[:count] + tail
        else:
            raise ValueError(f"the request repeats '{key}' from an earlier one that does not have it")
    return body


class CellRequests:
    """The base of each participant in one cell."""

    __slots__ = ("_bases",)

    def __init__(self) -> None:
        self._bases: dict[ParticipantKey, Json] = {}

    def store(self, record: CallRecord, body: Json, images: Collection[Image] = ()) -> None:
        """Puts what is new in a body into its record. `images` has those that may be in it."""
        record.request, record.kept = shorten_request(body, self._bases.get(record.participant_key))
        if images:
            record.request, record.images = cut_images(record.request, images)
        self._note(record, body)

    def rebuild(self, record: CallRecord, images: Mapping[str, Image]) -> Json | None:
        """The whole body that was sent, or None for an imported reply."""
        request = record.request
        if request is None:
            return None
        if record.images:
            request = restore_images(request, record.images, images)
        body = rebuild_request(request, record.kept, self._bases.get(record.participant_key))
        self._note(record, body)
        return body

    def _note(self, record: CallRecord, body: Json) -> None:
        key = record.participant_key
        if record.kept is None or _count_items(body) >= _count_items(self._bases.get(key, {})):
            self._bases[key] = body


class SentRequests:
    """Rebuilds the bodies of a run's calls. Give it every call's record, in the order of the file."""

    def __init__(self, images: Mapping[str, Image] | None = None) -> None:
        self._images = images or {}
        self._cells: dict[int, CellRequests] = {}  # by number

    def rebuild(self, cell: int, record: CallRecord) -> Json | None:
        """The whole body that was sent, or None for an imported reply. Raises ValueError if it cannot be rebuilt."""
        if cell not in self._cells:
            self._cells[cell] = CellRequests()
        return self._cells[cell].rebuild(record, self._images)

    def forget(self, cell: int) -> None:
        """Frees the memory of a cell that has finished."""
        self._cells.pop(cell, None)


def _count_items(body: Json) -> int:
    count = 0
    for value in body.values():
        if isinstance(value, list):
            count += len(value)
    return count


def _shared_items(items: list[Any], earlier: list[Any]) -> int:
    """How many of the first items are the same in both lists."""
    count = min(len(items), len(earlier))
    if items[:count] != earlier[:count]:
        count = next(index for index in range(count) if items[index] != earlier[index])
    # Python holds 1, 1.0 and true equal, and ignores the order of keys. The bytes that are sent do not.
    if encode_line(items[:count]) != encode_line(earlier[:count]):
        return 0
    return count


def _is_long_and_identical(value: object, earlier: object) -> bool:
    if isinstance(value, str):
        return len(value) > _SHORT
    encoded = encode_line(value)
    return len(encoded) > _SHORT and encoded == encode_line(earlier)
