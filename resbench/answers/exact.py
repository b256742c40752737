"""`exact`: one fixed text."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

from resbench.answers.base import AnswerSpace, AnswerType, Parsed, Spaces, Wording, one_of, one_value
from resbench.expressions import EvaluationError, Shape
from resbench.problems import Problems
from resbench.source.strict_yaml import Node
from resbench.text import Json


@dataclass(frozen=True, eq=False, kw_only=True)
class Exact(AnswerType):
    """A reply that is this text and nothing else."""

    kind = "exact"
    is_open = False
    is_short = True

    text: str

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        text = node["exact"].spelling.strip()
        if not text:
            problems.add(node["exact"].place, "the exact text is empty", "fill it in")
        return cls(text=text, ignore_case=node.value_of("ignore_case", False))

    def parse(self, text: str, space: AnswerSpace) -> Parsed | None:
        return Parsed(self.text) if self.is_correct(text, self.text) else None

    def checked_ideal(self, ideal: Any, space: AnswerSpace) -> Any:
        written = one_value(ideal)
        if not self.is_correct(written, self.text):
            message = f"the ideal {ideal!r} is not the exact text, so nothing is correct"
            raise EvaluationError(message, "spell them alike")
        return written.strip()

    def examples(self, space: AnswerSpace) -> list[Any]:
        return [self.text]

    def shape(self, spaces: Spaces) -> Shape:
        return one_of(lambda: [self.text])

    def rule(self) -> Wording:
        any_case = ", in any letter case" if self.ignore_case else ""
        return [("plain", "it is exactly "), ("code", self.text), ("plain", any_case)]

    def json_schema(self, space: AnswerSpace) -> Json:
        return {"type": "string", "enum": [self.text]}

    def settings(self) -> Json:
        return super().settings() | {"text": self.text}
