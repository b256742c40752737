"""Reads the `participants` key."""

from __future__ import annotations

from collections.abc import Collection

from resbench.model_spec import ModelSpec
from resbench.problems import Problems
from resbench.protocol.conventions import Conventions
from resbench.protocol.presentation import SUBJECT, Partner
from resbench.protocol.speakers import load_model
from resbench.source.files import Files
from resbench.source.nodes import claim_name, optional_template
from resbench.source.strict_yaml import Node


def load_partners(root: Node, files: Files, judges: Collection[str], problems: Problems) -> tuple[Partner, ...]:
    """The speakers besides the subject."""
    partners = []
    for name, node in root.entries("participants").items():
        claim_name(name, node.place, judges, (SUBJECT,), problems)
        partners.append(Partner(name, optional_template(node, "system", files, problems), node.place))
    return tuple(partners)


def load_partner_models(root: Node, conventions: Conventions, problems: Problems) -> tuple[ModelSpec, ...]:
    """The models of the participants that are not `same`, each named after its participant."""
    models = []
    for name, node in root.entries("participants").items():
        if "same" in (node.value, node.value_of("model")):
            for key in node.children.keys() - {"model", "system"}:
                fix = "name a model, or give this participant's turns `settings`"
                problems.add(node[key].place, f"'{key}' cannot go with `model: same`", fix)
            continue
        if isinstance(node.value_of("model"), dict):
            node = node["model"]
            _refuse_keys(node, ("system",), "a participant's model", problems)
        _refuse_keys(node, ("name", "unblinded"), "a participant", problems)
        models.append(load_model(node, root, problems, name=name, conventions=conventions))
    return tuple(models)


def check_subjects(root: Node, problems: Problems) -> None:
    """Refuses the keys of other roles under `models`."""
    for node in root.entries("models").values():
        _refuse_keys(node, ("system", "unblinded"), "a model under test", problems)


def _refuse_keys(node: Node, keys: Collection[str], role: str, problems: Problems) -> None:
    for key in node.children.keys() & set(keys):
        fix = "write it under `presentation`, or beside a participant's `model`" if key == "system" else "remove it"
        problems.add(node[key].place, f"{role} takes no '{key}'", fix)
