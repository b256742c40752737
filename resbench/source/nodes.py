"""Turns YAML nodes into expressions, templates and checked names."""

from __future__ import annotations

from collections.abc import Collection

from resbench.expressions import Expression, Template
from resbench.problems import Place, Problems
from resbench.source.files import Files
from resbench.source.strict_yaml import Node

KEYWORDS = frozenset({"and", "or", "not", "in", "is", "if", "else", "true", "false", "none", "True", "False", "None"})
RESERVED = KEYWORDS | {
    "scenario",
    "condition",
    "cell",
    "repeat",
    "complete",
    "thresholds",
    "models",
    "min",
    "max",
    "abs",
}


def expression(node: Node) -> Expression:
    """The expression that a scalar spells."""
    return Expression(node.spelling, node.place)


def optional_expression(node: Node, key: str) -> Expression | None:
    """The expression at an optional key."""
    return expression(node[key]) if key in node.children else None


def template(node: Node, files: Files) -> Template:
    """A template that is written inline, or as {file: PATH}."""
    if isinstance(node.value, str):
        if node.value.strip().endswith((".j2", ".jinja")) and len(node.value.split()) == 1:
            raise node.place.refuse("this file name would be sent as the text", f"write {{file: {node.value.strip()}}}")
        return Template(node.value, node.text_place)
    name = files.locate(node["file"].value, files.entry, node["file"].place)
    return Template(files.text(name, node["file"].place), Place(files.display(name)))


def claim_name(name: str, place: Place, taken: Collection[str], reserved: Collection[str], problems: Problems) -> None:
    """Adds a problem if a new name is reserved or taken."""
    if name in reserved:
        problems.add(place, f"the name '{name}' is reserved", "choose another")
    elif name in taken:
        problems.add(place, f"the name '{name}' is used twice", "rename one")
