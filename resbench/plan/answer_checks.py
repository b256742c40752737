"""What `validate` refuses about the answers of a rendered protocol."""

from __future__ import annotations

from resbench.answers.probabilities import alike_at_the_start
from resbench.expressions.values import show
from resbench.plan.rendering import Rendering
from resbench.problems import Problems
from resbench.protocol.presentation import Turn
from resbench.version import SINCE_0_2


def check_ideals(turn: Turn, rendering: Rendering, problems: Problems) -> None:
    """Refuses an ideal that no reply could be read as, since every reply would then count as wrong."""
    if turn.ideal is None:
        return
    for step in rendering.steps_of(turn):
        if step.ideal is not None and not turn.answer.can_give(step.ideal, step.space):
            message = f"the pattern can never capture the ideal {show(step.ideal)}"
            problems.add(turn.ideal.place, message, "widen its first group, or correct the ideal", since=SINCE_0_2)
            return


def check_first_tokens(turn: Turn, rendering: Rendering, problems: Problems) -> None:
    """Refuses options that a service's log-probabilities, which are those of single tokens, could not tell apart."""
    written = {turn.answer.spellings(step.space) for step in rendering.steps_of(turn)}
    if alike := list(filter(None, map(alike_at_the_start, written))):
        message = "'{}' and '{}' cannot be told apart by their first token".format(*min(alike))
        problems.add(turn.answer_place, message, "add `labels: [A, B]`, or start them differently")
