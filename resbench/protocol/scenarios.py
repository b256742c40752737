"""The `scenarios` key: rows from files, inline or generated; chosen, named and given their derived fields."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from resbench.expressions import Shape
from resbench.protocol.data_files import DataFiles, is_one_file
from resbench.protocol.derive import Derivation, fields_read
from resbench.protocol.design import MAX_CELLS, Scenarios, Selection, shape_of_scenarios
from resbench.protocol.gathering import gather
from resbench.protocol.generate import generate_rows, generated_count
from resbench.protocol.identities import identify
from resbench.protocol.sampling import sample_numbers
from resbench.protocol.stray_rows import stray_rows
from resbench.protocol.tables import Tables
from resbench.source.layout import ROW, Layout, Row, Rows, TableRow
from resbench.source.nodes import optional_expression
from resbench.source.rows import inline_rows
from resbench.source.strict_yaml import Node
from resbench.text import field_key, sha256
from resbench.version import SINCE_0_2


def load_within_limit(root: Node, data: DataFiles, tables: Tables, reads: Collection[str], each: int) -> Scenarios:
    """The scenarios, unless with `each` cells for every one there would be too many."""
    node = root["scenarios"]
    if node.get("generate") and not (node.get("where") or node.get("sample")):
        _limit_cells(each * generated_count(node["generate"]), root)
    scenarios = load_scenarios(node, data, tables, int(root["seed"].value), reads)
    _limit_cells(each * len(scenarios.ids), root)
    return scenarios


def _limit_cells(cells: int, root: Node) -> None:
    if cells > MAX_CELLS:
        raise (root.get("repeats") or root["scenarios"]).place.refuse(
            f"{min(cells, 10**30):,} cells are past the limit of {MAX_CELLS:,}",
            "use fewer scenarios, conditions, models or repeats",
        )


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
    columns = list(scenarios.rows[0])
    if where:
        scenarios = scenarios.subset(derivation.passing(scenarios, where))
    for place, message in stray_rows(scenarios.rows, scenarios.origins, columns, has_header=not node.get("columns")):
        data.problems.add(place, message, "remove it, or leave it out with `where`", SINCE_0_2)
    derivation.compute(scenarios, [scenarios.id_field, *balance])
    ids = identify(scenarios.rows, scenarios.origins, scenarios.id_field, "scenario", "id")
    scenarios = replace(scenarios, ids=ids)
    if selection.sample:
        scenarios = scenarios.subset(sample_numbers(node, scenarios, seed))
    derivation.compute(scenarios)
    copies = node["generate"].value_of("copies", 1) if node.get("generate") else 1
    return replace(scenarios, selection=selection, copies=int(copies))


def _read(node: Node, data: DataFiles, seed: int, reads: Collection[str], derived: Collection[str]) -> Scenarios:
    id_field: str = node.value_of("id", "id")
    computed = set(map(field_key, derived))
    columns_read = [name for name in reads if field_key(name) not in computed]
    layout = data.layout(node, "id", None if field_key(id_field) in computed else id_field, columns_read)
    rows, origins = gather(_sources(node, data, layout, seed), "scenarios", id_field == ROW or ROW in reads)
    if isinstance(rows[0], TableRow):
        id_field = field_key(id_field)
    return Scenarios(rows, [], id_field, origins)


def _sources(node: Node, data: DataFiles, layout: Layout, seed: int) -> Iterator[tuple[Rows, str]]:
    if inline := node.get("rows"):
        yield inline_rows(inline, layout), node.place.file
    elif generate := node.get("generate"):
        rows = generate_rows(generate, layout.id_field or "id", seed)
        yield (Row(generate.place.line, row) for row in rows), node.place.file
    else:
        if pinned := node.get("sha256"):
            _check_hash(node["file"], pinned, data)
        yield from data.rows(node["file"], layout)


def _check_hash(path: Node, pinned: Node, data: DataFiles) -> None:
    if not is_one_file(path):
        raise pinned.place.refuse("`sha256` pins one file, but there are several", "remove it: `freeze` pins them all")
    content, file = data.read(path.value, path.place)
    actual = sha256(content)
    is_text = not file.lower().endswith((".xlsx", ".parquet"))
    portable = sha256(content.replace(b"\r\n", b"\n")) if is_text else actual
    if pinned.value.lower() not in (actual, portable):
        fix = f"restore the file or, if the change is meant, pin {portable}"
        data.problems.add(pinned.place, f"{file} does not match this sha256", fix)


def scenario_shape(scenarios: Scenarios, open_ended: bool = False) -> Shape:
    """What `scenario` is known to hold. With `open_ended`, a literal need not be among a field's values."""
    return shape_of_scenarios(scenarios.rows, open_ended=True) if open_ended else scenarios.shape
