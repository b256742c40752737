"""Reads the `tools` key, and checks the JSON Schema of each tool's parameters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from resbench.expressions import EvaluationError, Template
from resbench.expressions.guards import compile_pattern
from resbench.problems import Problems, closest, suggest
from resbench.protocol.presentation import Tool
from resbench.protocol.state import StateLoader
from resbench.source.files import Files
from resbench.source.nodes import optional_template
from resbench.source.strict_yaml import Node
from resbench.text import Json

_NO_PARAMETERS = {"type": "object", "properties": {}}
_ANY_PARAMETERS = {"type": "object"}  # stands in for a broken schema, so that the later checks can run
_NAMED_SCHEMAS = ("properties", "$defs", "definitions", "patternProperties", "dependentSchemas")
_SCHEMAS = ("items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames")
_SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_OTHER_KEYWORDS = (
    *("title", "description", "default", "examples", "required", "$defs", "definitions", "then", "else"),
    *("minContains", "maxContains", "deprecated", "readOnly", "writeOnly"),
)


def load_tools(root: Node, files: Files, state: StateLoader, problems: Problems) -> dict[str, Tool]:
    """Every declared tool, by name."""
    tools = {}
    for name, node in root.entries("tools").items():
        tools[name] = Tool(
            name=name,
            description=optional_template(node, "description", files, problems) or Template("", node.place),
            parameters=_parameters(node.get("parameters"), problems),
            returns=optional_template(node, "returns", files, problems),
            assignments=state.assignments(node),
            ends=node.value_of("ends", False),
            place=node.place,
        )
    return tools


def _parameters(node: Node | None, problems: Problems) -> Json:
    if node is None:
        return _NO_PARAMETERS
    found = Problems()
    _check_parameters(node, found)
    problems.extend(found)
    return _ANY_PARAMETERS if found.first() else dict(node.value)


def _check_parameters(node: Node, problems: Problems) -> None:
    from jsonschema import Draft202012Validator

    errors = list(Draft202012Validator(Draft202012Validator.META_SCHEMA).iter_errors(node.value))
    for error in errors:
        problems.add(node.at(error.absolute_path).place, f"this is not a JSON Schema ({error.message})", "correct it")
    if node.value_of("type") != "object":
        fix = "write {type: object, properties: {NAME: {type: string}}}"
        problems.add(node.place, "a tool's parameters must be of type object", fix)
    elif not errors:
        known = [*Draft202012Validator.VALIDATORS, *_OTHER_KEYWORDS]
        for schema in _subschemas(node):
            _check_keywords(schema, known, node.value, problems)


def _subschemas(node: Node) -> Iterator[Node]:
    if not isinstance(node.value, dict):
        return
    yield node
    for key, child in node.children.items():
        if key in _SCHEMAS:
            yield from _subschemas(child)
        elif key in _NAMED_SCHEMAS or key in _SCHEMA_LISTS:
            for inner in child:
                yield from _subschemas(inner)


def _check_keywords(schema: Node, known: list[str], whole: Any, problems: Problems) -> None:
    """Adds a problem for each typo. JSON Schema passes over what it does not know, and so lets every argument by."""
    for key, child in schema.children.items():
        if key not in known and (meant := closest(key, known)) and not key.startswith(("$", "x-")):
            problems.add(child.place, f"JSON Schema has no keyword '{key}'", f"did you mean '{meant}'?")
    properties = schema.value_of("properties")
    for item in schema.entries("required").values():
        if properties and item.value not in properties:
            problems.add(item.place, f"there is no parameter '{item.value}'", suggest(item.value, properties))
    if (reference := schema.get("$ref")) and local_target(whole, reference.value) is None:
        problems.add(reference.place, "this reference leads outside the tool's parameters", "write the schema out")
    if pattern := schema.get("pattern"):
        try:
            compile_pattern(pattern.value)
        except EvaluationError as error:
            problems.add(pattern.place, error.message, error.fix)


def local_target(whole: Any, reference: str) -> Any:
    """The part of a schema that a reference such as #/$defs/item names, or None."""
    start, *keys = reference.split("/")
    target = whole if start == "#" else None
    for key in keys:
        target = target.get(key) if isinstance(target, dict) else None
    return target
