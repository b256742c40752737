"""What every kind of answer can do."""

from __future__ import annotations

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

from resbench.answers.reasoning import split_reasoning
from resbench.expressions import EvaluationError, Expression, Shape
from resbench.expressions.shapes import TEXT
from resbench.expressions.values import show
from resbench.logprobs import Logprobs
from resbench.methods import MethodChange
from resbench.problems import Problems
from resbench.source.strict_yaml import Node
from resbench.text import Json, as_text

Wording = list[tuple[Literal["plain", "code"], str]]
Evaluate = Callable[[Expression], Any]

_MADE_UP_MASS = 0.9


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
    scores_only: bool = False  # nothing is generated: the answer is the likeliest option
    parses_truncated: bool = False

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
    def reads_truncated(self) -> bool:
        """Whether a reply that was cut off can be of use, so that the output limit is not at fault."""
        return self.logprobs or self.parses_truncated

    @property
    def picks_an_option(self) -> bool:
        """Whether a valid answer is one of the space's options."""
        return self.has_options and not self.is_open

    def response_schema(self, space: AnswerSpace) -> Json | None:
        """The JSON Schema that the provider is to hold the reply to, if any."""
        return None

    @property
    def enforces(self) -> bool:
        """Whether it has a response schema."""
        return False

    def is_whole(self, reply: str, space: AnswerSpace) -> bool:
        """Whether a reply is a listed answer and nothing more, and so cannot have been cut off."""
        if self.is_open:
            return False
        parsed = self.parse(split_reasoning(reply)[1].strip(), space)
        return parsed is not None and not parsed.in_prose

    def made_up_logprobs(self, answer: Any, space: AnswerSpace, lead: float) -> Logprobs | None:
        """Those of a synthetic reply, in which this answer is `lead` ahead of each other option."""
        if not self.logprobs or answer not in space.options:
            return None
        weights = [1.0 if self.is_correct(option, answer) else math.exp(-lead) for option in space.options]
        scores = [math.log(_MADE_UP_MASS * weight / sum(weights)) for weight in weights]
        return Logprobs(at_start=tuple(zip(self.spellings(space), scores, strict=True)))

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
