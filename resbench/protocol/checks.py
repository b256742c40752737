"""Reads the `checks` key."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from resbench.expressions import Expression
from resbench.problems import Problems
from resbench.protocol.data_files import DataFiles, is_one_file
from resbench.protocol.derive import fields_read
from resbench.protocol.design import Check
from resbench.protocol.scenarios import load_scenarios
from resbench.protocol.schema import conform
from resbench.protocol.tables import load_tables
from resbench.source.layout import Layout
from resbench.source.nodes import expression, optional_expression
from resbench.source.strict_yaml import Node, read_yaml
from resbench.text import Json

_CHECK_KINDS = ("count", "every", "unique", "disjoint")
_BOUNDS = ("equals", "at_least", "at_most")


def load_checks(root: Node, data: DataFiles) -> tuple[Check, ...]:
    """The entries of `checks` that can be read."""
    checks = []
    for node in root.entries("checks").values():
        with data.problems.gathering():
            checks.append(_check(node, data, root["scenarios"].value_of("id", "id")))
    return tuple(checks)


def _check(node: Node, data: DataFiles, id_field: str) -> Check:
    kind: Any = next(kind for kind in _CHECK_KINDS if node.get(kind))
    bounds = {key: int(node[key].value) for key in _BOUNDS if node.get(key)}
    if kind == "count" and not bounds:
        raise node.place.refuse("this count is compared with nothing", "add `equals`, `at_least` or `at_most`")
    claim = expression(node[kind])
    if kind in ("unique", "disjoint") and not claim.names:
        raise node.place.refuse(f"`{claim.source}` reads nothing", "name a field, as scenario.text")
    is_crossed = isinstance(node.value_of("by"), list)
    return Check(
        kind=kind,
        expression=claim,
        where=optional_expression(node, "where"),
        by=_joined(node["by"]) if is_crossed else optional_expression(node, "by"),
        bounds=bounds,
        others=_other_scenarios(node["from"], claim, data, id_field) if kind == "disjoint" else (),
        source=node.value_of("from", ""),
        note=node.value_of("note", ""),
        place=node.place,
        is_crossed=is_crossed,
    )


def _joined(node: Node) -> Expression:
    return Expression(f"[{', '.join(expression(part).source for part in node)}]", node.place)


def _other_scenarios(path: Node, claim: Expression, data: DataFiles, id_field: str) -> list[Json]:
    """The scenarios of another protocol, or the rows of a file."""
    reads = fields_read([claim])
    name = data.files.locate(path.value, data.beside, path.place)
    if is_one_file(path) and name.lower().endswith((".yaml", ".yml")):
        other = read_yaml(data.files.text(name, path.place), data.files.display(name), data.problems)
        if other.get("resbench"):
            return _scenarios_of(other, replace(data, beside=name), reads)
    column = reads[0] if reads else id_field
    layout = Layout(needs=[column], is_format_1=data.conventions.is_format_1)
    found = [row.fields for rows, _ in data.rows(path, layout) for row in rows]
    if not found:
        message = f"{data.files.display(name)} has no scenarios, so this check is over nothing"
        raise path.place.refuse(message, "check the path")
    return found


def _scenarios_of(root: Node, data: DataFiles, reads: Collection[str]) -> list[Json]:
    theirs = Problems()
    conform(root, theirs)
    theirs.raise_if_any()
    tables = load_tables(root, data, theirs)
    theirs.raise_if_any()
    # What only that protocol would now be refused for is not this one's fault.
    scenarios = load_scenarios(
        root["scenarios"], replace(data, problems=theirs), tables, int(root["seed"].value), reads
    )
    data.problems.extend(problem for problem in theirs if problem.since is None)
    return scenarios.rows
