"""Values in the presentation that may be written as an expression, or as a plain YAML list or mapping."""

from __future__ import annotations

from collections import Counter

from resbench.expressions import Expression
from resbench.problems import Problems, suggest
from resbench.protocol.presentation import Assignment, Settings
from resbench.source.nodes import KEYWORDS, claim_name, expression
from resbench.source.strict_yaml import Node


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


def load_settings(node: Node | None, problems: Problems) -> Settings:
    """An expression for each setting. A mapping holds further settings, as `reasoning` holds `effort`."""
    settings: dict[tuple[str, ...], Expression] = {}
    for key, child in node.children.items() if node else ():
        if isinstance(child.value, dict):
            inner = load_settings(child, problems)
            settings |= {(key, *keys): value for keys, value in inner.items()}
        else:
            with problems.gathering():
                settings[key,] = value_expression(child)
    return settings


class StateLoader:
    """Reads `state`, and each `set` that assigns to its variables."""

    def __init__(self, state: Node | None, problems: Problems) -> None:
        self._problems = problems
        self._declared = list(state.children) if state else []
        self._assigned: Counter[str] = Counter()
        for name, child in state.children.items() if state else ():
            claim_name(name, child.place, (), KEYWORDS, problems)
        self.initial = self.assignments(state)

    def assignments(self, node: Node | None) -> tuple[Assignment, ...]:
        """Those of one mapping, in order."""
        found = []
        for variable, child in node.children.items() if node else ():
            if variable not in self._declared:
                fix = suggest(variable, self._declared) if self._declared else "declare it under `presentation.state`"
                self._problems.add(child.place, f"there is no state variable '{variable}'", fix)
                continue
            self._assigned[variable] += 1
            with self._problems.gathering():
                found.append(Assignment(variable, value_expression(child), self._assigned[variable]))
        return tuple(found)
