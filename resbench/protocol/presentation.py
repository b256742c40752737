"""What the participants are shown: turns, loops, state and tools."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct

from resbench.answers.base import AnswerType
from resbench.expressions import POSITION, Expression, Template
from resbench.expressions.canonical import canonical
from resbench.problems import Place
from resbench.text import Json, compact_json

SUBJECT = "subject"
MAX_CALLS = 1_000  # in one cell, retries aside; and rounds in one loop
DEFAULT_MAX_STEPS = 10

Formula = Expression | Template
Settings = Mapping[tuple[str, ...], Expression]  # by the keys that lead to each in the request


class Partner(Struct, frozen=True):
    """A speaker besides the subject. Its model is in `Protocol.partners`, or else is the model under test."""

    name: str
    system: Template | None
    place: Place


class ImagePath(Struct, frozen=True, eq=False):
    """An image in a prompt. The template gives its path from the protocol's file."""

    template: Template


class Assignment(Struct, frozen=True, eq=False):
    """Gives a state variable a value."""

    variable: str
    value: Expression
    number: int  # among the assignments to this variable, to keep their random draws apart

    def canonical(self) -> list[Any]:
        """The form that is hashed."""
        return [self.variable, canonical(self.value)]


class Tool(Struct, frozen=True, eq=False):
    """A scripted tool."""

    name: str
    description: Template
    parameters: Json
    returns: Template | None
    assignments: tuple[Assignment, ...]
    ends: bool
    place: Place

    def effects(self) -> list[Formula]:
        """What is evaluated when it is called."""
        values = [assignment.value for assignment in self.assignments]
        return [*values, self.returns] if self.returns else [*values]

    def canonical(self) -> Json:
        """The form that is hashed. A model sees the parameters in their order, so that is kept."""
        return {
            "description": canonical(self.description),
            "parameters": compact_json(self.parameters),
            "returns": canonical(self.returns),
            "set": [assignment.canonical() for assignment in self.assignments],
            "ends": self.ends,
        }


