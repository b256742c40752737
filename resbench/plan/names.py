"""What each kind of expression and template can see, and the check of the presentation's names."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from resbench.expressions import Shape, Template
from resbench.expressions.shapes import ANYTHING, NUMBER
from resbench.plan.reading_shapes import YES_OR_NO as YES_OR_NO
from resbench.plan.reading_shapes import reading_shape
from resbench.plan.rendering import Rendering
from resbench.problems import Problems
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import READINGS, Turn
from resbench.protocol.scenarios import scenario_shape

_BLIND = (
    "a judge is blind, so its turn cannot read the condition or the model",
    "put what it needs in a scenario field",
)


def plan_names(protocol: Protocol, open_ended: bool = False) -> dict[str, Shape]:
    variables: dict[str, list[Any]] = {}
    for condition in protocol.conditions:
        for name, value in condition.variables.items():
            variables.setdefault(name, []).append(value)
    return {
        "scenario": scenario_shape(protocol.scenarios, open_ended),
        "condition": Shape({name: _shape_of(values) for name, values in variables.items()}),
        "repeat": NUMBER,
    }


def _for_template(protocol: Protocol, template: Template, scope: dict[str, Shape]) -> dict[str, Shape]:
    """A template file may serve several protocols, so it may branch on a value that this one never gives."""
    if template.place.file == protocol.place.file:
        return scope
    closed = {"condition": ("name", *protocol.factors), "scenario": ()}
    relaxed = dict(scope)
    for owner in closed.keys() & scope.keys():
        if fields := scope[owner].fields:
            lenient = {name: replace(shape, typos_only=name not in closed[owner]) for name, shape in fields.items()}
            relaxed[owner] = replace(scope[owner], fields=lenient)
    return relaxed


def _shape_of(values: list[Any]) -> Shape:
    return ANYTHING if any(isinstance(value, list | dict) for value in values) else Shape.one_of(values)


def cell_shape(protocol: Protocol, rendering: Rendering | None, conditions: Iterable[int]) -> Shape:
    """A finished cell of one of these conditions."""
    had, last = set(protocol.turns), set(protocol.turns)
    if rendering and (layouts := [steps for condition in conditions for steps in rendering.layouts[condition]]):
        had, last = {step.turn for steps in layouts for step in steps}, {steps[-1].turn for steps in layouts}
    shortcuts = reading_shape([turn for turn in protocol.turns if turn in last], rendering)
    turns = {turn.name: reading_shape([turn], rendering) for turn in protocol.turns if turn in had}
    absent = {
        turn.name: (f"no cell of this condition has the turn '{turn.name}'", "check the turn's `when`")
        for turn in protocol.turns
        if turn not in had
    }
    return Shape({**(shortcuts.fields or {}), **turns}, {**absent, **shortcuts.refused}, sealed=True)


def check_presentation(protocol: Protocol, rendering: Rendering | None, problems: Problems) -> None:
    names = plan_names(protocol)
    for condition in protocol.conditions:
        for when in condition.when:
            problems.extend(when.check(Shape(names), as_truth=True))
    if protocol.system:
        problems.extend(protocol.system.check(Shape(_for_template(protocol, protocol.system, names))))
    for turn in protocol.turns:
        if turn.when:
            scope = Shape({**names, "cell": _earlier_turns(protocol, turn, rendering, shown=False)})
            problems.extend(turn.when.check(scope, as_truth=True))
        options = turn.answer.computed_options
        for formula in filter(None, (turn.ideal, *turn.answer.expressions())):
            if formula is not options:
                problems.extend(formula.check(Shape(names)))
        seen = {name: shape for name, shape in names.items() if not (turn.judge and name == "condition")}
        hidden = dict.fromkeys(("condition", "model"), _BLIND) if turn.judge else {}
        if options:
            problems.extend(options.check(Shape(seen, hidden)))
        seen["cell"] = _earlier_turns(protocol, turn, rendering, shown=True)
        if turn.answer.has_options:
            seen["options"] = ANYTHING
        for template in filter(None, (turn.prompt, turn.reply)):
            problems.extend(template.check(Shape(_for_template(protocol, template, seen), hidden)))


def _earlier_turns(protocol: Protocol, turn: Turn, rendering: Rendering | None, shown: bool) -> Shape:
    fields, refused = {}, {}
    for other in protocol.turns:
        shape = reading_shape([other], rendering)
        if other.number >= turn.number:
            refused[other.name] = f"turn '{other.name}' has no reply yet", "read only the turns above this one"
        elif shown and other.judge and not turn.judge:
            refused[other.name] = "the subject never sees a judge's turn", "read it in `when` or in a metric only"
        elif shown and turn.judge and other.ideal and "condition" in other.ideal.names:
            telling = dict.fromkeys(("ideal", "correct", "margin"), _BLIND)
            readable = {name: each for name, each in (shape.fields or {}).items() if name not in telling}
            fields[other.name] = Shape(readable, {**shape.refused, **telling}, sealed=True)
        else:
            fields[other.name] = shape
    for name in READINGS:
        refused.setdefault(name, (f"'cell.{name}' does not say which turn it reads", f"write cell.TURN.{name}"))
    return Shape(fields, refused, sealed=True)
