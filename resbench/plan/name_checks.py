"""Checks every name that the presentation reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from resbench.expressions import Expression, Shape, Template
from resbench.expressions.shapes import ANYTHING
from resbench.expressions.template_checker import TemplateChecker, unprinted_tests
from resbench.plan.names import arguments_shape, state_shape
from resbench.plan.rendering import Rendering
from resbench.plan.visibility import Reader, Visibility, extended
from resbench.problems import Problem, Problems
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Assignment, Formula, Loop, SetState, Tool, Turn


def check_presentation(protocol: Protocol, rendering: Rendering | None, problems: Problems) -> None:
    """Adds every slip in a name or a literal. With a rendering, answers are checked against their options too."""
    problems.extend(_NameCheck(protocol, rendering).slips())


class _NameCheck:
    def __init__(self, protocol: Protocol, rendering: Rendering | None) -> None:
        self._protocol = protocol
        self._presentation = protocol.presentation
        self._seen = Visibility(protocol, rendering)
        self._templates: list[TemplateChecker] = []

    def slips(self) -> Iterator[Problem]:
        yield from self._design()
        yield from self._first_state()
        for tool in self._presentation.tools.values():
            yield from self._tool(tool)
        for item in self._presentation.flow:
            yield from self._loop(item) if isinstance(item, Loop) else self._item(item)
        yield from unprinted_tests(self._templates)

    def _design(self) -> Iterator[Problem]:
        presentation = self._presentation
        design = self._seen.design()
        for condition in self._protocol.conditions:
            for when in condition.when:
                yield from when.check(design, as_truth=True)
        systems = [presentation.system, *(partner.system for partner in presentation.partners)]
        yield from self._check([*systems, presentation.opening, *presentation.settings.values()], design)
        for turn in presentation.turns:
            if turn.judge:
                yield from self._check([presentation.judge_systems.get(turn.judge)], self._seen.design(Reader.of(turn)))

    def _first_state(self) -> Iterator[Problem]:
        shapes = state_shape(self._presentation).fields or {}
        known: dict[str, Shape] = {}
        later = {name: (f"'{name}' has no value yet", "declare it above this variable") for name in shapes}
        for assignment in self._presentation.state:
            scope = extended(self._seen.design(), {"state": Shape(dict(known), later)})
            yield from _assignments([assignment], scope)
            known[assignment.variable] = shapes[assignment.variable]

    def _tool(self, tool: Tool) -> Iterator[Problem]:
        yield from self._check([tool.description], self._seen.design())
        live = {"args": arguments_shape([tool])}
        if self._presentation.state:
            live["state"] = state_shape(self._presentation)
        loops = {turn.loop for turn in self._presentation.turns if turn.tools}
        if len(loops) == 1 and (name := loops.pop()):  # every call is then made in a round of this loop
            self._seen.loop = self._presentation.loops[name]
            live[name] = (self._seen.scope(Reader.SPEAKER).fields or {})[name]
            self._seen.loop = None
        scope = extended(self._seen.design(), live)
        yield from _assignments(tool.assignments, scope)
        yield from self._check([tool.returns], scope)

    def _loop(self, loop: Loop) -> Iterator[Problem]:
        yield from self._check([loop.each], self._seen.scope(Reader.SPEAKER))
        self._seen.passed.add(loop)
        self._seen.loop = loop
        for item in loop.body:
            yield from self._item(item)
        if loop.until:
            yield from loop.until.check(self._seen.scope(Reader.SPEAKER), as_truth=True)
        self._seen.loop = None

    def _item(self, item: Turn | SetState) -> Iterator[Problem]:
        if isinstance(item, Turn):
            yield from self._turn(item)
            self._seen.passed.add(item)
            return
        scope = self._seen.scope(Reader.SPEAKER)
        if item.when:
            yield from item.when.check(scope, as_truth=True)
        yield from _assignments(item.assignments, scope)

    def _turn(self, turn: Turn) -> Iterator[Problem]:
        reader = Reader.of(turn)
        if turn.when:
            yield from turn.when.check(self._seen.scope(Reader.NOBODY), as_truth=True)
        if isinstance(turn.speaker, Expression):
            yield from turn.speaker.check(Shape({"condition": (self._seen.design().fields or {})["condition"]}))
        shown = self._seen.scope(reader)
        options = turn.answer.computed_options
        unshown = [part for part in turn.scored_parts() if part is not options]
        yield from self._check(unshown, self._seen.scope(Reader.JUDGE if turn.judge else reader))
        yield from self._check([options, turn.tools, *turn.settings.values()], shown)
        listed = {"options": ANYTHING} if turn.answer.has_options else {}
        texts = [template for template in turn.templates if template not in turn.images]
        yield from self._check([*texts, turn.reply, turn.prefill], extended(shown, listed))
        if turn.images:
            listed = {} if turn.has_live_space else listed
            yield from self._check(turn.images, extended(self._seen.before_any_reply(reader), listed))

    def _check(self, parts: Iterable[Formula | None], scope: Shape) -> Iterator[Problem]:
        for part in filter(None, parts):
            if not isinstance(part, Template):
                yield from part.check(scope)
                continue
            is_shared_file = part.place.file != self._protocol.place.file
            self._templates.append(part.inspect(self._for_a_shared_file(scope) if is_shared_file else scope))
            yield from self._templates[-1].problems

    def _for_a_shared_file(self, scope: Shape) -> Shape:
        """A template file may serve several protocols, so it may branch on a value that this one never gives."""
        closed = {"condition": ("name", *self._protocol.factors), "scenario": ()}
        relaxed = {}
        for owner, shape in (scope.fields or {}).items():
            if owner in closed and shape.fields:
                fields = shape.fields.items()
                lenient = {name: replace(each, typos_only=name not in closed[owner]) for name, each in fields}
                relaxed[owner] = replace(shape, fields=lenient)
        return extended(scope, relaxed)


def _assignments(assignments: Iterable[Assignment], scope: Shape) -> Iterator[Problem]:
    for assignment in assignments:
        yield from assignment.value.check(scope, may_draw=True)
