"""`pattern`: the first group of a regular expression."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from resbench.answers.base import AnswerSpace, AnswerType, Parsed, Wording, one_of
from resbench.answers.pattern_example import pattern_example
from resbench.expressions import EvaluationError, Shape
from resbench.expressions.guards import compile_pattern, search
from resbench.expressions.shapes import TEXT
from resbench.problems import Problems
from resbench.source.strict_yaml import Node
from resbench.text import Json, as_text

# Replies on which a pattern with a repeat inside a repeat backtracks without end.
_HARD_REPLIES = tuple(unit * 60 + "\x00" for unit in ("a", "x", "A", "1", "ab", "a ", "word, "))
_LISTED_WORDS = re.compile(r"[^(]*(?<![\\\[])\(([\w ]+(?:\|[\w ]+)+)\)")  # as in `Verdict: (yes|no)`


@dataclass(frozen=True, eq=False, kw_only=True)
class Pattern(AnswerType):
    """A reply in which a regular expression matches."""

    kind = "pattern"

    text: str

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        _check_pattern(node["pattern"], problems)
        return cls(text=node["pattern"].spelling, ignore_case=node.value_of("ignore_case", False))

    def parse(self, text: str, space: AnswerSpace) -> Parsed | None:
        """Raises if the pattern runs away: that is the protocol's fault, and must not pass as an invalid reply."""
        captured = _captured(self.text, text, self.ignore_case)
        return None if captured is None else Parsed(captured)

    def examples(self, space: AnswerSpace) -> list[Any]:
        groups = [pattern_example(self.text, None, pick).group for pick in (0, -1)]
        return list(dict.fromkeys(groups))

    def write(self, answer: Any, space: AnswerSpace) -> str:
        return pattern_example(self.text, as_text(answer), 0).text

    def shape(self, spaces: Callable[[], Collection[AnswerSpace]]) -> Shape:
        listed = _LISTED_WORDS.match(self.text)
        if not listed or self.ignore_case:
            return TEXT
        words = listed[1].split("|")
        return one_of(lambda: words)

    def describe(self) -> Wording:
        any_case = ", in any letter case" if self.ignore_case else ""
        return [("plain", "it matches "), ("code", self.text), ("plain", f"{any_case}; the first group is the answer")]

    def canonical(self) -> Json:
        return super().canonical() | {"text": self.text}


@lru_cache(maxsize=4096)
def _captured(pattern: str, text: str, ignore_case: bool) -> str | None:
    match = search(pattern, text, ignore_case)
    return match[1] if match else None


def _check_pattern(node: Node, problems: Problems) -> None:
    try:
        if not compile_pattern(node.value).groups:
            problems.add(node.place, "the pattern has no group to give the answer", "put the answer's part in ( )")
        for reply in _HARD_REPLIES:
            search(node.value, reply)
    except EvaluationError as error:
        problems.add(node.place, error.message, error.fix)
    if "\b" in node.value:
        problems.add(node.place, "in double quotes, YAML reads \\b as a backspace", "use single quotes")
