"""Makes up arguments for a tool, for simulated models and rehearsals."""

from __future__ import annotations

import math
import random
from typing import Any

from resbench.protocol.tools import local_target
from resbench.text import Json

_DEEPEST = 6  # a schema may refer to itself
_LONGEST = 100


def example_arguments(parameters: Json, chance: random.Random | None = None) -> Any:
    """Arguments of the schema's types, options and bounds: its first ones, or random ones.

    A rarer constraint, such as a pattern, may be missed. The tool then answers with an error, as it would to a model.
    """
    return _Example(parameters, chance).of(parameters, 0)


class _Example:
    def __init__(self, whole: Json, chance: random.Random | None) -> None:
        self._whole = whole
        self._chance = chance

    def of(self, schema: Any, depth: int) -> Any:
        if not isinstance(schema, dict) or depth > _DEEPEST:
            return "text"
        if "$ref" in schema:
            return self.of(local_target(self._whole, schema["$ref"]), depth + 1)
        if "const" in schema:
            return schema["const"]
        if listed := schema.get("enum") or schema.get("examples"):
            return self._pick(listed)
        if branches := schema.get("anyOf") or schema.get("oneOf"):
            return self.of(self._pick(branches), depth + 1)
        kind = schema.get("type", "string")
        return self._of_type(kind[0] if isinstance(kind, list) else kind, schema, depth + 1)

    def _of_type(self, kind: str, schema: Json, depth: int) -> Any:
        match kind:
            case "object":
                return {name: self.of(inner, depth) for name, inner in schema.get("properties", {}).items()}
            case "array":
                return [self.of(schema.get("items"), depth)] * min(schema.get("minItems", 1), _LONGEST)
            case "integer" | "number":
                return self._number(schema)
            case "boolean":
                return self._pick([True, False])
            case "null":
                return None
        return "text".ljust(min(schema.get("minLength", 0), _LONGEST), "t")[: schema.get("maxLength")]

    def _number(self, schema: Json) -> float:
        lowest = math.ceil(schema.get("minimum", schema.get("exclusiveMinimum", -1e9) + 1))
        highest = math.floor(schema.get("maximum", schema.get("exclusiveMaximum", 1e9) - 1))
        start = max(lowest, min(1, highest)) if lowest < -1e8 else lowest
        end = min(highest, start + _LONGEST)
        return self._chance.randint(start, end) if self._chance and start < end else start

    def _pick(self, options: list[Any]) -> Any:
        return self._chance.choice(options) if self._chance else options[0]
