"""What `validate` knows of the names that expressions read: the design, and a cell's turns, rounds and state."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from resbench.expressions import EvaluationError, Expression, Shape
from resbench.expressions.checker import Checker
from resbench.expressions.shapes import ANYTHING, NUMBER, TEXT, shape_of_rows
from resbench.plan.reading_shapes import YES_OR_NO, reading_shape
from resbench.plan.rendering import Rendering
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import SUBJECT, Loop, Presentation, SetState, Tool, Turn
from resbench.protocol.reading_names import READINGS
from resbench.protocol.references import reads_transcript
from resbench.protocol.scenarios import scenario_shape

Refusals = Mapping[str, tuple[str, str]]  # by field: what is wrong with reading it, and the fix


def plan_names(protocol: Protocol, open_ended: bool = False) -> dict[str, Shape]:
    """The names that are known before any reply."""
    return {
        "scenario": scenario_shape(protocol.scenarios, open_ended),
        "condition": shape_of_rows([condition.variables for condition in protocol.conditions], "condition"),
        "repeat": NUMBER,
        **protocol.tables.shapes,
    }


def _shape_of(values: list[Any]) -> Shape:
    return ANYTHING if any(isinstance(value, list | dict) for value in values) else Shape.one_of(values)


def cell_shape(protocol: Protocol, rendering: Rendering | None, conditions: Iterable[int]) -> Shape:
    """A finished cell of one of these conditions."""
    presentation = protocol.presentation
    had = last = set(protocol.turns)
    if rendering and (layouts := [steps for condition in conditions for steps in rendering.layouts[condition]]):
        had = {step.turn for steps in layouts for step in steps}
        last = {steps[-1].turn for steps in layouts}
    if presentation.loops or presentation.partners:
        short_forms = Shape({}, unnamed_turns())
    else:
        short_forms = turn_shape([turn for turn in protocol.turns if turn in last], protocol, rendering)
    fields = dict(short_forms.fields or {})
    refused = dict(short_forms.refused)
    if presentation.state:
        fields["state"] = state_shape(presentation)
    if not presentation.is_plain or reads_transcript(presentation.parts(), protocol.turns):
        fields["transcript"] = transcript_shape(presentation)
    for loop in presentation.loops.values():
        fields[loop.name] = Shape.list_of(finished_round_shape(protocol, rendering, loop))
    for turn in protocol.turns:
        if turn.loop:
            refused[turn.name] = in_a_loop(turn)
        elif turn in had:
            fields[turn.name] = turn_shape([turn], protocol, rendering)
        else:
            refused[turn.name] = f"no cell of this condition has the turn '{turn.name}'", "check the turn's `when`"
    return Shape(fields, refused, sealed=True)


def finished_round_shape(protocol: Protocol, rendering: Rendering | None, loop: Loop) -> Shape:
    """A round as a metric reads it, with `over` or in a cell's list."""
    turns = {turn.name: turn_shape([turn], protocol, rendering) for turn in loop.turns}
    fields = {"item": item_shape(protocol, loop), "state": state_shape(protocol.presentation), **turns}
    return round_shape(fields, {})


def round_shape(fields: Mapping[str, Shape], refused: Refusals) -> Shape:
    """A finished round with these fields, its number, and the round before it."""
    fields = {**fields, "number": NUMBER}
    fields["previous"] = Shape(fields, refused, sealed=True, nullable=True)
    return Shape(fields, refused, sealed=True)


def turn_shape(turns: Sequence[Turn], protocol: Protocol, rendering: Rendering | None) -> Shape:
    """What can be read of a reply to one of these turns."""
    tools = protocol.presentation.tools
    calls = {}
    if tools and any(turn.tools for turn in turns):
        calls = {"calls": _calls_shape(tools.values()), "called": Shape.list_of(Shape.one_of(tools.keys()))}
    return reading_shape(turns, rendering, calls)


def _calls_shape(tools: Collection[Tool]) -> Shape:
    names = Shape.one_of([tool.name for tool in tools])
    call = Shape({"name": names, "args": arguments_shape(tools), "valid": YES_OR_NO, "result": TEXT})
    return Shape(items=call, holds_mappings=True)


def arguments_shape(tools: Collection[Tool]) -> Shape:
    """The arguments of a call to one of these tools."""
    if any("properties" not in tool.parameters for tool in tools):
        return ANYTHING
    schemas: dict[str, list[Any]] = {}
    for tool in tools:
        for name, schema in tool.parameters["properties"].items():
            schemas.setdefault(name, []).append(schema)
    return Shape({name: _argument_shape(found) for name, found in schemas.items()})


def _argument_shape(schemas: list[Any]) -> Shape:
    if not all(isinstance(schema, dict) for schema in schemas):
        return ANYTHING
    shape = ANYTHING
    if all("enum" in schema for schema in schemas):
        shape = _shape_of([value for schema in schemas for value in schema["enum"]])
    elif all(schema.get("type") == "string" for schema in schemas):
        shape = TEXT
    elif all(schema.get("type") in ("integer", "number") for schema in schemas):
        shape = NUMBER
    return replace(shape, has_gaps=lambda: True)


def state_shape(presentation: Presentation) -> Shape:
    """The state. A variable that is only ever given fixed texts has one of them."""
    assignments = list(presentation.state)
    assignments += [each for tool in presentation.tools.values() for each in tool.assignments]
    assignments += [each for _, item in presentation.items() if isinstance(item, SetState) for each in item.assignments]
    values: dict[str, list[str | None]] = {}
    for assignment in assignments:
        values.setdefault(assignment.variable, []).append(_fixed_text(assignment.value))
    return Shape({name: ANYTHING if None in texts else Shape.one_of(texts) for name, texts in values.items()})


def _fixed_text(expression: Expression) -> str | None:
    try:
        value = None if expression.names else expression({})
    except EvaluationError:
        return None
    return value if isinstance(value, str) and value else None


def item_shape(protocol: Protocol, loop: Loop) -> Shape:
    """What a loop goes over, where that is the study's data."""
    if loop.has_live_items:
        return ANYTHING
    return Checker(Shape(plan_names(protocol)), loop.each.place).visit(loop.each.tree).items or ANYTHING


def transcript_shape(presentation: Presentation) -> Shape:
    """The list that `cell.transcript` reads."""
    entry = {
        "speaker": Shape.one_of([SUBJECT, *(partner.name for partner in presentation.partners)]),
        "role": Shape.one_of(("user", "assistant")),
        "text": TEXT,
        "calls": _calls_shape(presentation.tools.values()),
        "turn": Shape.one_of([turn.name for turn in presentation.turns]),
        "round": NUMBER,
    }
    return Shape.list_of(Shape(entry))


def unnamed_turns() -> Refusals:
    """Refuses the short forms, such as `cell.correct`."""
    return {name: (f"'.{name}' does not say which turn it reads", f"write cell.TURN.{name}") for name in READINGS}


def in_a_loop(turn: Turn) -> tuple[str, str]:
    """Refuses `cell.TURN` for a turn that has a reply in each round."""
    fix = f"read {turn.loop}.{turn.name} in the loop or with `over: {turn.loop}`, or cell.{turn.loop}[-1].{turn.name}"
    return f"turn '{turn.name}' is in the loop '{turn.loop}'", fix
