"""`number`: one number, within bounds."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from resbench.answers import changes
from resbench.answers.base import AnswerSpace, AnswerType, Evaluate, Parsed, Spaces, Wording, one_value
from resbench.answers.matching import read_number
from resbench.answers.prose import find_number
from resbench.expressions import EvaluationError, Expression, Shape
from resbench.expressions.shapes import NUMBER
from resbench.expressions.values import show
from resbench.methods import MethodChange
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json

Bound = float | Expression | None
_STEPS = 20  # of a scale that is too long to list


@dataclass(frozen=True, eq=False, kw_only=True)
class Number(AnswerType):
    """A reply that is one number from `minimum` to `maximum`."""

    kind = "number"
    is_short = True
    reads_prose = True

    minimum: Bound = None
    maximum: Bound = None
    anywhere: bool = False

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        low = _load_bound(node["number"].get("min"), problems)
        high = _load_bound(node["number"].get("max"), problems)
        if isinstance(low, int | float) and isinstance(high, int | float) and low > high:
            problems.add(node["number"].place, "min is above max", "swap them")
        return cls(
            minimum=low,
            maximum=high,
            anywhere=node.value_of("anywhere", False),
            ignore_case=node.value_of("ignore_case", False),
        )

    def expressions(self) -> list[Expression]:
        return [bound for bound in (self.minimum, self.maximum) if isinstance(bound, Expression)]

    def space(self, evaluate: Evaluate) -> AnswerSpace:
        low = _worked_out(self.minimum, evaluate)
        high = _worked_out(self.maximum, evaluate)
        if low is not None and high is not None and low > high:
            raise EvaluationError("min is above max", "correct one of them")
        return AnswerSpace(bounds=(low, high))

    def hashed_space(self, space: AnswerSpace) -> tuple[Any, ...]:
        return space.bounds if self.expressions() else ()

    def parse(self, text: str, space: AnswerSpace) -> Parsed | None:
        number = read_number(text)
        in_prose = number is None
        if in_prose and self.anywhere and (found := find_number(text, space.bounds[1])):
            number = found.value
        if number is None or not _is_within(space, number):
            return None
        return Parsed(number, None, in_prose)

    def checked_ideal(self, ideal: Any, space: AnswerSpace) -> Any:
        one_value(ideal)
        number = read_number(ideal) if isinstance(ideal, str) else ideal
        if number is None or not _is_within(space, number):
            raise EvaluationError(f"the ideal {ideal!r} is not a number within the bounds", "correct one of them")
        return number

    def is_correct(self, answer: Any, ideal: Any) -> bool:
        return bool(answer == ideal)

    def examples(self, space: AnswerSpace) -> list[Any]:
        return list(dict.fromkeys(_ends(space)))

    def spread(self, space: AnswerSpace) -> Sequence[Any]:
        """Every whole number of a short scale, or else evenly spaced ones."""
        low, high = _ends(space)
        if 1 < high - low <= _STEPS:
            return range(math.ceil(low), math.floor(high) + 1)
        return _evenly_spaced(low, high, _STEPS)

    def several(self, space: AnswerSpace, count: int) -> Sequence[Any]:
        spread = list(dict.fromkeys(self.spread(space)))
        return spread if len(spread) >= count else _evenly_spaced(*_ends(space), count)

    def sample(self, space: AnswerSpace, examples: Sequence[Any], chance: random.Random) -> Any:
        low, high = _ends(space)
        if high - low > 1:
            return chance.randint(math.ceil(low), math.floor(high))
        number = round(chance.uniform(low, high), 2)
        return number if _is_within(space, number) else low

    def shape(self, spaces: Spaces) -> Shape:
        return NUMBER

    def rule(self) -> Wording:
        what = "number"
        for word, bound in (("from", self.minimum), ("up to", self.maximum)):
            if bound is not None:
                what += f" {word} {bound.source if isinstance(bound, Expression) else bound}"
        if self.anywhere:
            return [("plain", f"it gives a {what} as its answer, alone or within prose")]
        return [("plain", f"it is one {what}, with nothing else but punctuation")]

    @property
    def changes(self) -> tuple[MethodChange, ...]:
        in_prose = [changes.PROSE] if self.anywhere else []
        return (changes.REASONING, changes.SPELLINGS, *in_prose)

    def json_schema(self, space: AnswerSpace) -> Json:
        low, high = space.bounds
        limits = []
        if low is not None:
            limits.append(f"At least {low}.")
        if high is not None:
            limits.append(f"At most {high}.")
        return {"type": "number", "description": " ".join(limits)} if limits else {"type": "number"}

    def settings(self) -> Json:
        form = super().settings()
        for key, bound in (("min", self.minimum), ("max", self.maximum)):
            if bound is not None:
                form[key] = "computed" if isinstance(bound, Expression) else bound
        if self.anywhere:
            form["anywhere"] = True
        return form


def _load_bound(node: Node | None, problems: Problems) -> Bound:
    if node is None:
        return None
    bound: Bound = node.value
    if isinstance(node.value, str):
        bound = problems.attempt(lambda: expression(node), None)
    return bound


def _worked_out(bound: Bound, evaluate: Evaluate) -> float | None:
    if not isinstance(bound, Expression):
        return bound
    value = evaluate(bound)
    number = read_number(value) if isinstance(value, str) else value  # a table's values are text
    if isinstance(number, bool) or not isinstance(number, int | float):
        raise EvaluationError(f"the bound {show(value)} is not a number", "give every cell of this turn one")
    return number


def _is_within(space: AnswerSpace, number: float) -> bool:
    low, high = space.bounds
    return (low is None or number >= low) and (high is None or number <= high)


def _evenly_spaced(low: float, high: float, steps: int) -> list[float]:
    points = [round(low + (high - low) * step / steps, 6) for step in range(steps + 1)]
    return [min(high, max(low, point)) for point in points]


def _ends(space: AnswerSpace) -> tuple[float, float]:
    """The bounds, with a likely value in place of one that is open."""
    low, high = space.bounds
    if low is None:
        low = min(0, (high or 0) - 100)
    if high is None:
        high = low + (200 if low < 0 else 100)
    return low, high
