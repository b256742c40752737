"""`pattern`: what the first group of a regular expression captures, as text or as another kind."""

from __future__ import annotations

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from resbench.answers import changes
from resbench.answers.base import AnswerSpace, AnswerType, Evaluate, Parsed, Spaces, Wording, one_of
from resbench.answers.matching import read_number
from resbench.answers.pattern_example import can_capture, pattern_example
from resbench.answers.pattern_search import captured_span, captured_span_despite_bold
from resbench.answers.registry import load_kind
from resbench.answers.text import FreeText
from resbench.expressions import EvaluationError, Expression, Shape
from resbench.expressions.guards import compile_pattern
from resbench.methods import MethodChange
from resbench.problems import Problems
from resbench.source.strict_yaml import Node
from resbench.text import Json, as_text

# Replies on which a pattern with a repeat inside a repeat backtracks without end.
_HARD_REPLIES = tuple(unit * 60 + "\x00" for unit in ("a", "x", "A", "1", "ab", "a ", "word, "))
_LISTED_WORDS = re.compile(r"[^(]*(?<![\\\[])\(([\w ]+(?:\|[\w ]+)+)\)")  # as in `Verdict: (yes|no)`
_WRAPPINGS = ("{}", "({})", "[{}]", "{})", "{}.", "**{}**", '"{}"', " {}", "${}", "{}%", "+{}")


