"""What every kind of answer can do."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

from resbench.expressions import EvaluationError, Expression, Shape
from resbench.expressions.shapes import TEXT
from resbench.expressions.values import show
from resbench.methods import MethodChange
from resbench.problems import Problems
from resbench.source.strict_yaml import Node
from resbench.text import Json, as_text

Wording = list[tuple[Literal["plain", "code"], str]]
Evaluate = Callable[[Expression], Any]


class AnswerSpace(NamedTuple):
    """What an answer may be in one cell, once the expressions under `answer` have been worked out."""

    options: tuple[Any, ...] = ()
    bounds: tuple[float | None, float | None] = (None, None)


class Parsed(NamedTuple):
    """The answer in a valid reply."""

    answer: Any
    label: str | None = None
    in_prose: bool = False  # the reply held more than the answer


@dataclass(frozen=True, eq=False, kw_only=True)
class AnswerType(ABC):
    """A rule that says which replies are valid, and what their answer is."""

    kind: ClassVar[str]  # its key under `answer`
    is_open: ClassVar[bool] = True  # its valid answers cannot be listed
    is_short: ClassVar[bool] = False  # a reply takes a few tokens
    reads_prose: ClassVar[bool] = False  # it takes `anywhere`

    ignore_case: bool = False
    labels: tuple[str, ...] = ()
    logprobs: bool = False

    @classmethod
    @abstractmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        """Reads the mapping under `answer`."""

    @abstractmethod
    def parse(self, text: str, space: AnswerSpace) -> Parsed | None:
        """The answer in a reply, which is stripped and has no reasoning in it. None if the reply is invalid."""

    @abstractmethod
    def examples(self, space: AnswerSpace) -> list[Any]:
        """Every valid answer or, for an open kind, a few that span them."""

    @abstractmethod
    def describe(self) -> Wording:
        """Completes the sentence 'a reply is valid when'."""

    def canonical(self) -> Json:
        """The form that is hashed. It holds a key only where the protocol departs from the default."""
        form: Json = {"kind": self.kind}
        if self.ignore_case:
            form["ignore_case"] = True
        return form

    @property
    def changes(self) -> tuple[MethodChange, ...]:
        """How this reads replies differently from earlier versions."""
        return ()

    @property
    def computed_options(self) -> Expression | None:
        """The expression that gives the options, if one does."""
        return None

    @property
    def has_options(self) -> bool:
        """Whether a prompt can show `options`."""
        return False

    def expressions(self) -> list[Expression]:
        """Those that `space` evaluates."""
        return []

    def space(self, evaluate: Evaluate) -> AnswerSpace:
        """What the answer may be in one cell. Raises EvaluationError if that is nothing sensible."""
        return AnswerSpace()

    def hashed_space(self, space: AnswerSpace) -> tuple[Any, ...]:
        """What is hashed with each cell besides the options: values that `canonical` cannot hold."""
        return ()

    def checked_ideal(self, ideal: Any, space: AnswerSpace) -> Any:
        """The ideal as `parse` would give it. Raises EvaluationError if no reply could be correct."""
        return one_value(ideal).strip()

    def is_correct(self, answer: Any, ideal: Any) -> bool:
        """Whether a parsed answer is the checked ideal."""
        return bool(answer == ideal or (self.ignore_case and answer.casefold() == ideal.casefold()))

    def spellings(self, space: AnswerSpace) -> tuple[str, ...]:
        """What a model would write for each option."""
        return self.labels[: len(space.options)] or tuple(map(as_text, space.options))

    def write(self, answer: Any, space: AnswerSpace) -> str:
        """A reply that gives this answer."""
        return as_text(answer)

    def spread(self, space: AnswerSpace) -> Sequence[Any]:
        """Answers that are about equally likely from a model that answers at random."""
        return self.examples(space)

    def sample(self, space: AnswerSpace, examples: Sequence[Any], chance: random.Random) -> Any:
        """A random valid answer. `examples` are this kind's own, and the ideal."""
        return chance.choice(examples)

    def shape(self, spaces: Callable[[], Collection[AnswerSpace]]) -> Shape:
        """What `validate` knows of `.answer`, given every space that the turn has."""
        return TEXT

    def __getattr__(self, name: str) -> Any:  # moving
        old = {"text": "", "choice": (), "minimum": None, "maximum": None, "anywhere": False}
        if name == "bound_expressions":
            return self.expressions if self.kind == "number" else list
        if name in old:
            return old[name]
        raise AttributeError(name)


def one_value(ideal: Any) -> str:
    """The text of an ideal that is one value."""
    if ideal is None or isinstance(ideal, list | dict) or not as_text(ideal).strip():
        shown = "null" if ideal is None else show(ideal)
        fix = "give every cell of this turn one ideal, or drop `ideal` and compare `.answer` in a metric"
        raise EvaluationError(f"the ideal is {shown}", fix)
    return as_text(ideal)


def one_of(values: Callable[[], Collection[Any]]) -> Shape:
    """The shape of an answer from a known list. It is null after an invalid reply."""
    return Shape(values=values, has_gaps=lambda: True)
