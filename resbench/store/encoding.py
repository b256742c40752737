"""The JSON of one line of a run's logs."""

from __future__ import annotations

import json
from typing import Any, Generic, TypeVar

import msgspec

from resbench.text import compact_json

T = TypeVar("T")

_encode = msgspec.json.Encoder().encode


def encode_line(value: object) -> bytes:
    """JSON in ASCII, so that no reply can put a line separator or a terminal's escape into a log."""
    try:
        line = _encode(value)
        if line.isascii():
            return line
    except UnicodeEncodeError:
        pass  # a reply that was cut may end in half a surrogate pair, which only an escape can write
    return compact_json(msgspec.to_builtins(value)).encode()


class LineDecoder(Generic[T]):
    """Reads lines of one type. Unknown keys are ignored, and anything else that does not fit raises ValueError."""

    def __init__(self, kind: Any, quicker: Any = None) -> None:
        """`quicker` is a subtype to try in its place."""
        self._kind = kind
        self._decode = msgspec.json.Decoder(quicker or kind).decode

    def decode(self, line: bytes) -> T:
        """The typed value of one line."""
        value: T
        try:
            value = self._decode(line)
        except msgspec.DecodeError:  # msgspec refuses half a surrogate pair, and -Infinity
            value = msgspec.convert(json.loads(line), self._kind)
        return value
