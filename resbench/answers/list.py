"""`list`: several answers of one kind, in order."""

from __future__ import annotations

import json
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from resbench.answers.base import AnswerSpace, AnswerType, Evaluate, Parsed, Spaces, Wording
from resbench.answers.list_items import items_in_prose, possible_splits, prose_after_list
from resbench.answers.matching import read_number
from resbench.answers.registry import load_part
from resbench.answers.structured import MIXTURES, Items, mixtures, takes_back, unfenced
from resbench.expressions import EvaluationError, Expression, Shape
from resbench.expressions.values import show
from resbench.methods import MethodChange
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json

_MAX_LENGTH = 1_000
_USUAL_LENGTH = 3  # of a made-up list whose length is free
_LAST_TWO_ITEMS = re.compile(r"\b(\w{1,40}), (?:and )?(\w{1,40})[.*\]]{0,3}$", re.MULTILINE)


@dataclass(frozen=True, eq=False, kw_only=True)
class ListOf(AnswerType):
    """A JSON array, one item a line, or items between commas."""

    kind = "list"
    reads_prose = True

    item: AnswerType
    length: int | Expression | None = None
    distinct: bool = False
    anywhere: bool = False

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        item = load_part(node["list"], problems, is_field=False)
        length = node.value_of("length")
        if isinstance(length, str):
            length = problems.attempt(lambda: expression(node["length"]), None)
        if ignore_case := node.get("ignore_case"):
            problems.add(ignore_case.place, "`ignore_case` belongs to the items of a list", "move it under `list`")
        return cls(
            item=item,
            length=length,
            distinct=node.value_of("distinct", False),
            anywhere=node.value_of("anywhere", False),
            labels=item.labels,
        )

    @property
    def has_options(self) -> bool:
        return self.item.has_options

    @property
    def changes(self) -> tuple[MethodChange, ...]:
        return self.item.changes

    def rule(self) -> Wording:
        length = self.length.source if isinstance(self.length, Expression) else self.length
        count = f"{length} " if length else ""
        different = "different " if self.distinct else ""
        verb = "holds" if self.anywhere else "is"
        return [("plain", f"it {verb} a list of {count}{different}items; an item is valid when "), *self.item.rule()]

    def settings(self) -> Json:
        length = "computed" if isinstance(self.length, Expression) else self.length
        stated = {"length": length, "distinct": self.distinct, "anywhere": self.anywhere}
        return {"item": self.item.canonical()} | {key: value for key, value in stated.items() if value}

    def shape(self, spaces: Spaces) -> Shape:
        item = self.item.shape(lambda: [space.parts[0] for space in spaces() if space.parts])
        return Shape(items=item, values=lambda: (Items(),), open_ended=True)

    @property
    def computed_options(self) -> Expression | None:
        return self.item.computed_options

    def expressions(self) -> list[Expression]:
        own = [self.length] if isinstance(self.length, Expression) else []
        return [*self.item.expressions(), *own]

    def space(self, evaluate: Evaluate) -> AnswerSpace:
        item = self.item.space(evaluate)
        length = _checked_length(evaluate(self.length)) if isinstance(self.length, Expression) else self.length
        if self.distinct and length and not self.item.is_open and len(self.item.examples(item)) < length:
            message = f"{length} items cannot all differ, as an item has fewer possible answers"
            raise EvaluationError(message, "shorten the list, or remove `distinct`")
        return AnswerSpace(options=item.options, length=length, parts=(item,))

    def hashed_space(self, space: AnswerSpace) -> tuple[Any, ...]:
        return (space.length, *self.item.hashed_space(space.parts[0]))

    def part(self, key: Any, space: AnswerSpace) -> tuple[AnswerType, AnswerSpace] | None:
        return self.item, space.parts[0]

    def json_schema(self, space: AnswerSpace) -> Json:
        schema: Json = {"type": "array", "items": self.item.json_schema(space.parts[0])}
        if space.length:
            schema["description"] = f"Exactly {space.length} items."
        return schema

    def parse(self, text: str, space: AnswerSpace) -> Parsed | None:
        for items in possible_splits(unfenced(text), space.length):
            if parsed := self._read(items, space):
                return parsed
        if not self.anywhere:
            return None
        parsed = self._read(items_in_prose(text), space)
        if parsed is None or self._answers_again(prose_after_list(text), space):
            return None
        return parsed._replace(in_prose=True)

    def _answers_again(self, prose: str, space: AnswerSpace) -> bool:
        """Whether the prose after a list corrects it, or ends a line with a second one, as in "I choose B, A"."""
        if takes_back(prose):
            return True
        pairs = _LAST_TWO_ITEMS.findall(prose) if self.item.is_short else []
        return any(all(self.item.parse(item, space.parts[0]) for item in pair) for pair in pairs)

    def _read(self, items: list[str], space: AnswerSpace) -> Parsed | None:
        if not 0 < len(items) <= _MAX_LENGTH or space.length not in (None, len(items)):
            return None
        parts = []
        for item in items:
            part = self.item.parse(item, space.parts[0])
            if part is None:
                return None
            parts.append(part)
        answers = Items(part.answer for part in parts)
        if self.distinct and self._has_repeats(answers):
            return None
        labels = Items(part.label for part in parts) if self.labels else None
        return Parsed(answers, labels, any(part.in_prose for part in parts))

    def _has_repeats(self, answers: Items) -> bool:
        if self.item.ignore_case and self.item.is_open:
            return len({str(answer).casefold() for answer in answers}) < len(answers)
        return len(set(answers)) < len(answers)

    def checked_ideal(self, ideal: Any, space: AnswerSpace) -> Any:
        if isinstance(ideal, str):  # a table's values are text
            ideal = next(iter(possible_splits(ideal.strip(), space.length)), None)
        if not isinstance(ideal, list) or not ideal:
            raise EvaluationError(f"the ideal is {show(ideal)}", "give a list, with an ideal for each item")
        if space.length not in (None, len(ideal)):
            raise EvaluationError(f"the ideal has {len(ideal)} items, not {space.length}", "correct one of them")
        items = Items(self.item.checked_ideal(item, space.parts[0]) for item in ideal)
        if self.distinct and self._has_repeats(items):
            raise EvaluationError(f"the ideal {show(ideal)} repeats an item", "correct it, or remove `distinct`")
        return items

    def can_give(self, ideal: Any, space: AnswerSpace) -> bool:
        return all(self.item.can_give(item, space.parts[0]) for item in ideal)

    def is_correct(self, answer: Any, ideal: Any) -> bool:
        return len(answer) == len(ideal) and all(map(self.item.is_correct, answer, ideal))

    def examples(self, space: AnswerSpace) -> list[Any]:
        length = self._made_up_length(space)
        if self.distinct:
            values = self.item.several(space.parts[0], length)
            return list(dict.fromkeys([Items(values[:length]), Items(values[::-1][:length])]))
        return [Items([value] * length) for value in self.item.examples(space.parts[0])]

    def spread(self, space: AnswerSpace) -> Sequence[Any]:
        if self.distinct:
            chance = random.Random(0)
            return [self._draw(space, chance) for _ in range(MIXTURES)]
        values = self.item.spread(space.parts[0])
        return list(map(Items, mixtures([values] * self._made_up_length(space))))

    def sample(self, space: AnswerSpace, examples: Sequence[Any], chance: random.Random) -> Any:
        return self._draw(space, chance)

    def _draw(self, space: AnswerSpace, chance: random.Random) -> Items:
        (item,) = space.parts
        length = self._made_up_length(space)
        if self.distinct:
            values = self.item.several(item, length)
            return Items(chance.sample(values, min(length, len(values))))
        examples = self.item.examples(item)
        return Items(self.item.sample(item, examples, chance) for _ in range(length))

    def _made_up_length(self, space: AnswerSpace) -> int:
        return space.length or len(space.options) or _USUAL_LENGTH

    def write(self, answer: Any, space: AnswerSpace) -> str:
        items = [self.item.write(item, space.parts[0]) for item in answer]
        if all(item.isalnum() for item in items):
            return ", ".join(items)
        return json.dumps(items, ensure_ascii=False)


def _checked_length(value: Any) -> int:
    length: Any = read_number(value) if isinstance(value, str) else value  # a table's values are text
    if isinstance(length, bool) or length not in range(1, _MAX_LENGTH + 1):
        raise EvaluationError(f"the length is {show(value)}", f"give a whole number from 1 to {_MAX_LENGTH:,}")
    return int(length)
