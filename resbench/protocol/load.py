"""Reads a protocol and every file that it names."""

from __future__ import annotations

from typing import Any

from resbench.expressions import Expression
from resbench.problems import InputError, Place, Problems, suggest
from resbench.protocol.conditions import load_conditions
from resbench.protocol.conventions import TODAY, Conventions
from resbench.protocol.design import MAX_CELLS, Check, Scenarios
from resbench.protocol.generate import generated_count
from resbench.protocol.model import Prose, Protocol
from resbench.protocol.participants import load_partner_models
from resbench.protocol.registration import load_registration
from resbench.protocol.scenario_files import read_rows
from resbench.protocol.scenarios import load_scenarios
from resbench.protocol.schema import conform
from resbench.protocol.scoring import load_scoring
from resbench.protocol.speakers import load_models
from resbench.protocol.tables import MAX_DATA
from resbench.protocol.turns import load_presentation
from resbench.source.files import MB, Files
from resbench.source.nodes import expression, optional_expression
from resbench.source.strict_yaml import Node, read_yaml
from resbench.text import Json, sha256, unix_lines


def load_protocol(
    files: Files, problems: Problems, enforce_pin: bool = True, conventions: Conventions = TODAY
) -> Protocol:
    """Raises if the outline cannot be read. Other slips stay in `problems`, so that later checks add theirs."""
    try:
        root = _document(files, files.entry, Place(files.display(files.entry)), problems)
        conform(root, problems)
        if not enforce_pin and root["scenarios"].get("sha256"):
            root["scenarios"].drop("sha256")
        return _assemble(root, files, conventions, problems)
    except InputError as error:
        problems.extend(error.problems)
        problems.raise_if_any()
        raise


def _document(files: Files, name: str, place: Place, problems: Problems) -> Node:
    return read_yaml(files.text(name, place), files.display(name), problems)


def _assemble(root: Node, files: Files, conventions: Conventions, problems: Problems) -> Protocol:
    seed, repeats = int(root["seed"].value), int(root.value_of("repeats", 1))
    models = load_models(root, "models", problems, conventions)
    judges = load_models(root, "judges", problems, conventions)
    scoring = load_scoring(root, problems)
    unreadable = Problems()
    conditions = load_conditions(root, problems, unreadable)
    presentation = load_presentation(root, files, judges, problems, unreadable)
    scenarios = unreadable.attempt(
        lambda: _scenarios(root, files, seed, len(models) * len(conditions) * repeats, problems),
        Scenarios([], [], root["scenarios"].value_of("id", "id"), "", ()),
    )
    problems.extend(unreadable)
    checks = []
    for node in root.entries("checks").values():
        with problems.gathering():
            checks.append(_check(node, files, scenarios.id_field, problems))
    retries = root.value_of("retries", {})
    latin_fields = _latin_fields(root, scenarios, problems)
    return Protocol(
        id=root["id"].value,
        prose=_prose(root, problems.attempt(lambda: _preregistration(root, files), "")),
        models=models,
        judges=judges,
        request=root.value_of("request"),
        seed=seed,
        order="latin" if latin_fields else root.value_of("order", "shuffled"),
        latin_fields=latin_fields,
        repeats=repeats,
        scenarios=scenarios,
        factors=tuple(root.entries("factors")),
        conditions=conditions,
        presentation=presentation,
        partners=load_partner_models(root, conventions, problems),
        repeats_place=(root.get("repeats") or root).place,
        conventions=conventions,
        registration=load_registration(root, scoring, [model.name for model in models], problems),
        attempts=int(retries.get("attempts", 3)),
        retry_invalid=retries.get("invalid", False),
        checks=tuple(checks),
        scoring=scoring,
        files=files,
        unreadable=tuple(unreadable),
    )


def _scenarios(root: Node, files: Files, seed: int, cells_each: int, problems: Problems) -> Scenarios:
    if generate := root["scenarios"].get("generate"):
        _limit_cells(cells_each * generated_count(generate), root)
    scenarios = load_scenarios(root["scenarios"], files, files.entry, seed, problems)
    _limit_cells(cells_each * len(scenarios.ids), root)
    return scenarios


def _latin_fields(root: Node, scenarios: Scenarios, problems: Problems) -> tuple[str, ...]:
    if not isinstance(root.value_of("order"), dict):
        return ()
    known = scenarios.fields()
    fields = []
    for node in root["order"]["latin"]:
        field = scenarios.key(node.value.removeprefix("scenario."))
        if known and field not in known:
            problems.add(node.place, f"the scenarios have no field '{node.value}'", suggest(field, known))
        fields.append(field)
    return tuple(fields)


def _limit_cells(cells: int, root: Node) -> None:
    if cells > MAX_CELLS:
        raise (root.get("repeats") or root["scenarios"]).place.refuse(
            f"{min(cells, 10**30):,} cells are past the limit of {MAX_CELLS:,}",
            "use fewer scenarios, conditions, models or repeats",
        )


def _preregistration(root: Node, files: Files) -> str:
    if not (node := root.entries("preregistration").get("file")):
        return ""
    name = files.locate(node.value, files.entry, node.place)
    if name.lower().endswith((".pdf", ".docx", ".odt")):
        return f"SHA-256 {sha256(files.read(name, node.place, 50 * MB))}"
    return unix_lines(files.text(name, node.place))


def _prose(root: Node, document: str) -> Prose:
    title, question, ceiling, notes = (
        root.value_of(key, "").strip() for key in ("title", "question", "claim_ceiling", "notes")
    )
    return Prose(title or root["id"].value, question, ceiling, notes, document)


def _check(node: Node, files: Files, id_field: str, problems: Problems) -> Check:
    kind: Any = next(kind for kind in ("count", "every", "unique", "disjoint") if node.get(kind))
    bounds = {key: int(node[key].value) for key in ("equals", "at_least", "at_most") if node.get(key)}
    if kind == "count" and not bounds:
        raise node.place.refuse("this count is compared with nothing", "add `equals`, `at_least` or `at_most`")
    claim = expression(node[kind])
    if kind in ("unique", "disjoint") and not claim.names:
        raise node.place.refuse(f"`{claim.source}` reads nothing", "name a field, as scenario.text")
    return Check(
        kind=kind,
        expression=claim,
        where=optional_expression(node, "where"),
        by=optional_expression(node, "by"),
        bounds=bounds,
        others=_other_scenarios(node["from"], claim, files, id_field, problems) if kind == "disjoint" else (),
        source=node.value_of("from", ""),
        note=node.value_of("note", ""),
        place=node.place,
    )


def _other_scenarios(node: Node, claim: Expression, files: Files, id_field: str, problems: Problems) -> list[Json]:
    name = files.locate(node.value, files.entry, node.place)
    if name.lower().endswith((".yaml", ".yml")):
        other = _document(files, name, node.place, problems)
        if other.get("resbench"):
            conform(other, problems)
            return load_scenarios(other["scenarios"], files, name, int(other["seed"].value), problems).rows
    column = next((str(path[1]) for path in claim.reads if len(path) > 1), id_field)
    rows = [
        row for _, row in read_rows(files.read(name, node.place, MAX_DATA), files.display(name), column, None, problems)
    ]
    if not rows:
        raise node.place.refuse(
            f"{files.display(name)} has no scenarios, so this check is over nothing", "check the path"
        )
    return rows
