"""`fields`: several named answers, each of its own kind."""

from __future__ import annotations

import json
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

from resbench.answers.base import AnswerSpace, AnswerType, Evaluate, Parsed, Spaces, Wording
from resbench.answers.registry import load_part
from resbench.answers.structured import Record, json_at, mixtures, takes_back, text_of_json, unfenced
from resbench.expressions import EvaluationError, Expression, Shape
from resbench.expressions.values import show
from resbench.methods import MethodChange
from resbench.problems import Problems, suggest
from resbench.source.strict_yaml import Node
from resbench.text import Json, field_key

_OBJECT_START = re.compile(r"\{\s{0,99}[\"']")
_AS_AN_EXAMPLE = re.compile(r"\b(?:(?:for|an) example|e\.g\.)[^.\n]{0,40}\s*(?:```\w*\s*)?\Z", re.IGNORECASE)


class Field(NamedTuple):
    """One named part of a reply."""

    name: str
    answer: AnswerType
    required: bool


class _Entries(NamedTuple):
    """What a reply says for each name. A name is in the spelling of `field_key`."""

    texts: list[tuple[str, str]]
    in_prose: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Fields(AnswerType):
    """A JSON object, or a `name: value` line for each field."""

    kind = "fields"

    fields: tuple[Field, ...]

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        fields: dict[str, Field] = {}
        for name, child in node["fields"].children.items():
            if field_key(name) in fields:
                problems.add(child.place, f"two fields are named like '{name}'", "rename one")
            answer = load_part(child, problems, is_field=True)
            fields[field_key(name)] = Field(name, answer, child.value_of("required", True))
        if ignore_case := node.get("ignore_case"):
            problems.add(ignore_case.place, "`ignore_case` belongs to a single field", "move it under that field")
        return cls(fields=tuple(fields.values()), enforces=node.value_of("enforce", False))

    def _parts(self, space: AnswerSpace) -> Iterator[tuple[Field, AnswerSpace]]:
        return zip(self.fields, space.parts, strict=True)

    @property
    def changes(self) -> tuple[MethodChange, ...]:
        return tuple(change for field in self.fields for change in field.answer.changes)

    def rule(self) -> Wording:
        sent = ", which the provider is told to enforce" if self.enforces else ""
        wording: Wording = [("plain", f"it gives each of these fields once, as JSON or as lines{sent}")]
        for field in self.fields:
            verb = " is valid when " if field.required else " is optional, and is read when "
            wording += [("plain", "; "), ("code", field.name), ("plain", verb), *field.answer.rule()]
        return wording

    def settings(self) -> Json:
        fields = []  # in order, as that is the order in which an enforced reply is written
        for field in self.fields:
            optional = {} if field.required else {"required": False}
            fields.append({"name": field.name, **field.answer.canonical(), **optional})
        return {"fields": fields, "enforce": True} if self.enforces else {"fields": fields}

    def shape(self, spaces: Spaces) -> Shape:
        def spaces_of(index: int) -> list[AnswerSpace]:
            return [space.parts[index] for space in spaces() if space.parts]

        shapes = {field.name: field.answer.shape(partial(spaces_of, index)) for index, field in enumerate(self.fields)}
        return Shape(shapes, values=lambda: (Record(),), open_ended=True)

    def expressions(self) -> list[Expression]:
        return [each for field in self.fields for each in field.answer.expressions()]

    def space(self, evaluate: Evaluate) -> AnswerSpace:
        return AnswerSpace(parts=tuple(field.answer.space(evaluate) for field in self.fields))

    def hashed_space(self, space: AnswerSpace) -> tuple[Any, ...]:
        return tuple((part.options, *field.answer.hashed_space(part)) for field, part in self._parts(space))

    def part(self, key: Any, space: AnswerSpace) -> tuple[AnswerType, AnswerSpace] | None:
        for field, part in self._parts(space):
            if field.name == key:
                return field.answer, part
        return None

    def json_schema(self, space: AnswerSpace) -> Json:
        properties = {}
        for field, part in self._parts(space):
            schema = field.answer.json_schema(part)
            # A strict schema requires every property, so an optional one may be null instead.
            properties[field.name] = schema if field.required else {"anyOf": [schema, {"type": "null"}]}
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    def parse(self, text: str, space: AnswerSpace) -> Parsed | None:
        entries = self._entries(unfenced(text))
        if entries is None:
            return None
        texts = dict(entries.texts)
        if len(texts) < len(entries.texts):
            return None
        answer = Record()
        in_prose = entries.in_prose
        for field, part in self._parts(space):
            parsed = field.answer.parse(texts.get(field_key(field.name), ""), part)
            if parsed is None and field.required:
                return None
            answer[field.name] = parsed.answer if parsed else None
            in_prose |= bool(parsed and parsed.in_prose)
        if all(value is None for value in answer.values()):
            return None
        return Parsed(answer, in_prose=in_prose)

    def _entries(self, text: str) -> _Entries | None:
        """What a reply says in JSON or in lines. None if it answers twice, corrects itself or gives an example."""
        start = _OBJECT_START.search(text)
        if start is None:
            return self._entries_of_lines(text)
        first_line = self._line.search(text)
        if first_line and first_line.start() < start.start():
            is_quoted = text[start.start() - 1] != "\n"  # JSON on a line of its own is a second answer
            return self._entries_of_lines(text) if is_quoted else None
        found = json_at(text, start.start())
        if not found or _AS_AN_EXAMPLE.search(text, max(0, start.start() - 100), start.start()):
            return None
        mapping, end = found
        answers_again = _OBJECT_START.search(text, end) or self._line.search(text, end)
        if answers_again or takes_back(text[end:]):
            return None
        texts = [(field_key(name), text_of_json(value)) for name, value in mapping.items()]
        return _Entries(texts, in_prose=start.start() > 0 or end < len(text))

    def _entries_of_lines(self, text: str) -> _Entries | None:
        """What a reply says in lines. A value runs up to the next field, but that of a short kind is one line."""
        preamble, *pieces = self._line.split(text)
        is_short = {field_key(field.name): field.answer.is_short for field in self.fields}
        texts = []
        in_prose = bool(preamble.strip())
        for name, value in zip(map(field_key, pieces[::2]), pieces[1::2], strict=True):
            value = value.strip()
            if is_short.get(name):
                value, _, rest = value.partition("\n")
                if takes_back(rest) or (value.startswith("- ") and rest.startswith("- ")):  # or it lists several
                    return None
                in_prose |= bool(rest)
            texts.append((name, value.strip()))
        return _Entries(texts, in_prose)

    @cached_property
    def _line(self) -> re.Pattern[str]:
        """The start of a line that gives a field, or a heading that names one, with the marks that it may have."""
        names = "|".join(field_key(field.name).replace("_", "[ _]") for field in self.fields)
        marks = r"""[*_`"]{0,3}"""
        bullet = r"(?:(?:[-*•]|#{1,6}|[0-9]{1,2}[.)]) )?"
        name = rf"{marks}(?:(?:final|revised|updated|corrected) )??({names}){marks}"
        heading = rf"(?=#{{1,6}} {marks}(?:{names}){marks} ?$)"
        line = rf"^[ \t]{{0,9}}(?:{heading}|(?=[^\n:：]{{1,200}}[:：])){bullet}{name} ?(?:[:：](?:\*\*|__)?|$)"
        return re.compile(line, re.IGNORECASE | re.MULTILINE)

    def checked_ideal(self, ideal: Any, space: AnswerSpace) -> Any:
        names = [field.name for field in self.fields]
        if not isinstance(ideal, dict) or not ideal:
            fix = f"name the fields that must match, as in ideal: {{{names[0]}: scenario.truth}}"
            raise EvaluationError(f"the ideal is {show(ideal)}", fix)
        for name in ideal:
            if name not in names:
                raise EvaluationError(f"the ideal names '{name}', which is not a field", suggest(str(name), names))
        checked = Record()
        for field, part in self._parts(space):
            if field.name in ideal:
                checked[field.name] = field.answer.checked_ideal(ideal[field.name], part)
        return checked

    def can_give(self, ideal: Any, space: AnswerSpace) -> bool:
        parts = self._parts(space)
        return all(field.answer.can_give(ideal[field.name], part) for field, part in parts if field.name in ideal)

    def is_correct(self, answer: Any, ideal: Any) -> bool:
        for field in self.fields:
            given = answer.get(field.name)
            if field.name in ideal and (given is None or not field.answer.is_correct(given, ideal[field.name])):
                return False
        return True

    def examples(self, space: AnswerSpace) -> list[Any]:
        """Each field takes each of its own examples, while the others keep their first."""
        examples = {field.name: field.answer.examples(part) for field, part in self._parts(space)}
        first = {name: values[0] for name, values in examples.items()}
        records = [Record(first | {name: value}) for name, values in examples.items() for value in values]
        return list(dict.fromkeys(records))

    def spread(self, space: AnswerSpace) -> Sequence[Any]:
        names = [field.name for field in self.fields]
        rows = mixtures([field.answer.spread(part) for field, part in self._parts(space)])
        return [Record(zip(names, row, strict=True)) for row in rows]

    def sample(self, space: AnswerSpace, examples: Sequence[Any], chance: random.Random) -> Any:
        record = Record()
        for field, part in self._parts(space):
            own = dict.fromkeys(example[field.name] for example in examples if field.name in example)
            record[field.name] = field.answer.sample(part, list(own), chance)
        return record

    def write(self, answer: Any, space: AnswerSpace) -> str:
        """A field that the answer does not name, as an ideal may not, gets its first example."""
        written = {}
        for field, part in self._parts(space):
            value = answer[field.name] if field.name in answer else field.answer.examples(part)[0]
            written[field.name] = None if value is None else field.answer.write(value, part)
        return json.dumps(written, ensure_ascii=False)