class Turn(Struct, frozen=True, eq=False, dict=True):
    """A prompt, who answers it, and how the reply is read."""

    name: str
    number: int
    pieces: tuple[Template | ImagePath, ...]  # of the prompt; none if the turn answers the opening
    when: Expression | None
    answer: AnswerType
    ideal: Expression | None
    reply: Template | None
    judge: str | None
    place: Place
    answer_place: Place
    written_answer: Json = {}
    speaker: str | Expression | None = None  # None for the subject, and for a judge
    loop: str | None = None
    prefill: Template | None = None
    fresh: bool = False
    settings: Settings = {}
    tools: Expression | None = None  # gives their names
    max_steps: int = DEFAULT_MAX_STEPS
    unblinded: bool = False
    live_names: frozenset[str] = frozenset({"cell"})  # those whose values are known only as the conversation runs

    @cached_property
    def reacts(self) -> bool:
        """Whether it is built as the conversation runs, and not once for all models."""
        return not self.is_plain or any(map(self.is_live, self.sent_parts()))

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is one text, answered by one call to the subject or a judge, with nothing but `cell` to read."""
        if self.speaker or self.prefill or self.fresh or self.settings or self.tools or self.unblinded:
            return False
        return self.prompt is not None and self.live_names == {"cell"} and not self.is_scored_late

    @cached_property
    def has_live_space(self) -> bool:
        """Whether its options or bounds are known only as the conversation runs."""
        return any(map(self.is_live, self.answer.expressions()))

    @cached_property
    def is_scored_late(self) -> bool:
        """Whether its options, their order, its bounds or its ideal are known only as the conversation runs."""
        return any(self.is_live(part) or (self.loop and POSITION in part.names) for part in self.scored_parts())

    @cached_property
    def prompt(self) -> Template | None:
        """The prompt, if it is one text."""
        if len(self.pieces) == 1 and isinstance(self.pieces[0], Template):
            return self.pieces[0]
        return None

    @cached_property
    def images(self) -> list[Template]:
        """The paths of the images in its prompt."""
        return [piece.template for piece in self.pieces if isinstance(piece, ImagePath)]

    def is_live(self, part: Formula) -> bool:
        """Whether a part reads replies, state or a round."""
        return not self.live_names.isdisjoint(part.names)

    @property
    def templates(self) -> list[Template]:
        """The templates of its prompt: texts, and the paths of images."""
        return [piece.template if isinstance(piece, ImagePath) else piece for piece in self.pieces]

    def sent_parts(self) -> list[Formula]:
        """The templates and expressions that decide what is sent."""
        speaker = self.speaker if isinstance(self.speaker, Expression) else None
        optional = [part for part in (self.when, self.reply, self.prefill, self.tools, speaker) if part]
        return [*self.templates, *optional, *self.settings.values()]

    def scored_parts(self) -> list[Expression]:
        """The expressions that its reply is read and scored against."""
        return [*filter(None, [self.ideal]), *self.answer.expressions()]

    def parts(self) -> list[Formula]:
        """All its templates and expressions."""
        return [*self.sent_parts(), *self.scored_parts()]

    def canonical(self) -> Json:
        """The form that is hashed, of what the rendered cells do not show. A plain turn has only its name there."""
        if self.is_plain:
            return {"name": self.name}
        form = {
            "name": self.name,
            "prompt": [_piece_form(piece) for piece in self.pieces],
            "speaker": canonical(self.speaker) if isinstance(self.speaker, Expression) else self.speaker,
            "prefill": canonical(self.prefill),
            "fresh": self.fresh,
            "settings": _settings_form(self.settings),
            "tools": self.tools and [canonical(self.tools), self.max_steps],
            "unblinded": self.unblinded,
            "answer": self.has_live_space and compact_json(self.written_answer),
        }
        return _used(form)


class SetState(Struct, frozen=True, eq=False):
    """A `set` between turns."""

    assignments: tuple[Assignment, ...]
    when: Expression | None
    place: Place

    def parts(self) -> list[Formula]:
        """All its expressions."""
        return [*(assignment.value for assignment in self.assignments), *filter(None, [self.when])]

    def canonical(self) -> Json:
        """The form that is hashed."""
        return _used({"set": [each.canonical() for each in self.assignments], "when": canonical(self.when)})


class Loop(Struct, frozen=True, eq=False, dict=True):
    """Turns that are played once for each item of a list."""

    name: str
    each: Expression
    until: Expression | None
    body: tuple[Turn | SetState, ...]
    place: Place

    @cached_property
    def turns(self) -> list[Turn]:
        """The turns of a round."""
        return [item for item in self.body if isinstance(item, Turn)]

    @cached_property
    def turn_names(self) -> list[str]:
        """The names of the turns of a round."""
        return [turn.name for turn in self.turns]

    @property
    def has_live_items(self) -> bool:
        """Whether what it goes over is known only as the conversation runs."""
        return not self.each.names.isdisjoint({"cell", "state"})

    def canonical(self) -> Json:
        """The form that is hashed."""
        body = [item.canonical() for item in self.body]
        return _used({"name": self.name, "each": canonical(self.each), "until": canonical(self.until), "turns": body})


class Presentation(Struct, frozen=True, dict=True):
    """Everything that decides what the participants are shown."""

    system: Template | None
    flow: tuple[Turn | SetState | Loop, ...]
    opening: Expression | None = None
    settings: Settings = {}
    state: tuple[Assignment, ...] = ()
    tools: Mapping[str, Tool] = {}
    partners: tuple[Partner, ...] = ()
    judge_systems: Mapping[str, Template] = {}

    def items(self) -> Iterator[tuple[Loop | None, Turn | SetState]]:
        """Every turn and `set` as they are written, each with the loop that it is in."""
        for item in self.flow:
            if isinstance(item, Loop):
                yield from ((item, inner) for inner in item.body)
            else:
                yield None, item

    @cached_property
    def turns(self) -> tuple[Turn, ...]:
        """Every turn, those in loops too."""
        return tuple(item for _, item in self.items() if isinstance(item, Turn))

    @cached_property
    def loops(self) -> Mapping[str, Loop]:
        """The loops, by name."""
        return {item.name: item for item in self.flow if isinstance(item, Loop)}

    @cached_property
    def is_interactive(self) -> bool:
        """Whether it has state, a loop or a partner."""
        return bool(self.state or self.loops or self.partners)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is a system message and plain turns, and nothing else."""
        if self.is_interactive or self.opening or self.settings or self.judge_systems or self.tools:
            return False
        return all(turn.is_plain for turn in self.turns)

    @property
    def has_call_settings(self) -> bool:
        """Whether a call may have other settings than its model's `request`."""
        return bool(self.settings) or any(turn.settings for turn in self.turns)

    def shared_parts(self) -> list[Formula]:
        """The templates and expressions that belong to no turn, apart from the subject's system message."""
        parts: list[Formula | None] = [self.opening, *self.settings.values(), *self.judge_systems.values()]
        parts += [partner.system for partner in self.partners]
        parts += [assignment.value for assignment in self.state]
        for loop in self.loops.values():
            parts += [loop.each, loop.until]
        for _, item in self.items():
            if isinstance(item, SetState):
                parts += item.parts()
        for tool in self.tools.values():
            parts += [tool.description, *tool.effects()]
        return list(filter(None, parts))

    def parts(self) -> list[Formula]:
        """All its templates and expressions."""
        parts = [part for turn in self.turns for part in turn.parts()]
        return [*parts, *filter(None, [self.system]), *self.shared_parts()]

    def canonical(self) -> Json:
        """The form that is hashed, of what the rendered cells do not show. It is empty if they show everything."""
        if self.is_plain:
            return {}
        form = {
            "turns": [item.canonical() for item in self.flow],
            "opening": canonical(self.opening),
            "settings": _settings_form(self.settings),
            "state": [assignment.canonical() for assignment in self.state],
            "tools": {name: tool.canonical() for name, tool in self.tools.items()},
            "participants": {partner.name: canonical(partner.system) for partner in self.partners},
            "judges": {name: canonical(system) for name, system in self.judge_systems.items()},
        }
        return _used(form)


def _piece_form(piece: Template | ImagePath) -> Any:
    if isinstance(piece, ImagePath):
        return {"image": canonical(piece.template)}
    return canonical(piece)


def _settings_form(settings: Settings) -> Json:
    return {compact_json(keys): canonical(value) for keys, value in settings.items()}


def _used(form: Json) -> Json:
    """A key enters a hash only where a protocol uses it."""
    return {key: value for key, value in form.items() if value}
