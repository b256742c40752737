"""Reads a scenario file of any supported kind into rows, each with its line."""

from __future__ import annotations

import io
import json
import math
import re
import sys
from collections.abc import Iterator
from typing import Any

from resbench.problems import Place, Problems
from resbench.protocol.tables import TABLE_SUFFIXES, read_table
from resbench.source.files import decode
from resbench.source.strict_yaml import MAX_DEPTH, Node, read_yaml
from resbench.text import Json, unix_lines

Rows = Iterator[tuple[int, Json]]
_SPACE = re.compile(r"\s*")


def read_rows(data: bytes, file: str, id_field: str, sheet: str | None, problems: Problems) -> Rows:
    name = file.lower()
    if name.endswith(TABLE_SUFFIXES):
        return read_table(data, file, [id_field], sheet)
    if name.endswith((".jsonl", ".ndjson")):
        return _json_lines(data, file)
    if name.endswith(".json"):
        return _json_list(unix_lines(decode(data, file)), file)
    if name.endswith((".yaml", ".yml")):
        return yaml_rows(read_yaml(decode(data, file), file, problems), id_field)
    raise Place(file).refuse("this kind of file is not read", "save it as .jsonl, .json, .csv, .tsv, .xlsx or .yaml")


def yaml_rows(node: Node, id_field: str) -> Rows:
    if not isinstance(node.value, list):
        raise node.place.refuse("the scenarios are not a list", "start each scenario with `- `")
    for row in node:
        fields = dict(_mapping(row.value, row.place))
        if isinstance(fields.get(id_field), float):
            fields[id_field] = row[id_field].spelling  # the id 1.10 is not 1.1
        yield row.place.line, fields


def _fields(pairs: list[tuple[str, Any]]) -> Json:
    fields = {sys.intern(key): value for key, value in pairs}
    if len(fields) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"duplicate key '{next(key for key in fields if keys.count(key) > 1)}'")
    return fields


def _finite(spelling: str) -> float:
    if not math.isfinite(number := float(spelling)):
        raise ValueError(f"{spelling} is not a number in JSON; write null")
    return number


_DECODER = json.JSONDecoder(object_pairs_hook=_fields, parse_constant=_finite, parse_float=_finite)


def _json_lines(data: bytes, file: str) -> Rows:
    decode(data, file)
    for line, text in enumerate(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig"), 1):
        if text.strip():
            try:
                row = _DECODER.decode(text)
            except (ValueError, RecursionError) as error:
                raise _unreadable(error, Place(file, line), "write one whole JSON object on each line") from None
            is_plain = isinstance(row, dict) and text.count("[") + text.count("{") <= MAX_DEPTH
            yield line, row if is_plain else _mapping(row, Place(file, line))


def _json_list(text: str, file: str) -> Rows:
    """Decodes item by item, to know the line of each."""
    at, line, counted, expected = _skip(text, 0), 1, 0, "["
    while text[at : at + 1] == expected:
        at = _skip(text, at + 1)
        if expected == "[" and text[at : at + 1] == "]":
            return
        line, counted = line + text.count("\n", counted, at), at
        try:
            row, at = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise _unreadable(error, Place(file, getattr(error, "lineno", line)), "correct it") from None
        yield line, _mapping(row, Place(file, line))
        at, expected = _skip(text, at), ","
    if expected == "[" or text[at:].strip() != "]":
        raise Place(file, text.count("\n", 0, at) + 1).refuse(
            "the file is not one JSON list", "write [{…}, {…}], or name it .jsonl if it has one object per line"
        )


def _skip(text: str, at: int) -> int:
    return match.end() if (match := _SPACE.match(text, at)) else at


def _unreadable(error: Exception, place: Place, fix: str) -> Exception:
    return place.refuse(f"this is not valid JSON ({getattr(error, 'msg', error)})", fix)


def _mapping(row: Any, place: Place) -> Json:
    if not isinstance(row, dict):
        raise place.refuse("this scenario is not a mapping of fields", 'write it as {"id": "a", …}')
    level: list[Any] = [row]
    for _ in range(MAX_DEPTH):
        children = (child for each in level for child in (each.values() if isinstance(each, dict) else each))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return row
    raise place.refuse(f"this scenario is nested past the limit of {MAX_DEPTH} levels", "flatten it")
