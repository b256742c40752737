"""Names each row by one of its fields: a scenario's id, a level's name, or a table's key."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from resbench.problems import Place, Problems, closest, suggest
from resbench.source.layout import KEY, ROW
from resbench.text import Json, as_text, listing


def identify(
    rows: Sequence[Json], field: str, noun: str, key: str, locate: Callable[[int], tuple[Place, str]]
) -> list[str]:
    """Each row's value in the field, as text. A missing or repeated one is refused.

    `key` is the protocol's key that names the field. `locate` gives a row's place, and its item if others share it.
    """
    numbers: dict[str, int] = {}
    problems = Problems()
    for number, row in enumerate(rows):
        value = row.get(field)
        name = "" if value is None or isinstance(value, list | dict) else as_text(value).strip()
        if not name:
            place, item = locate(number)
            is_absent = not any(field in each for each in rows[:1000])
            fix = _other_field(field, row, key) if is_absent else "fill it in"
            problems.add(place, f"{item or f'this {noun}'} has no {key} in '{field}'", fix)
            if is_absent:
                break
        elif name in numbers:
            place, item = locate(number)
            first, first_item = locate(numbers[name])
            where = f"in {first_item}" if first_item else f"on line {first.line}"
            where += "" if first.file == place.file else f" of {first.file}"
            message = f"duplicate {key} '{name}'{item and f' in {item}'} (first {where})"
            problems.add(place, message, f"give each its own {key}")
        else:
            numbers[name] = number
            if isinstance(value, str):
                row[field] = name
    problems.raise_if_any()
    return list(numbers)


def _other_field(field: str, row: Json, key: str) -> str:
    if closest(field, row) or key != "id":
        return f"set `{key}` to a field that it has ({suggest(field, row)})"
    if KEY in row:
        return f"add `id: {KEY}` beside `file` to use the object's keys"
    return f"add `id: {ROW}` to number the rows, or set `id` to a field that names each ({listing(row)})"


def locator(file: str, lines: Sequence[int]) -> Callable[[int], tuple[Place, str]]:
    """The `locate` for all the rows of one file."""
    return lambda number: (Place(file, lines[number]), f"item {number + 1:,}" if shares_line(lines, number) else "")


def shares_line(lines: Sequence[int], number: int) -> bool:
    """Whether a neighbour starts on the same line as this row, as in JSON that is all on one."""
    return list(lines[max(number - 1, 0) : number + 2]).count(lines[number]) > 1
