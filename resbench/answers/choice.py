"""`choice`: one of a list of options."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Self

from resbench.answers.base import AnswerSpace, AnswerType, Evaluate, Parsed, Wording, one_of, one_value
from resbench.answers.matching import equal_number, normalise, option_in_prose, whole_option
from resbench.expressions import EvaluationError, Expression, Shape
from resbench.expressions.values import show
from resbench.problems import Problems, suggest
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json, as_text, listing


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice(AnswerType):
    """A reply that names one option, or its label."""

    kind = "choice"
    is_open = False
    is_short = True
    reads_prose = True

    choice: Expression | tuple[Any, ...]
    anywhere: bool = False

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        choice: Expression | tuple[Any, ...] = ()
        with problems.gathering():
            choice = _load_options(node["choice"])
        return cls(
            choice=choice,
            labels=tuple(map(str, node.value_of("labels", ()))),
            anywhere=node.value_of("anywhere", False),
            ignore_case=node.value_of("ignore_case", True),
            logprobs=node.value_of("logprobs", False),
        )

    @property
    def computed_options(self) -> Expression | None:
        return self.choice if isinstance(self.choice, Expression) else None

    @property
    def has_options(self) -> bool:
        return True

    def expressions(self) -> list[Expression]:
        return [self.choice] if isinstance(self.choice, Expression) else []

    def space(self, evaluate: Evaluate) -> AnswerSpace:
        options = evaluate(self.choice) if isinstance(self.choice, Expression) else self.choice
        if not isinstance(options, list | tuple) or not options:
            fix = 'give a list, as choice: "[scenario.a, scenario.b]"'
            raise EvaluationError(f"the options are {show(options)}", fix)
        if any(not isinstance(option, str | int | float) or not as_text(option).strip() for option in options):
            message = f"an option is empty or is not one value in {show(options)}"
            raise EvaluationError(message, "fill it in, or filter it out")
        if self.labels and len(self.labels) < len(options):
            raise EvaluationError(f"there are {len(options)} options but {len(self.labels)} labels", "add labels")
        space = AnswerSpace(options=tuple(options))
        ignore_case = self.ignore_case and not self.labels
        for written in {tuple(map(as_text, options)), self.spellings(space)}:
            if len({normalise(option, ignore_case) for option in written}) < len(options):
                raise EvaluationError(f"two of the options {list(written)} read the same", "make them differ")
        return space

    def parse(self, text: str, space: AnswerSpace) -> Parsed | None:
        written = self.spellings(space)
        index = written.index(text) if text in written else whole_option(written, self.ignore_case, text)
        if index is None and not self.labels:
            index = equal_number(space.options, text)
        in_prose = index is None
        if in_prose and self.anywhere:
            index = option_in_prose(written, self.ignore_case, text)
        if index is None:
            return None
        label = written[index] if self.labels else None
        return Parsed(space.options[index], label, in_prose)

    def checked_ideal(self, ideal: Any, space: AnswerSpace) -> Any:
        written = one_value(ideal)
        names = [as_text(option) for option in space.options]
        if written in names:
            return space.options[names.index(written)]
        # A cell of a table may have a stray space.
        tidied = [normalise(name, ignore_case=False) for name in names]
        if (tidy := normalise(written, ignore_case=False)) in tidied:
            return space.options[tidied.index(tidy)]
        if (index := equal_number(space.options, written)) is not None:
            return space.options[index]
        fix = "give the option itself, not its label" if written in self.labels else suggest(written, names)
        raise EvaluationError(f"the ideal {show(ideal)} is not one of the options", fix)

    def is_correct(self, answer: Any, ideal: Any) -> bool:
        return bool(answer == ideal) and isinstance(answer, bool) == isinstance(ideal, bool)

    def examples(self, space: AnswerSpace) -> list[Any]:
        return list(space.options)

    def write(self, answer: Any, space: AnswerSpace) -> str:
        for option, written in zip(space.options, self.spellings(space), strict=True):
            if self.is_correct(option, answer):
                return written
        return as_text(answer)

    def shape(self, spaces: Callable[[], Collection[AnswerSpace]]) -> Shape:
        return one_of(lambda: {option for space in spaces() for option in space.options})

    def describe(self) -> Wording:
        among = "the options"
        if self.labels:
            among = f"the labels {listing(self.labels, 100)}"
        elif isinstance(self.choice, tuple):
            among = listing(self.choice, 100)
        if self.anywhere:
            any_case = " and in any letter case" if self.ignore_case else ""
            return [("plain", f"exactly one of {among} stands in it, whatever surrounds it{any_case}")]
        any_case = ", in any letter case" if self.ignore_case else ""
        return [("plain", f"it is one of {among}{any_case}, with nothing else but punctuation")]

    def canonical(self) -> Json:
        form: Json = {"kind": self.kind}
        if not self.ignore_case:
            form["ignore_case"] = False
        stated = {"labels": list(self.labels), "anywhere": self.anywhere, "logprobs": self.logprobs}
        return form | {key: value for key, value in stated.items() if value}


def _load_options(node: Node) -> Expression | tuple[Any, ...]:
    if node.spelling:
        return expression(node)
    for option in node:
        if re.match(r"(scenario|condition)[.\[]\w|\{\{", option.spelling):
            fix = 'to compute the options, quote the whole list: choice: "[scenario.a, scenario.b]"'
            raise option.place.refuse(f"the option '{option.spelling}' would be taken as that very text", fix)
    return tuple(node.value)
