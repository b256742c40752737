"""Reads a protocol and every file that it names."""

from __future__ import annotations

from resbench.problems import InputError, Place, Problems, suggest
from resbench.protocol.checks import load_checks
from resbench.protocol.conditions import load_conditions
from resbench.protocol.conventions import TODAY, Conventions
from resbench.protocol.data_files import DataFiles
from resbench.protocol.derive import fields_read
from resbench.protocol.design import Scenarios
from resbench.protocol.model import Prose, Protocol
from resbench.protocol.participants import load_partner_models
from resbench.protocol.registration import load_registration
from resbench.protocol.repair import Damage
from resbench.protocol.scenarios import load_within_limit
from resbench.protocol.schema import conform
from resbench.protocol.scoring import load_scoring
from resbench.protocol.speakers import load_models
from resbench.protocol.tables import load_tables
from resbench.protocol.turns import load_presentation
from resbench.source.files import MB, Files
from resbench.source.strict_yaml import Node, read_yaml
from resbench.text import sha256, unix_lines

# The top-level keys without which no cell can be rendered.
_RENDERED = {"scenarios", "tables", "factors", "conditions", "presentation", "tools", "participants", "judges"}


def load_protocol(
    files: Files, problems: Problems, enforce_pin: bool = True, conventions: Conventions = TODAY
) -> Protocol:
    """Raises if the outline cannot be read. Other slips stay in `problems`, so that later checks add theirs."""
    try:
        file = files.display(files.entry)
        root = read_yaml(files.text(files.entry, Place(file)), file, problems)
        damage = conform(root, problems)
        if not enforce_pin and root["scenarios"].get("sha256"):
            root["scenarios"].drop("sha256")
        return _assemble(root, DataFiles(files, files.entry, conventions, problems), damage)
    except InputError as error:
        problems.extend(error.problems)
        problems.raise_if_any()
        raise


def _assemble(root: Node, data: DataFiles, damage: Damage) -> Protocol:
    files = data.files
    problems = data.problems
    conventions = data.conventions
    unreadable = Problems()
    if damage.sections & _RENDERED:
        unreadable.extend(problems)
    repeats = int(root.value_of("repeats", 1))
    models = load_models(root, "models", problems, conventions)
    judges = load_models(root, "judges", problems, conventions)
    scoring = load_scoring(root, problems)
    tables = load_tables(root, data, unreadable)
    conditions = load_conditions(root, data, unreadable)
    presentation = load_presentation(root, files, judges, problems, unreadable)
    scenarios = Scenarios([], [], root["scenarios"].value_of("id", "id"))
    if "scenarios" not in damage.sections and all(table.file for table in tables.by_name.values()):
        reads = fields_read([*presentation.parts(), *scoring.unit_expressions()])
        with unreadable.gathering():
            scenarios = load_within_limit(root, data, tables, reads, len(models) * len(conditions) * repeats)
    problems.extend(unreadable)
    retries = root.value_of("retries", {})
    latin_fields = _latin_fields(root, scenarios, problems)
    return Protocol(
        id=root["id"].value,
        prose=_prose(root, problems.attempt(lambda: _preregistration(root, files), "")),
        models=models,
        judges=judges,
        request=root.value_of("request"),
        seed=int(root["seed"].value),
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
        checks=load_checks(root, data),
        tables=tables,
        scoring=scoring,
        files=files,
        unreadable=tuple(unreadable),
    )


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


def _preregistration(root: Node, files: Files) -> str:
    if not (node := root.entries("preregistration").get("file")):
        return ""
    name = files.locate(node.value, files.entry, node.place)
    if name.lower().endswith((".pdf", ".docx", ".odt")):
        return f"SHA-256 {sha256(files.read(name, node.place, 50 * MB))}"
    return unix_lines(files.text(name, node.place))


def _prose(root: Node, document: str) -> Prose:
    return Prose(
        title=root.value_of("title", "").strip() or root["id"].value,
        question=root.value_of("question", "").strip(),
        claim_ceiling=root.value_of("claim_ceiling", "").strip(),
        notes=root.value_of("notes", "").strip(),
        preregistration=document,
    )