@dataclass(frozen=True, eq=False, kw_only=True)
class Pattern(AnswerType):
    """A reply in which a regular expression matches. `inner` reads what it captures."""

    kind = "pattern"
    wraps_another = True
    searches = True

    text: str
    inner: AnswerType
    takes_first: bool = False

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        _check_pattern(node["pattern"], problems)
        inner = load_kind(node, problems, inside=cls.kind)
        if inner.scores_only or inner.enforces:
            key = "logprobs: only" if inner.scores_only else "enforce"
            problems.add(node["pattern"].place, f"with `{key}` there is no prose to search", "remove the pattern")
        return cls(
            text=node["pattern"].spelling,
            inner=inner,
            takes_first=node.value_of("match") == "first",
            ignore_case=node.value_of("ignore_case", False),
            labels=inner.labels,
            logprobs=inner.logprobs,
        )

    @property
    def _is_bare(self) -> bool:
        """Whether the captured text is the answer as it stands."""
        return isinstance(self.inner, FreeText)

    @property
    def is_open(self) -> bool:
        return self.inner.is_open

    @property
    def has_options(self) -> bool:
        return self.inner.has_options

    @property
    def changes(self) -> tuple[MethodChange, ...]:
        return (*self.inner.changes, changes.PATTERN)

    def rule(self) -> Wording:
        any_case = ", in any letter case" if self.ignore_case else ""
        group = f"the first group of the {'first' if self.takes_first else 'last'} match"
        matches: Wording = [("plain", "it matches "), ("code", self.text)]
        if self._is_bare:
            return [*matches, ("plain", f"{any_case}; {group} is the answer")]
        return [*matches, ("plain", f"{any_case}; {group} is valid when "), *self.inner.rule()]

    def settings(self) -> Json:
        form = super().settings() | {"text": self.text}
        if self.takes_first:
            form["match"] = "first"
        if not self._is_bare:
            form["as"] = self.inner.canonical()
        return form

    def shape(self, spaces: Spaces) -> Shape:
        listed = _LISTED_WORDS.match(self.text)
        if self._is_bare and listed and not self.ignore_case:
            return one_of(lambda: listed[1].split("|"))
        return self.inner.shape(spaces)

    @property
    def computed_options(self) -> Expression | None:
        return self.inner.computed_options

    def expressions(self) -> list[Expression]:
        return self.inner.expressions()

    def space(self, evaluate: Evaluate) -> AnswerSpace:
        return self.inner.space(evaluate)

    def hashed_space(self, space: AnswerSpace) -> tuple[Any, ...]:
        return self.inner.hashed_space(space)

    def part(self, key: Any, space: AnswerSpace) -> tuple[AnswerType, AnswerSpace] | None:
        return self.inner.part(key, space)

    def parse(self, text: str, space: AnswerSpace) -> Parsed | None:
        """Raises if the pattern runs away: that is the protocol's fault, and must not pass as an invalid reply."""
        span = self._span(text)
        if span is None:
            return None
        if self._is_bare:
            return Parsed(text[span])
        return self.inner.parse(text[span].strip(), space)

    def _span(self, text: str) -> slice | None:
        """Where the answer stands. Beside a choice or a number, bold marks count only if the pattern has a star."""
        keeps_bold = not self.inner.is_short or "\\*" in self.text or "[*" in self.text
        search = captured_span if keeps_bold else captured_span_despite_bold
        return search(self.text, text, self.ignore_case, self.takes_first)

    def is_whole(self, reply: str, space: AnswerSpace) -> bool:
        return False  # a later match may have been cut off

    def locate(self, text: str, space: AnswerSpace, is_cut: bool) -> int | None:
        span = self._span(text)
        if span is None:
            return None
        captured = text[span]
        within = self.inner.locate(captured.strip(), space, is_cut and span.stop == len(text))
        if within is None:
            return None
        return int(span.stop) - len(captured.lstrip()) + within

    def checked_ideal(self, ideal: Any, space: AnswerSpace) -> Any:
        return self.inner.checked_ideal(ideal, space)

    def can_give(self, ideal: Any, space: AnswerSpace) -> bool:
        has_many_spellings = not self._is_bare and not self.inner.is_short
        return has_many_spellings or self._capturable(ideal, space) is not None

    def is_correct(self, answer: Any, ideal: Any) -> bool:
        if self.inner.is_correct(answer, ideal):
            return True
        number = _number_of(ideal) if self._is_bare else None
        return number is not None and number == read_number(answer)

    def examples(self, space: AnswerSpace) -> list[Any]:
        if self._is_bare:
            return list(dict.fromkeys(pattern_example(self.text, None, pick).group for pick in (0, -1)))
        return self._only_capturable(self.inner.examples(space), space)

    def spread(self, space: AnswerSpace) -> Sequence[Any]:
        return self.examples(space) if self._is_bare else self._only_capturable(self.inner.spread(space), space)

    def sample(self, space: AnswerSpace, examples: Sequence[Any], chance: random.Random) -> Any:
        answer = self.inner.sample(space, examples, chance)
        return answer if self._is_bare or self.can_give(answer, space) else chance.choice(self.spread(space))

    def _only_capturable(self, answers: Sequence[Any], space: AnswerSpace) -> list[Any]:
        return [answer for answer in answers if self.can_give(answer, space)] or list(answers)

    def write(self, answer: Any, space: AnswerSpace) -> str:
        captured = self._capturable(answer, space) or self.inner.write(answer, space)
        return pattern_example(self.text, captured, 0).text

    def _capturable(self, answer: Any, space: AnswerSpace) -> str | None:
        """A way to write an answer that the group can capture."""
        written = self.inner.write(answer, space)
        spellings = [written, written.lower(), written.upper(), written.capitalize()]
        if (number := _number_of(written)) is not None:
            spellings += [as_text(number), f"{number:,}", *(f"{number:.{places}f}" for places in range(7))]
            spellings += [f"{number:,.2f}"]
        for wrapping in _WRAPPINGS:
            for text in map(wrapping.format, spellings):
                if not can_capture(self.text, text, self.ignore_case):
                    continue
                parsed = self.inner.parse(text if self._is_bare else text.strip(), space)
                if parsed and self.is_correct(parsed.answer, answer):
                    return text
        return None


def _number_of(text: str) -> int | float | None:
    """The value of a text that is a number. One with a leading zero, such as 007, is a code."""
    return None if re.match("0[0-9]", text) else read_number(text)


def _check_pattern(node: Node, problems: Problems) -> None:
    try:
        if not compile_pattern(node.value).groups:
            raise EvaluationError("the pattern has no group to give the answer", "put the answer's part in ( )")
        for reply in _HARD_REPLIES:
            captured_span(node.value, reply, ignore_case=False, takes_first=True)
    except EvaluationError as error:
        problems.add(node.place, error.message, error.fix)
    if "\b" in node.value:
        problems.add(node.place, "in double quotes, YAML reads \\b as a backspace", "use single quotes")
