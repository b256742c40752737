"""Names each row by one of its fields: a scenario's id, a level's name, or a table's key."""

from __future__ import annotations

from collections.abc import Sequence

from resbench.problems import Problems, closest, suggest
from resbench.protocol.gathering import Origins
from resbench.source.layout import KEY, ROW
from resbench.text import Json, as_text, listing


def identify(rows: Sequence[Json], origins: Origins, field: str, noun: str, key: str) -> list[str]:
    """Each row's value in the field, as text. A missing or repeated one is refused.

    `key` is the protocol's key that names the field, and `noun` is what a message calls a row.
    """
    numbers: dict[str, int] = {}
    problems = Problems()
    for number, row in enumerate(rows):
        value = row.get(field)
        name = "" if value is None or isinstance(value, list | dict) else as_text(value).strip()
        if not name:
            is_absent = not any(field in each for each in rows[:1000])
            fix = _other_field(field, row, key) if is_absent else "fill it in"
            problems.add(
                origins.place(number), f"{origins.item(number) or f'this {noun}'} has no {key} in '{field}'", fix
            )
            if is_absent:
                break
        elif name in numbers:
            message = f"duplicate {key} '{name}'{_twice(origins, numbers[name], number)}"
            problems.add(origins.place(number), message, f"give each its own {key}")
        else:
            numbers[name] = number
            if isinstance(value, str):
                row[field] = name
    problems.raise_if_any()
    return list(numbers)


def _twice(origins: Origins, first: int, second: int) -> str:
    where = f"in {origins.item(first)}" if origins.item(first) else f"on line {origins.lines[first]}"
    if origins.files[first] != origins.files[second]:
        where += f" of {origins.files[first]}"
    item = origins.item(second)
    return f" in {item} (first {where})" if item else f" (first {where})"


def _other_field(field: str, row: Json, key: str) -> str:
    if KEY in row:
        return f"add `{key}: {KEY}` beside `file` to use the object's keys, or name another field ({listing(row)})"
    if closest(field, row) or key != "id":
        return f"set `{key}` to a field that it has ({suggest(field, row)})"
    return f"add `id: {ROW}` to number the rows, or set `id` to a field that names each ({listing(row)})"
