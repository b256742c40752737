"""`choice`: one of a list of options."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from resbench.answers import changes
from resbench.answers.base import AnswerSpace, AnswerType, Evaluate, Parsed, Spaces, Wording, one_of, one_value
from resbench.answers.matching import equal_number, leading_marks, normalise, whole_option
from resbench.answers.prose import Found, find_option
from resbench.expressions import EvaluationError, Expression, Shape
from resbench.expressions.values import show
from resbench.methods import MethodChange
from resbench.problems import Problems, suggest
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json, as_text, listing

_SCALARS = (str, int, float)


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice(AnswerType):
    """A reply that names one option, or its label."""

    kind = "choice"
    is_open = False
    is_short = True
    has_options = True
    reads_prose = True

    choice: Expression | tuple[Any, ...]
    anywhere: bool = False

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        choice: Expression | tuple[Any, ...] = ()
        with problems.gathering():
            choice = _load_options(node["choice"])
        scores_only = node.value_of("logprobs") == "only"
        for key in ("anywhere", "truncated"):
            if scores_only and node.get(key):
                problems.add(node[key].place, "with `logprobs: only` there is no reply to read", f"remove `{key}`")
        return cls(
            choice=choice,
            labels=tuple(map(str, node.value_of("labels", ()))),
            anywhere=node.value_of("anywhere", False),
            ignore_case=node.value_of("ignore_case", not scores_only),  # a minimal pair may differ only in case
            logprobs=bool(node.value_of("logprobs")),
            scores_only=scores_only,
        )

    @property
    def computed_options(self) -> Expression | None:
        return self.choice if isinstance(self.choice, Expression) else None

    @property
    def searches(self) -> bool:
        return self.anywhere

    def expressions(self) -> list[Expression]:
        return [self.choice] if isinstance(self.choice, Expression) else []

    def space(self, evaluate: Evaluate) -> AnswerSpace:
        options = evaluate(self.choice) if isinstance(self.choice, Expression) else self.choice
        if not isinstance(options, list | tuple) or not options:
            fix = 'give a list, as choice: "[scenario.a, scenario.b]"'
            raise EvaluationError(f"the options are {show(options)}", fix)
        texts = [as_text(option) if isinstance(option, _SCALARS) else "" for option in options]
        if not all(map(str.strip, texts)):
            message = f"an option is empty or is not one value in {show(options)}"
            raise EvaluationError(message, "fill it in, or filter it out")
        if self.labels:
            if len(self.labels) < len(options):
                raise EvaluationError(f"there are {len(options)} options but {len(self.labels)} labels", "add labels")
            _check_distinct(self.labels[: len(options)], ignore_case=False)
        _check_distinct(texts, ignore_case=self.ignore_case and not self.labels)
        return AnswerSpace(tuple(options))

    def parse(self, text: str, space: AnswerSpace) -> Parsed | None:
        written = self.spellings(space)
        index = self._whole(text, written, space)
        in_prose = index is None
        if in_prose and self.anywhere and (found := self._in_prose(text, space)):
            index = int(found.value)
        if index is None:
            return None
        label = written[index] if self.labels else None
        return Parsed(space.options[index], label, in_prose)

    def _whole(self, text: str, written: tuple[str, ...], space: AnswerSpace) -> int | None:
        """The index of the option that the whole reply is."""
        if text in written:
            return written.index(text)
        index = whole_option(written, self.ignore_case, text)
        if index is None and not self.labels:
            return equal_number(space.options, text)
        return index

    def _in_prose(self, text: str, space: AnswerSpace) -> Found | None:
        texts = tuple(map(as_text, space.options)) if self.labels else ()
        if texts and (index := whole_option(texts, True, text)) is not None:
            return Found(index, leading_marks(text))
        return find_option(text, self.spellings(space), texts, self.ignore_case)

    def locate(self, text: str, space: AnswerSpace, is_cut: bool) -> int | None:
        """Where the option starts, even in an invalid reply. With labels, None if it is named by its text."""
        written = self.spellings(space)
        index = self._whole(text, written, space)
        if index is not None:
            start = text.lower().find(written[index].lower())
            return start if start >= 0 else leading_marks(text)
        start = leading_marks(text)
        begun = text[start:].lower()
        if is_cut and begun and any(option.lower().startswith(begun) for option in written):
            return start
        found = self._in_prose(text, space)
        if found is None:
            return None
        label = re.compile(rf"{re.escape(written[int(found.value)])}(?![a-z0-9])", re.IGNORECASE)
        return None if self.labels and not label.match(text, found.start) else found.start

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

    def shape(self, spaces: Spaces) -> Shape:
        return one_of(lambda: {option for space in spaces() for option in space.options})

    def json_schema(self, space: AnswerSpace) -> Json:
        for python_type, name in ((int, "integer"), (bool, "boolean")):
            if not self.labels and all(type(option) is python_type for option in space.options):
                return {"type": name, "enum": list(space.options)}
        return {"type": "string", "enum": list(self.spellings(space))}

    @property
    def changes(self) -> tuple[MethodChange, ...]:
        found = [changes.REASONING, changes.SPELLINGS]
        if self.anywhere:
            found.append(changes.PROSE)
        if self.logprobs:
            found.append(changes.LOGPROBS)
        return tuple(found)

    def rule(self) -> Wording:
        among = "the options"
        if self.labels:
            among = f"the labels {listing(self.labels, 100)}"
        elif isinstance(self.choice, tuple):
            among = listing(self.choice, 100)
        if self.scores_only:
            return [("plain", f"one of {among} is likelier than every other. Nothing is generated")]
        any_case = ", in any letter case" if self.ignore_case else ""
        if self.anywhere:
            return [("plain", f"it gives one of {among} as its answer{any_case}, alone or within prose")]
        return [("plain", f"it is one of {among}{any_case}, with nothing else but punctuation")]

    def settings(self) -> Json:
        form: Json = {} if self.ignore_case else {"ignore_case": False}
        logprobs = "only" if self.scores_only else self.logprobs
        stated = {"labels": list(self.labels), "anywhere": self.anywhere, "logprobs": logprobs}
        return form | {key: value for key, value in stated.items() if value}


def _check_distinct(options: Sequence[str], ignore_case: bool) -> None:
    if len({normalise(option, ignore_case) for option in options}) < len(options):
        raise EvaluationError(f"two of the options {list(options)} read the same", "make them differ")


def _load_options(node: Node) -> Expression | tuple[Any, ...]:
    if node.spelling:
        return expression(node)
    for option in node:
        if re.match(r"(scenario|condition)[.\[]\w|\{\{", option.spelling):
            fix = 'to compute the options, quote the whole list: choice: "[scenario.a, scenario.b]"'
            raise option.place.refuse(f"the option '{option.spelling}' would be taken as that very text", fix)
    return tuple(node.value)
