"""Renders a protocol into a plan, and finds every slip in its design."""

from __future__ import annotations

from resbench.expressions import POSITION, Expression
from resbench.plan.answer_checks import check_ideals
from resbench.plan.casting import Cast
from resbench.plan.checks import run_checks
from resbench.plan.name_checks import check_presentation
from resbench.plan.plan import Plan
from resbench.plan.rehearsal import rehearse
from resbench.plan.rendering import Rendering
from resbench.plan.speaker_checks import check_speakers
from resbench.plan.steps import TurnError
from resbench.problems import Problems
from resbench.protocol.conventions import TODAY, Conventions
from resbench.protocol.load import load_protocol
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.source.files import Files


def build_plan(protocol: Protocol, problems: Problems) -> Plan | None:
    """The plan, with its slips added to `problems`. None if the protocol cannot be rendered."""
    before = len(problems)
    check_presentation(protocol, None, problems)
    plan = None
    if len(problems) == before:
        with problems.gathering():
            _check_named_speakers(protocol)
            plan = Plan(protocol, Rendering(protocol))
    if plan:
        _check_coverage(plan, problems)
        if plan.has_live_parts:
            check_presentation(protocol, plan.rendering, problems)  # now that the options are known
        rehearse(plan, problems)
        with problems.gathering():
            check_speakers(plan, problems)
    run_checks(protocol, plan, problems)
    return plan


def stored_plan(files: Files, conventions: Conventions = TODAY, defers_texts: bool = False) -> Plan:
    """The plan of a copy that was validated when it was stored. A check added since must not lock its run away."""
    protocol = load_protocol(files, Problems(), conventions=conventions)
    return Plan(protocol, Rendering(protocol, defers_texts))


def _check_named_speakers(protocol: Protocol) -> None:
    cast = Cast(protocol)
    for turn in protocol.turns:
        if not isinstance(turn.speaker, Expression):
            continue
        for number, condition in enumerate(protocol.conditions):
            try:
                cast.answering(turn, 0, number)
            except TurnError as error:
                raise error.refuse(f"condition '{condition.name}'") from None


def _check_coverage(plan: Plan, problems: Problems) -> None:
    protocol = plan.protocol
    layouts = plan.rendering.layouts
    for condition, had in zip(protocol.conditions, layouts, strict=True):
        if not had:
            problems.add(condition.place, f"condition '{condition.name}' has no scenario", "mend its `when`")
    used = {step.turn for had in layouts for steps in had for step in steps}
    for turn in protocol.turns:
        if turn not in used:
            problems.add((turn.when or turn).place, f"no cell has the turn '{turn.name}'", "mend its `when`")
        check_ideals(turn, plan.rendering, problems)
        if _options_move(turn) and not _options_are_shown(protocol, turn):
            message = "the labels stand for different options from cell to cell, but the prompt never shows `options`"
            problems.add(turn.place, message, "list them with {% for label, value in options %}")
    speakers = {participant.speaker for participant in plan.participants}
    for partner in protocol.presentation.partners:
        if partner.name not in speakers:
            fix = f"give a turn `speaker: {partner.name}`, or remove it"
            problems.add(partner.place, f"the participant '{partner.name}' never speaks", fix)


def _options_move(turn: Turn) -> bool:
    options = turn.answer.computed_options
    return bool(turn.answer.labels and options and POSITION in options.names)


def _options_are_shown(protocol: Protocol, turn: Turn) -> bool:
    """A follow-up such as "Are you sure?" relies on the list that an earlier message gave."""
    templates = [*turn.templates, *filter(None, [protocol.system])]
    if not turn.judge and not turn.fresh:
        for earlier in protocol.turns[: turn.number]:
            if not earlier.judge and earlier.loop == turn.loop:
                templates += earlier.templates
    return any(template.names & {"options", POSITION} for template in templates)
