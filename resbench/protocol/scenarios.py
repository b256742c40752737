"""The `scenarios` key: rows from files, inline or generated; chosen, named and given their derived fields."""

from __future__ import annotations

import itertools
from array import array
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from resbench.expressions import Shape
from resbench.expressions.checker import SINCE
from resbench.problems import Place, Problems
from resbench.protocol.data_files import DataFiles
from resbench.protocol.derive import Derivation, fields_read
from resbench.protocol.design import MAX_CELLS, Scenarios, Selection, shape_of_scenarios
from resbench.protocol.generate import generate_rows
from resbench.protocol.identities import identify
from resbench.protocol.sampling import sample_numbers
from resbench.protocol.stray_rows import stray_row
from resbench.protocol.tables import Tables
from resbench.source.layout import FILE, ROW, Layout, Row, Rows, TableRow
from resbench.source.nodes import optional_expression
from resbench.source.rows import inline_rows
from resbench.source.strict_yaml import Node
from resbench.text import Json, field_key, sha256


def load_scenarios(node: Node, data: DataFiles, tables: Tables, seed: int, reads: Collection[str]) -> Scenarios:
    """Reads the rows, applies `where`, names them, and takes the `sample`.

    `reads` has the fields that the rest of the protocol names.
    """
    derivation = Derivation(node, data, tables, seed)
    where = optional_expression(node, "where")
    balance = tuple(node.value_of("balance", ()))
    reads = [*reads, *balance, *fields_read([*derivation.formulas.values(), *filter(None, [where])])]
    scenarios = _read(node, data, seed, reads, derivation.formulas)
    selection = Selection(len(scenarios.rows), where, node.value_of("sample"), balance)
    for name, formula in derivation.formulas.items():
        if scenarios.key(name) == scenarios.id_field and scenarios.id_field in scenarios.rows[0]:
            raise formula.place.refuse(f"'{name}' is the scenarios' id", "give the derived field another name")
    columns = [name for name in scenarios.rows[0] if name not in (ROW, FILE)]
    if where:
        scenarios = _subset(scenarios, derivation.passing(scenarios, where))
    for start, end in _spans_of_files(scenarios.files):
        if stray := stray_row(scenarios.rows[start:end], columns, has_header=not node.get("columns")):
            fix = "remove it, or leave it out with `where`"
            data.problems.add(scenarios.place(start + stray.number), stray.message, fix, SINCE)
    derivation.compute(scenarios, [scenarios.id_field, *balance])
    scenarios = replace(scenarios, ids=identify(scenarios.rows, scenarios.id_field, "scenario", "id", scenarios.locate))
    if selection.sample:
        scenarios = _subset(scenarios, sample_numbers(node, scenarios, seed))
    derivation.compute(scenarios)
    copies = node["generate"].value_of("copies", 1) if node.get("generate") else 1
    return replace(scenarios, selection=selection, copies=int(copies))


def _spans_of_files(files: Sequence[str]) -> Iterator[tuple[int, int]]:
    start = 0
    for _, rows in itertools.groupby(files):
        end = start + len(list(rows))
        yield start, end
        start = end


def _read(node: Node, data: DataFiles, seed: int, reads: Collection[str], derived: Collection[str]) -> Scenarios:
    id_field: str = node.value_of("id", "id")
    computed = set(map(field_key, derived))
    columns_read = [name for name in reads if field_key(name) not in computed]
    layout = data.layout(node, "id", None if field_key(id_field) in computed else id_field, columns_read)
    is_numbered = id_field == ROW or ROW in reads
    is_generated = bool(node.get("generate"))
    rows: list[Json] = []
    files = []
    lines = array("L")
    items = array("L")
    for found, file in _sources(node, data, layout, seed):
        start = len(rows)
        for item, (line, fields) in enumerate(found, 1):
            rows.append(fields)
            files.append(file)
            lines.append(line)
            items.append(0 if is_generated else item)
            if is_numbered:
                fields.setdefault(ROW, len(rows))
            if len(rows) > MAX_CELLS:
                raise node.place.refuse(f"the scenarios are past the limit of {MAX_CELLS:,} cells", "use fewer")
        if len(rows) == start:
            raise Place(file).refuse("there are no scenarios", "add at least one row")
        if type(rows[start]) is not type(rows[0]):
            message = "these files mix tables, whose values are text, with files whose values have types"
            raise node["file"].place.refuse(message, "save them all in one kind")
    if isinstance(rows[0], TableRow):
        id_field = field_key(id_field)
    return Scenarios(rows, [], id_field, files, lines, items)


def _sources(node: Node, data: DataFiles, layout: Layout, seed: int) -> Iterator[tuple[Rows, str]]:
    if inline := node.get("rows"):
        yield inline_rows(inline, layout), node.place.file
    elif generate := node.get("generate"):
        rows = generate_rows(generate, layout.id_field or "id", seed)
        yield (Row(generate.place.line, row) for row in rows), node.place.file
    elif isinstance(node["file"].value, list):
        if pinned := node.get("sha256"):
            raise pinned.place.refuse("`sha256` pins one file, but there are several", "remove it: `freeze` pins all")
        for path in node["file"]:
            rows_of_file, file = data.rows(path, layout)
            yield _from_file(rows_of_file, path.value), file
    else:
        if pinned := node.get("sha256"):
            _check_hash(*data.read(node["file"]), pinned, data.problems)
        yield data.rows(node["file"], layout)


def _from_file(rows: Rows, path: str) -> Rows:
    for row in rows:
        row.fields[FILE] = path
        yield row


def _check_hash(content: bytes, file: str, pinned: Node, problems: Problems) -> None:
    actual = sha256(content)
    is_text = not file.lower().endswith((".xlsx", ".parquet"))
    portable = sha256(content.replace(b"\r\n", b"\n")) if is_text else actual
    if pinned.value.lower() not in (actual, portable):
        fix = f"restore the file or, if the change is meant, pin {portable}"
        problems.add(pinned.place, f"{file} does not match this sha256", fix)


def _subset(scenarios: Scenarios, numbers: Sequence[int]) -> Scenarios:
    return replace(
        scenarios,
        rows=[scenarios.rows[number] for number in numbers],
        ids=[scenarios.ids[number] for number in numbers] if scenarios.ids else [],
        files=[scenarios.files[number] for number in numbers],
        lines=[scenarios.lines[number] for number in numbers],
        items=[scenarios.items[number] for number in numbers],
    )


def scenario_shape(scenarios: Scenarios, open_ended: bool = False) -> Shape:
    """What `scenario` is known to hold. With `open_ended`, a literal need not be among a field's values."""
    return shape_of_scenarios(scenarios.rows, open_ended=True) if open_ended else scenarios.shape
