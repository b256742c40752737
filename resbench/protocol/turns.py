"""Reads the `presentation` key."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

from resbench.answers import load_answer
from resbench.answers.text import FreeText
from resbench.expressions import Expression, Template
from resbench.model_spec import ModelSpec
from resbench.problems import Problems, suggest
from resbench.protocol.participants import check_subjects, load_partners
from resbench.protocol.presentation import (
    DEFAULT_MAX_STEPS,
    SUBJECT,
    ImagePath,
    Loop,
    Presentation,
    SetState,
    Settings,
    Turn,
)
from resbench.protocol.reading_names import RESERVED_READINGS
from resbench.protocol.state import StateLoader
from resbench.protocol.tools import load_tools
from resbench.source.files import Files
from resbench.source.nodes import (
    RESERVED,
    claim_name,
    expression,
    nested_expression,
    optional_template,
    template,
    value_expression,
)
from resbench.source.strict_yaml import Node

T = TypeVar("T")

_ROUND_FIELDS = ("item", "number", "previous", "state")
_COLUMNS = ("system", "prompt", "model", "scenario", "condition", "repeat", "position")
_NOT_FOR_JUDGES = {
    "reply": "a judge's reply cannot be scripted",
    "speaker": "a turn has one speaker or one judge",
    "tools": "a judge has no tools",
    "fresh": "a judge's conversation is always fresh",
}


def load_presentation(
    root: Node, files: Files, judges: Sequence[ModelSpec], problems: Problems, unreadable: Problems
) -> Presentation:
    """Reads `presentation`, and the top-level keys that only it uses.

    What goes to `unreadable` leaves a stand-in, so that names can be checked but nothing can be rendered.
    """
    check_subjects(root, problems)
    return _Loader(root, files, judges, problems, unreadable).presentation()


class _Loader:
    """Reads the turns, loops and `set`s in order."""

    def __init__(
        self, root: Node, files: Files, judges: Sequence[ModelSpec], problems: Problems, unreadable: Problems
    ) -> None:
        self._node = root["presentation"]
        self._files = files
        self._problems = problems
        self._unreadable = unreadable
        self._judges = dict(zip((judge.name for judge in judges), root.entries("judges").values(), strict=False))
        self._partners = load_partners(root, files, self._judges, unreadable)
        self._state = StateLoader(self._node, unreadable)
        self._state_names = ["state"] if self._node.get("state") else []
        self._tools = load_tools(root, files, self._state, unreadable)
        self._names: list[str] = []
        self._turn_numbers = itertools.count()

    def presentation(self) -> Presentation:
        node = self._node
        systems = {name: self._system(judge) for name, judge in self._judges.items()}
        presentation = Presentation(
            system=self._system(node),
            flow=tuple(self._loop(item) if item.get("turns") else self._item(item, None) for item in node["turns"]),
            opening=self._optional(node, "opening", value_expression),
            settings=_settings(node.entries("settings"), self._unreadable),
            state=self._state.initial,
            tools=self._tools,
            partners=self._partners,
            judge_systems={name: system for name, system in systems.items() if system},
        )
        self._check_whole(presentation)
        return presentation

    def _check_whole(self, presentation: Presentation) -> None:
        turns = presentation.turns
        if all(turn.judge or isinstance(turn.speaker, str) for turn in turns):
            who = "a judge's" if turns and all(turn.judge for turn in turns) else "another's"
            place = turns[0].place if turns else self._node["turns"].place
            self._problems.add(place, f"every turn is {who}, so the models are never asked", "add a turn for them")
        for turn in turns:
            is_first = turn is turns[0] and not (turn.judge or turn.speaker or turn.loop or turn.fresh)
            if not turn.pieces and not (is_first and presentation.opening):
                fix = "add it; only a first turn that answers `opening` needs none"
                self._unreadable.add(turn.place, f"turn '{turn.name}' has no 'prompt'", fix)

    def _optional(self, node: Node, key: str, load: Callable[[Node], T]) -> T | None:
        with self._unreadable.gathering():
            return load(node[key]) if node.get(key) else None
        return None

    def _system(self, node: Node) -> Template | None:
        return optional_template(node, "system", self._files, self._unreadable)

    def _template(self, node: Node) -> Template:
        return self._unreadable.attempt(lambda: template(node, self._files), Template("", node.place))

    def _expression(
        self, node: Node, key: str, load: Callable[[Node], Expression] = value_expression
    ) -> Expression | None:
        if not node.get(key):
            return None
        return self._unreadable.attempt(lambda: load(node[key]), Expression("none", node.place))

    def _claim(self, node: Node, reserved: Sequence[str]) -> str:
        """The name of a turn or a loop. No two may differ only in letter case, since each names a column."""
        name: str = node["name"].value
        reserved = [*RESERVED_READINGS, *_COLUMNS, *reserved, *self._state_names]
        claim_name(name.lower(), node["name"].place, self._names, reserved, self._unreadable)
        self._names.append(name.lower())
        return name

    def _loop(self, node: Node) -> Loop:
        name = self._claim(node, [*RESERVED, "options", "args", "state", "tables", "loop", "range", "transcript"])
        body = []
        for item in node["turns"]:
            if item.get("turns"):
                fix = "loop once over a longer list, or write two loops in a row"
                self._unreadable.add(item.place, "loops do not nest", fix)
            else:
                body.append(self._item(item, name))
        each = self._expression(node, "each")
        assert each
        return Loop(name, each, self._expression(node, "until"), tuple(body), node.place)

    def _item(self, node: Node, loop: str | None) -> Turn | SetState:
        if node.get("set"):
            return SetState(self._state.assignments(node), self._expression(node, "when"), node.place)
        self._check_judge(node)
        judge = node.value_of("judge")
        is_unblinded = judge in self._judges and self._judges[judge].value_of("unblinded", False)
        live_names = {"cell", *self._state_names}
        if loop:
            live_names.add(loop)
        return Turn(
            name=self._claim(node, _ROUND_FIELDS if loop else ()),
            number=next(self._turn_numbers),
            pieces=self._prompt(node.get("prompt")),
            when=self._expression(node, "when"),
            answer=load_answer(node["answer"], self._unreadable) if node.get("answer") else FreeText(),
            ideal=self._expression(node, "ideal", nested_expression),
            reply=self._template(node["reply"]) if node.get("reply") else None,
            judge=judge,
            place=node.place,
            answer_place=(node.get("answer") or node).place,
            written_answer=node.value_of("answer", {}),
            speaker=self._optional(node, "speaker", self._speaker),
            loop=loop,
            prefill=self._template(node["prefill"]) if node.get("prefill") else None,
            fresh=node.value_of("fresh", False),
            settings=_settings(node.entries("settings"), self._unreadable),
            tools=self._expression(node, "tools"),
            max_steps=int(node.value_of("max_steps", DEFAULT_MAX_STEPS)),
            unblinded=node.value_of("unblinded", is_unblinded),
            live_names=frozenset(live_names),
        )

    def _check_judge(self, node: Node) -> None:
        if not (judge := node.get("judge")):
            return
        if judge.value not in self._judges:
            fix = suggest(judge.value, self._judges) if self._judges else "declare it under `judges`"
            self._unreadable.add(judge.place, f"there is no judge '{judge.value}'", fix)
        for key, message in _NOT_FOR_JUDGES.items():
            if node.get(key):
                self._problems.add(node[key].place, message, f"remove `{key}` or `judge`")

    def _prompt(self, node: Node | None) -> tuple[Template | ImagePath, ...]:
        if node is None:
            return ()
        if isinstance(node.value, list):
            return tuple(map(self._piece, node))
        return (self._template(node),)

    def _piece(self, node: Node) -> Template | ImagePath:
        if image := node.get("image"):
            return ImagePath(self._template(image))
        return self._template(node)

    def _speaker(self, node: Node) -> str | Expression | None:
        names = [SUBJECT, *(partner.name for partner in self._partners)]
        if node.value in names:
            return None if node.value == SUBJECT else str(node.value)
        if node.value.startswith(("condition.", "condition[")):
            return expression(node)
        fix = suggest(node.value, names) if self._partners else "declare it under `participants`"
        raise node.place.refuse(f"there is no participant '{node.value}'", fix)


def _settings(nodes: dict[str, Node], problems: Problems) -> Settings:
    """An expression for each setting. A mapping holds further settings, as `reasoning` holds `effort`."""
    settings: dict[tuple[str, ...], Expression] = {}
    for key, node in nodes.items():
        if isinstance(node.value, dict):
            for inner_keys, value in _settings(node.children, problems).items():
                settings[key, *inner_keys] = value
        else:
            with problems.gathering():
                settings[key,] = value_expression(node)
    return settings
