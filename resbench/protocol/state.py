"""The `state` key, and each `set` that assigns to its variables."""

from __future__ import annotations

from collections import Counter

from resbench.problems import Problems, suggest
from resbench.protocol.presentation import Assignment
from resbench.source.nodes import KEYWORDS, claim_name, value_expression
from resbench.source.strict_yaml import Node


class StateLoader:
    """Reads the assignments to state variables, and numbers them. `initial` has those of `state` itself."""

    def __init__(self, presentation: Node, problems: Problems) -> None:
        self._problems = problems
        self._declared = presentation.entries("state")
        self._assigned: Counter[str] = Counter()
        for name, node in self._declared.items():
            claim_name(name, node.place, (), KEYWORDS, problems)
        self.initial = self.assignments(presentation, "state")

    def assignments(self, parent: Node, key: str = "set") -> tuple[Assignment, ...]:
        """Those under an optional key, in order."""
        found = []
        for variable, node in parent.entries(key).items():
            if variable not in self._declared:
                fix = suggest(variable, self._declared) if self._declared else "declare it under `presentation.state`"
                self._problems.add(node.place, f"there is no state variable '{variable}'", fix)
                continue
            self._assigned[variable] += 1
            with self._problems.gathering():
                found.append(Assignment(variable, value_expression(node), self._assigned[variable]))
        return tuple(found)
