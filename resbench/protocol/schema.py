"""Validates a protocol against the JSON Schema, and words what it finds."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from resbench.problems import Problem, Problems, closest, suggest
from resbench.protocol.repair import Damage
from resbench.source.strict_yaml import Node
from resbench.text import as_text, listing, shorten

if TYPE_CHECKING:
    from jsonschema import ValidationError

_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
    "null": "null",
}
_BOUNDS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "above",
    "exclusiveMaximum": "below",
    "minItems": "a list of at least",
    "maxItems": "a list of at most",
    "maxLength": "no longer than",
    "maxProperties": "a mapping of at most",
}
_PATTERNS = {
    "id": "use only letters, digits, _ and -",
    "provider": "write a provider's name, such as openai or ollama, and never an address",
    "sha256": "write the file's 64 hexadecimal digits",
    "": "use letters, digits and _, and do not start with a digit",
}


def schema_text() -> str:
    """The JSON Schema of a protocol."""
    return Path(__file__).with_name("schema.json").read_text(encoding="utf-8")


@cache
def _validator() -> Any:
    from jsonschema import Draft202012Validator, ValidationError, validators

    def unique_items(validator: Any, wanted: bool, items: Any, schema: Any) -> Iterator[ValidationError]:
        """The library compares every pair in a list of mixed types."""
        if isinstance(items, list) and len(set(map(repr, items))) < len(items):
            yield ValidationError("")

    checker: Any = validators.extend(Draft202012Validator, {"uniqueItems": unique_items})  # type: ignore[no-untyped-call]
    return checker(json.loads(schema_text()))


def _top_level_keys() -> list[str]:
    return list(json.loads(schema_text())["properties"])


def conform(root: Node, problems: Problems) -> Damage:
    """Adds every breach of the schema, and cuts out the parts to blame, so that the later checks can go on."""
    errors = _errors(root)
    if unknown := [error for error in errors if error.validator == "additionalProperties"]:
        for error, node in [(error, _node_at(root, error)) for error in unknown]:
            _mend_keys(node, error.schema["properties"], problems)
        errors = _errors(root)
    mistyped = {tuple(error.absolute_path) for error in errors if error.validator == "type"}
    for error in errors:
        if error.validator == "type" or tuple(error.absolute_path) not in mistyped:
            problems.extend(_describe(error, _node_at(root, error)))
    if () in mistyped:
        problems.raise_if_any()
    damage = Damage()
    while errors:  # what a cut leaves behind may break the schema in its turn
        damage.cut(root, [path for error in errors for path in _to_blame(error)])
        for error in errors:
            for key in _lacking(error):
                damage.stand_in(root, key)
        errors = _errors(root)
    if damage.sections:
        problems.mute(damage.follows_on)
    return damage


def _errors(root: Node) -> list[Any]:
    return list(_validator().iter_errors(root.value))


def _to_blame(error: Any) -> list[tuple[Any, ...]]:
    path = tuple(error.absolute_path)
    if "propertyNames" in error.absolute_schema_path:
        return [(*path, error.instance)]
    if error.validator == "dependentRequired":
        return [(*path, key) for key, _ in _unmet(error)]
    if error.validator == "additionalProperties":
        return [(*path, key) for key in error.instance if key not in error.schema["properties"]]
    return [path] if path else []


def _lacking(error: Any) -> list[str]:
    """The top-level keys that this error misses."""
    if error.absolute_path or error.validator not in ("required", "anyOf"):
        return []
    return _absent(error) if error.validator == "required" else ["conditions"]


def _unmet(error: Any) -> list[tuple[str, str]]:
    """Each key that needs another beside it, with the one that it lacks."""
    pairs = ((key, needed) for key, needs in error.validator_value.items() for needed in needs)
    return [(key, needed) for key, needed in pairs if key in error.instance and needed not in error.instance]


def _node_at(root: Node, error: ValidationError) -> Node:
    node = root
    for key in error.absolute_path:
        node = node[key]
    return node


def _mend_keys(node: Node, known: dict[str, Any], problems: Problems) -> None:
    """Reads a misspelt key as the one that was meant, so that one slip gives one problem."""
    for key in [key for key in node.children if key not in known]:
        child = node.drop(key)
        unused = [name for name in known if name not in node.children]
        fix = suggest(key, unused or known)
        if not closest(key, unused) and key in _top_level_keys():
            fix = "it belongs at the top level, so remove its indentation"
        problems.add(child.place, f"unknown key '{shorten(key)}'", fix)
        if meant := closest(key, unused):
            node.put(meant, child)


def _absent(error: Any) -> list[str]:
    return [key for key in error.validator_value if key not in error.instance]


def _describe(error: Any, node: Node) -> Iterator[Problem]:
    kind = error.validator
    wanted = error.validator_value
    value = error.instance
    place = node.place
    keys = [key for key in error.absolute_path if isinstance(key, str)]
    name = f"'{keys[-1]}'" if keys else "the protocol"
    if keys and isinstance(error.absolute_path[-1], int):
        name = f"this item of {name}"
    shown = "null" if value is None else shorten(repr(value) if isinstance(value, str) else as_text(value))
    if kind == "required":
        for key in _absent(error):
            meaning = error.schema["properties"][key]["description"]
            yield place.problem(f"{name} has no '{key}'", f"add it. {meaning}")
    elif kind == "dependentRequired":
        for key, needed in _unmet(error):
            yield node[key].place.problem(f"'{key}' needs '{needed}' beside it", f"add '{needed}' or remove it")
    elif kind in ("oneOf", "anyOf"):
        choices = [option["required"][0] for option in wanted]
        if given := [key for key in choices if key in value]:
            yield place.problem(f"{name} has both {' and '.join(given)}", "keep one")
        else:
            yield place.problem(f"{name} needs one of {listing(choices)}", "add one")
    elif kind == "type":
        types = [wanted] if isinstance(wanted, str) else wanted
        yield place.problem(
            f"{name} must be {' or '.join(_TYPES[t] for t in types)}, not {shown}", _retype(types, value)
        )
    elif kind == "enum":
        yield place.problem(f"{name} cannot be {shown}", suggest(as_text(value), map(as_text, wanted)))
    elif kind == "const":
        yield place.problem(f"format {shown} is not one that this resbench reads", "write `resbench: 1`, or upgrade")
    elif kind == "pattern":
        place = node[value].place if value in node.children else place
        yield place.problem(f"{shown} is not allowed in {name}", _PATTERNS[keys[-1] if keys[-1] in _PATTERNS else ""])
    elif kind == "uniqueItems":
        yield place.problem(f"{name} lists an item twice", "remove the duplicate")
    elif kind in ("minLength", "minProperties") or (kind == "minItems" and not value):
        yield place.problem(f"{name} is empty", "fill it in")
    else:
        is_size = isinstance(value, list | str | dict)
        message = (
            f"{name} has a length of {len(value):,}, outside its limit" if is_size else f"{name} cannot be {shown}"
        )
        yield place.problem(message, f"make it {_BOUNDS[kind]} {wanted:,}")


def _retype(types: list[str], value: Any) -> str:
    if "string" in types:
        return "put it in quotes"
    if "boolean" in types:
        return "write true or false, in lower case and without quotes"
    if "integer" in types or "number" in types:
        return "write plain digits, with no quotes, commas or leading zero"
    return "write it as [a, b], or one `- item` per line" if "array" in types else "write it as `key: value` lines"
