"""What every kind of answer can do."""

from __future__ import annotations

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

from resbench.answers import changes
from resbench.answers.reasoning import split_reasoning
from resbench.expressions import EvaluationError, Expression, Shape
from resbench.expressions.shapes import OPEN_ANSWER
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
    length: int | None = None  # of a list
    parts: tuple[AnswerSpace, ...] = ()  # of a list's item, or of each field


Spaces = Callable[[], Collection[AnswerSpace]]  # gives every space that a turn has


class Parsed(NamedTuple):
    """The answer in a valid reply."""

    answer: Any
    label: Any = None
    in_prose: bool = False  # the reply held more than the answer


@dataclass(frozen=True, eq=False, kw_only=True)
class AnswerType(ABC):
    """A rule that says which replies are valid, and what their answer is.

    A kind needs `kind` and the four abstract methods. The other defaults suit an answer that is a piece of text.
    """

    kind: ClassVar[str]  # its key under `answer`
    reads_prose: ClassVar[bool] = False  # it takes `anywhere`
    wraps_another: ClassVar[bool] = False  # a second kind may stand beside its key, and reads what it finds

    ignore_case: bool = False
    labels: tuple[str, ...] = ()
    logprobs: bool = False
    scores_only: bool = False  # nothing is generated: the answer is the likeliest option
    parses_truncated: bool = False
    enforces: bool = False  # the provider is sent a response schema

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
    def rule(self) -> Wording:
        """Completes the sentence 'a reply is valid when'."""

    # What it is

    @property
    def is_open(self) -> bool:
        """Whether its valid answers are too many to list."""
        return True

    @property
    def is_short(self) -> bool:
        """Whether a reply takes only a few tokens."""
        return False

    @property
    def has_options(self) -> bool:
        """Whether a prompt can show `options`."""
        return False

    @property
    def picks_an_option(self) -> bool:
        """Whether a valid answer is one of the space's options."""
        return self.has_options and not self.is_open

    @property
    def searches(self) -> bool:
        """Whether its option may stand anywhere in a reply."""
        return False

    @property
    def reads_truncated(self) -> bool:
        """Whether a reply that was cut off can be of use, so that the output limit is not at fault."""
        return self.logprobs or self.parses_truncated

    @property
    def changes(self) -> tuple[MethodChange, ...]:
        """How this reads replies differently from earlier versions."""
        return (changes.REASONING,)

    def describe(self) -> Wording:
        """Its rule, and what becomes of a reply that is cut off."""
        if self.parses_truncated:
            return [*self.rule(), ("plain", ". A reply that is cut off is read as far as it goes")]
        return self.rule()

    def settings(self) -> Json:
        """What the protocol states besides the kind, without defaults. `space` is hashed with each cell instead."""
        return {"ignore_case": True} if self.ignore_case else {}

    def canonical(self) -> Json:
        """The form that is hashed."""
        form: Json = {"kind": self.kind, **self.settings()}
        if self.parses_truncated:
            form["truncated"] = "parse"
        return form

    def shape(self, spaces: Spaces) -> Shape:
        """What `validate` knows of `.answer`."""
        return OPEN_ANSWER

    # In one cell

    @property
    def computed_options(self) -> Expression | None:
        """The expression that gives the options, if one does."""
        return None

    def expressions(self) -> list[Expression]:
        """The expressions that `space` evaluates."""
        return []

    def space(self, evaluate: Evaluate) -> AnswerSpace:
        """What the answer may be in one cell. Raises EvaluationError if that is nothing sensible."""
        return AnswerSpace()

    def hashed_space(self, space: AnswerSpace) -> tuple[Any, ...]:
        """What is hashed with each cell besides the options: values that `canonical` cannot hold."""
        return ()

    def part(self, key: Any, space: AnswerSpace) -> tuple[AnswerType, AnswerSpace] | None:
        """The rule and the space of `.answer[key]`, where the answer has parts."""
        return None

    def spellings(self, space: AnswerSpace) -> tuple[str, ...]:
        """What a model would write for each option."""
        return self.labels[: len(space.options)] or tuple(map(as_text, space.options))

    def json_schema(self, space: AnswerSpace) -> Json:
        """A valid answer as a JSON value, in the keywords that every provider takes."""
        return {"type": "string"}

    def response_schema(self, space: AnswerSpace) -> Json | None:
        """The JSON Schema that the provider is to hold the reply to, if any."""
        return self.json_schema(space) if self.enforces else None

    # Reading and scoring

    def locate(self, text: str, space: AnswerSpace, is_cut: bool) -> int | None:
        """Where in a reply its option starts, so that log-probabilities can be read there."""
        return None

    def is_whole(self, reply: str, space: AnswerSpace) -> bool:
        """Whether a reply is a listed answer and nothing more, and so cannot have been cut off."""
        if self.is_open:
            return False
        _, said = split_reasoning(reply)
        parsed = self.parse(said.strip(), space)
        return parsed is not None and not parsed.in_prose

    def checked_ideal(self, ideal: Any, space: AnswerSpace) -> Any:
        """The ideal as `parse` would give it. Raises EvaluationError if it is no answer of this kind."""
        return one_value(ideal).strip()

    def can_give(self, ideal: Any, space: AnswerSpace) -> bool:
        """Whether some reply would be read as a checked ideal."""
        return True

    def is_correct(self, answer: Any, ideal: Any) -> bool:
        """Whether a parsed answer is the checked ideal."""
        if self.ignore_case:
            return bool(answer.casefold() == ideal.casefold())
        return bool(answer == ideal)

    # Made-up replies, for simulated models and `power`

    def write(self, answer: Any, space: AnswerSpace) -> str:
        """A reply that gives this answer."""
        return as_text(answer)

    def spread(self, space: AnswerSpace) -> Sequence[Any]:
        """Answers that are about equally likely from a model that answers at random."""
        return self.examples(space)

    def several(self, space: AnswerSpace, count: int) -> Sequence[Any]:
        """At least `count` different valid answers, or as many as there are."""
        return self.spread(space)

    def sample(self, space: AnswerSpace, examples: Sequence[Any], chance: random.Random) -> Any:
        """A random valid answer. `examples` are this kind's own, and the ideal."""
        return chance.choice(examples)

    def made_up_logprobs(self, answer: Any, space: AnswerSpace, lead: float) -> Logprobs | None:
        """The log-probabilities of a reply in which this answer is `lead` ahead of each other option."""
        if not self.logprobs or answer not in space.options:
            return None
        weights = [1.0 if self.is_correct(option, answer) else math.exp(-lead) for option in space.options]
        total = sum(weights)
        scores = [math.log(_MADE_UP_MASS * weight / total) for weight in weights]
        return Logprobs(options=tuple(zip(self.spellings(space), scores, strict=True)))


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
