"""JSON and JSON lines, read item by item so that each has its line."""

from __future__ import annotations

import io
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import msgspec

from resbench.problems import InputError, Place, suggest
from resbench.source.files import decode
from resbench.source.strict_yaml import MAX_DEPTH
from resbench.text import Json, unix_lines

_SPACE = re.compile(r"\s*")

T = TypeVar("T")


class Item(NamedTuple):
    """A value in a list or, with a `key`, in an object."""

    line: int
    key: str | None
    value: Any


def _fields(pairs: list[tuple[str, Any]]) -> Json:
    fields = {sys.intern(key): value for key, value in pairs}
    if len(fields) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"duplicate key '{key}'")
            seen.add(key)
    return fields


def _finite(spelling: str) -> float:
    if not math.isfinite(number := float(spelling)):
        raise ValueError(f"{spelling} is not a number in JSON; write null")
    return number


_DECODER = json.JSONDecoder(object_pairs_hook=_fields, parse_constant=_finite, parse_float=_finite)


def json_lines(data: bytes, file: str) -> Iterator[Item]:
    """The value on each line."""
    decode(data, file)
    for line, text in enumerate(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig"), 1):
        if not text.strip():
            continue
        try:
            value = _decode_line(text)
        except (ValueError, RecursionError) as error:
            message = f"this is not valid JSON ({getattr(error, 'msg', error)})"
            raise Place(file, line).refuse(message, "write one whole JSON object on each line") from None
        if text.count("[") + text.count("{") > MAX_DEPTH:
            _refuse_depth(value, Place(file, line))
        yield Item(line, None, value)


def _decode_line(text: str) -> Any:
    """msgspec is several times quicker, but lets a repeated key pass. It then loses some of the line's quotes."""
    with suppress(ValueError, RecursionError):  # the strict decoder words the error
        value = msgspec.json.decode(text)
        if msgspec.json.encode(value).count(b'"') == text.count('"') and "\\u0022" not in text:
            return value
    return _DECODER.decode(text)


class JsonFile:
    """A .json file, with a cursor that moves through it once."""

    def __init__(self, data: bytes, file: str) -> None:
        self._text = unix_lines(decode(data, file))
        self._file = file
        self._at = 0
        self._line = 1
        self._move_to(0)
        if not self._next():
            raise Place(file).refuse("the file is empty", "add at least one row")

    def value(self, path: str | None) -> Any:
        """The value at the path. JSON lines give a list."""
        if path:
            (value,) = self._within(path, lambda: [self._decode(f"'{path}'")])
            return value
        values = [item.value for item in self._sequence()]
        return values[0] if len(values) == 1 else values

    def items(self, path: str | None) -> Iterator[Item]:
        """The items of the list or object at the path, or the values of a file of JSON lines."""
        if path:
            yield from self._within(path, lambda: self._items(f"'{path}'"))
        elif self._has_several_values():
            yield from self._sequence()
        else:
            yield from self._items("the file")
            self._require_end()

    def _has_several_values(self) -> bool:
        if self._next() != "{":
            return False
        try:
            _, end = _DECODER.raw_decode(self._text, self._at)
        except (ValueError, RecursionError):
            return False  # reading it item by item says where
        return bool(self._text[end:].strip())

    def _sequence(self) -> Iterator[Item]:
        while self._next():
            yield Item(self._line, None, self._decode(""))

    def _within(self, path: str, read: Callable[[], Iterable[T]]) -> Iterator[T]:
        """What `read` gives at the path. The rest of the file is read too, so that a slip there is not passed over."""
        yield from self._descend(path.split("."), read)
        self._require_end()

    def _descend(self, path: list[str], read: Callable[[], Iterable[T]]) -> Iterator[T]:
        if not path:
            yield from read()
            return
        place = Place(self._file, self._line)
        keys = []
        for number, key in self._members(f"what holds '{path[0]}'"):
            keys.append(str(number - 1) if key is None else key)
            if keys[-1] == path[0]:
                yield from self._descend(path[1:], read)
            else:
                self._decode(f"'{keys[-1]}'")
        if path[0] not in keys:
            raise place.refuse(f"`path` leads to '{path[0]}', which is not here", suggest(path[0], keys))

    def _items(self, name: str) -> Iterator[Item]:
        for number, key in self._members(name):
            yield Item(self._line, key, self._decode(f"item {number:,}" if key is None else f"'{key}'"))

    def _members(self, name: str) -> Iterator[tuple[int, str | None]]:
        """Stops before each value of the list or object at the cursor, for the caller to read."""
        closing = {"[": "]", "{": "}"}.get(self._next())
        if closing is None:
            start = self._text[self._at : self._at + 20].partition("\n")[0]
            message = f"{name} is not a JSON list or object: it starts with {start!r}"
            raise self._refuse(message, "remove anything around the JSON, or correct `path`")
        self._move_to(self._at + 1)
        keys: set[str] = set()
        number = 0
        while self._next() != closing:
            if number:
                self._expect(",", f"after item {number:,}")
            number += 1
            key = None
            if closing == "}":
                key = self._decode(f"the key of item {number:,}")
                if not isinstance(key, str) or key in keys:
                    raise self._refuse(f"the key {key!r} of item {number:,} is repeated, or is not text", "correct it")
                keys.add(key)
                self._expect(":", f"after the key '{key}'")
            yield number, key
        self._move_to(self._at + 1)

    def _decode(self, name: str) -> Any:
        start = self._at
        try:
            value, end = _DECODER.raw_decode(self._text, start)
        except (ValueError, RecursionError) as error:
            where = [f"in {name}"] if name else []
            if isinstance(error, json.JSONDecodeError):
                where.append(f"at column {error.colno:,}")
            message = f"this is not valid JSON ({', '.join([str(getattr(error, 'msg', error)), *where])})"
            raise Place(self._file, getattr(error, "lineno", self._line)).refuse(message, "correct it") from None
        if self._text.count("[", start, end) + self._text.count("{", start, end) > MAX_DEPTH:
            _refuse_depth(value, Place(self._file, self._line))
        self._move_to(end)
        return value

    def _next(self) -> str:
        return self._text[self._at : self._at + 1]

    def _move_to(self, position: int) -> None:
        """Moves there, and past any white space."""
        space = _SPACE.match(self._text, position)
        end = space.end() if space else position
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _expect(self, mark: str, where: str) -> None:
        if self._next() != mark:
            problem = f"'{mark}' is missing" if self._next() else "the file ends"
            raise self._refuse(f"this is not valid JSON ({problem} {where})", "correct it")
        self._move_to(self._at + 1)

    def _require_end(self) -> None:
        if self._next():
            raise self._refuse("the file goes on after its JSON ends", "write one list, or one object on each line")

    def _refuse(self, message: str, fix: str) -> InputError:
        return Place(self._file, self._line).refuse(message, fix)


def _refuse_depth(value: Any, place: Place) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return
        level = [child for each in containers for child in (each.values() if isinstance(each, dict) else each)]
    raise place.refuse(f"this is nested past the limit of {MAX_DEPTH} levels", "flatten it")
