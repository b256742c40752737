"""The answer of a turn that names no kind: the reply itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from resbench.answers.base import AnswerSpace, AnswerType, Parsed, Wording
from resbench.problems import Problems
from resbench.source.strict_yaml import Node


@dataclass(frozen=True, eq=False, kw_only=True)
class FreeText(AnswerType):
    """Any reply that is not empty."""

    kind = "text"

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        return cls(ignore_case=node.value_of("ignore_case", False))

    def parse(self, text: str, space: AnswerSpace) -> Parsed | None:
        return Parsed(text) if text else None

    def examples(self, space: AnswerSpace) -> list[Any]:
        return ["A simulated reply."]

    def several(self, space: AnswerSpace, count: int) -> Sequence[Any]:
        return [f"(reply {number + 1})" for number in range(count)]

    def rule(self) -> Wording:
        return [("plain", "it is not empty")]
