"""Renders a protocol into a plan, and finds every slip in its design."""

from __future__ import annotations

from resbench.adapters.services import IN_PROCESS
from resbench.expressions import POSITION
from resbench.plan.checks import run_checks
from resbench.plan.logprobs import alike_at_the_start
from resbench.plan.names import check_presentation
from resbench.plan.plan import Plan
from resbench.plan.reactions import rehearse_reactions
from resbench.plan.rendering import Rendering
from resbench.problems import Problems
from resbench.protocol.load import load_protocol
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.source.files import Files


def build_plan(protocol: Protocol, problems: Problems) -> Plan | None:
    """None if the protocol cannot be rendered."""
    plan, before = None, len(problems)
    check_presentation(protocol, None, problems)
    if len(problems) == before:
        with problems.gathering():
            plan = Plan(protocol, Rendering(protocol))
    if plan:
        _check_coverage(plan, problems)
        check_speakers(plan, problems)
        if any(turn.reacts for turn in protocol.turns):
            check_presentation(protocol, plan.rendering, problems)  # now that the options are known
            with problems.gathering():
                rehearse_reactions(plan)
    run_checks(protocol, plan, problems)
    return plan


def stored_plan(files: Files) -> Plan:
    """For a copy that was validated when it was stored. A check added since must not lock its run away."""
    protocol = load_protocol(files, Problems())
    return Plan(protocol, Rendering(protocol))


def _check_coverage(plan: Plan, problems: Problems) -> None:
    protocol, layouts = plan.protocol, plan.rendering.layouts
    for condition, had in zip(protocol.conditions, layouts, strict=True):
        if not had:
            problems.add(condition.place, f"condition '{condition.name}' has no scenario", "mend its `when`")
    used = {step.turn for had in layouts for steps in had for step in steps}
    for turn in protocol.turns:
        if turn not in used:
            problems.add((turn.when or turn).place, f"no cell has the turn '{turn.name}'", "mend its `when`")
        if _options_move(turn) and not _options_are_shown(protocol, turn):
            message = "the labels stand for different options from cell to cell, but the prompt never shows `options`"
            problems.add(turn.place, message, "list them with {% for label, value in options %}")


def _options_move(turn: Turn) -> bool:
    options = turn.answer.computed_options
    return bool(turn.answer.labels and options and POSITION in options.names)


def _options_are_shown(protocol: Protocol, turn: Turn) -> bool:
    """A follow-up such as "Are you sure?" relies on the list that an earlier message gave."""
    earlier = [] if turn.judge else [each.prompt for each in protocol.turns[: turn.number] if not each.judge]
    return any(part and part.names & {"options", POSITION} for part in (turn.prompt, protocol.system, *earlier))


def check_speakers(plan: Plan, problems: Problems) -> None:
    """What depends on who answers, and so is checked again after --model."""
    protocol = plan.protocol
    for turn in protocol.turns:
        speakers = [judge for judge in protocol.judges if judge.name == turn.judge] or protocol.models
        if turn.reply and any(model.history != "resend" for model in speakers):
            problems.add(turn.reply.place, "a scripted reply cannot be chained", "use `history: resend`")
        if turn.answer.logprobs and any(model.provider not in IN_PROCESS for model in speakers):
            written = {turn.answer.spellings(step.space) for step in plan.rendering.steps_of(turn)}
            if alike := list(filter(None, map(alike_at_the_start, written))):
                message = "'{}' and '{}' cannot be told apart by their first token".format(*min(alike))
                problems.add(turn.answer_place, message, "add `labels: [A, B]`, or start them differently")
