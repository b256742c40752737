"""The `scenarios` key: rows from a file, inline or generated, with their ids and derived fields."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from typing import Any

from resbench.expressions import DRAWS, POSITION, Draws, EvaluationError, Expression, Position, Shape
from resbench.expressions.guards import collect
from resbench.expressions.shapes import shape_of_rows
from resbench.expressions.values import plain
from resbench.problems import InputError, Place, Problems, suggest
from resbench.protocol.design import MAX_CELLS, Scenarios
from resbench.protocol.generate import generate_rows
from resbench.protocol.scenario_files import Rows, read_rows, yaml_rows
from resbench.protocol.tables import MAX_DATA, TableRow
from resbench.source.files import Files
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json, as_text, field_key, sha256


def load_scenarios(node: Node, files: Files, beside: str, seed: int, problems: Problems) -> Scenarios:
    id_field: str = node.value_of("id", "id")
    file = node.place.file
    if source := node.get("file"):
        name = files.locate(source.value, beside, source.place)
        data, file = files.read(name, source.place, MAX_DATA), files.display(name)
        if pinned := node.get("sha256"):
            _check_hash(data, file, pinned, problems)
        rows = read_rows(data, file, id_field, node.value_of("sheet"), problems)
    elif inline := node.get("rows"):
        rows = yaml_rows(inline, id_field)
    else:
        rows = ((node["generate"].place.line, row) for row in generate_rows(node["generate"], id_field, seed))
    scenarios = _identify(rows, file, id_field, node.place)
    for name, child in node.entries("derive").items():
        _derive(scenarios, name, expression(child), seed)
        scenarios.derived[scenarios.key(name)] = child.spelling
    return scenarios


def _check_hash(data: bytes, file: str, pinned: Node, problems: Problems) -> None:
    if pinned.value.lower() == (actual := sha256(data)):
        return
    portable = actual if file.lower().endswith(".xlsx") else sha256(data.replace(b"\r\n", b"\n"))
    if pinned.value.lower() != portable:
        fix = f"restore the file or, if the change is meant, pin {portable}"
        problems.add(pinned.place, f"{file} does not match this sha256", fix)


def _identify(rows: Rows, file: str, id_field: str, place: Place) -> Scenarios:
    kept: list[Json] = []
    lines = array("L")
    numbers: dict[str, int] = {}
    problems = Problems()
    for line, row in rows:
        if not kept and isinstance(row, TableRow):
            id_field = field_key(id_field)
        value = row.get(id_field)
        if value is None or isinstance(value, list | dict) or not (name := as_text(value).strip()):
            fix = "fill it in" if id_field in row else f"add it, or set `scenarios.id` ({suggest(id_field, row)})"
            problems.add(Place(file, line), f"this scenario has no id in '{id_field}'", fix)
            if not kept and id_field not in row:
                break  # most likely no row has it
            continue
        if name in numbers:
            first = lines[numbers[name]]
            problems.add(Place(file, line), f"duplicate id '{name}' (first on line {first})", "give each its own id")
            continue
        if len(kept) == MAX_CELLS:
            raise place.refuse(f"the scenarios are past the limit of {MAX_CELLS:,} cells", "use fewer")
        if isinstance(value, str):
            row[id_field] = name
        numbers[name] = len(kept)
        kept.append(row)
        lines.append(line)
    problems.raise_if_any()
    if not kept:
        raise Place(file).refuse("there are no scenarios", "add at least one row")
    return Scenarios(kept, list(numbers), id_field, file, lines)


def scenario_shape(scenarios: Scenarios, open_ended: bool = False) -> Shape:
    """What `scenario` is known to hold. With `open_ended`, a literal need not be among a field's values."""
    if not scenarios.rows:
        return Shape()  # they could not be read
    return shape_of_rows(scenarios.rows, "scenario", any_case=scenarios.is_table, open_ended=open_ended)


def _derive(scenarios: Scenarios, name: str, formula: Expression, seed: int) -> None:
    found = formula.check(Shape({"scenario": scenario_shape(scenarios)}), may_draw=True)
    if found:
        raise InputError(found)
    key = scenarios.key(name)
    if key == scenarios.id_field:
        raise formula.place.refuse(f"'{name}' is the scenarios' id", "give the derived field another name")
    for number, row in enumerate(scenarios.rows):
        scope: Mapping[str, Any] = {"scenario": row, POSITION: Position(seed, number, scenarios.ids[number], 1)}
        scope = {**scope, DRAWS: Draws(seed, scenarios.ids[number], 0, key)}
        try:
            value = formula(scope)
            row[key] = _storable(collect([value])[0] if isinstance(value, dict) else value)
        except EvaluationError as error:
            raise formula.refuse(error, scenarios.describe(number)) from None


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {as_text(key): _storable(item) for key, item in value.items()}  # a copy: `scenario` may be in it
    return [_storable(item) for item in value] if isinstance(value, list | tuple) else plain(value)
