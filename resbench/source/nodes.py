"""Turns YAML nodes into expressions, templates and checked names."""

from __future__ import annotations

from collections.abc import Collection

from resbench.expressions import Expression, Template
from resbench.problems import Place, Problems
from resbench.source.files import Files
from resbench.source.strict_yaml import Node

KEYWORDS = frozenset({"and", "or", "not", "in", "is", "if", "else", "true", "false", "none", "True", "False", "None"})
_NAMES_IN_SCOPE = {"scenario", "condition", "cell", "repeat", "complete", "thresholds", "models", "min", "max", "abs"}
RESERVED = KEYWORDS | _NAMES_IN_SCOPE


def expression(node: Node) -> Expression:
    """The expression that a scalar spells."""
    return Expression(node.spelling, node.place)


def optional_expression(node: Node, key: str) -> Expression | None:
    """The expression at an optional key."""
    return expression(node[key]) if key in node.children else None


def value_expression(node: Node) -> Expression:
    """Text is an expression. A list or mapping, null or empty text stands for itself."""
    if node.value in (None, "") or isinstance(node.value, list | dict):
        return Expression(_literal(node.value), node.place)
    return expression(node)


def nested_expression(node: Node) -> Expression:
    """An expression, or a list or mapping of them."""
    if not isinstance(node.value, list | dict):
        return expression(node)
    return Expression(_nested_source(node), node.place)


def _nested_source(node: Node) -> str:
    if isinstance(node.value, list):
        return f"[{', '.join(map(_nested_source, node))}]"
    if isinstance(node.value, dict):
        pairs = (f"{key!r}: {_nested_source(child)}" for key, child in node.children.items())
        return f"{{{', '.join(pairs)} }}"
    return f"({expression(node).source})"


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        pairs = (f"{_literal(key)}: {_literal(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)} }}"
    return repr(value)


def template(node: Node, files: Files) -> Template:
    """A template that is written inline, or as {file: PATH}."""
    if isinstance(node.value, str):
        if node.value.strip().endswith((".j2", ".jinja")) and len(node.value.split()) == 1:
            raise node.place.refuse("this file name would be sent as the text", f"write {{file: {node.value.strip()}}}")
        return Template(node.value, node.text_place)
    name = files.locate(node["file"].value, files.entry, node["file"].place)
    return Template(files.text(name, node["file"].place), Place(files.display(name)))


def optional_template(node: Node, key: str, files: Files, problems: Problems) -> Template | None:
    """The template at an optional key. None, with its problem added, if it cannot be read."""
    if key not in node.children:
        return None
    return problems.attempt(lambda: template(node[key], files), None)


def claim_name(name: str, place: Place, taken: Collection[str], reserved: Collection[str], problems: Problems) -> None:
    """Adds a problem if a new name is reserved or taken."""
    if name in reserved:
        problems.add(place, f"the name '{name}' is reserved", "choose another")
    elif name in taken:
        problems.add(place, f"the name '{name}' is used twice", "rename one")
