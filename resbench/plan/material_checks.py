"""Slips in the material that show only once it is rendered."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from resbench.expressions import DRAWS, POSITION, EvaluationError, Template
from resbench.expressions.chance import ORDERINGS, Ordering
from resbench.plan.digests import field_value, fields_read_late
from resbench.plan.plan import Plan
from resbench.problems import Problems
from resbench.protocol.orderings import displaced, may_point_upward
from resbench.protocol.presentation import Formula
from resbench.protocol.tables import TABLES
from resbench.text import canonical_json, sha256


def check_orderings(plan: Plan, problems: Problems) -> None:
    """Refuses a shuffle that would move "All of the above"."""
    protocol = plan.protocol
    parts = [part for part in protocol.presentation_parts() if POSITION in part.names]
    if not parts:
        return
    shared = repr([[part.source for part in parts], [each.variables for each in protocol.conditions]])
    if any(TABLES in part.names for part in parts):
        shared += repr(protocol.tables.scope)
    is_shared = may_point_upward(shared)
    for scenario, row in enumerate(protocol.scenarios.rows):
        if not (is_shared or may_point_upward(repr(row))):
            continue
        for condition in range(len(protocol.conditions)):
            for part in list(parts) if plan.rendering.steps(condition, scenario, 1) else ():
                orderings = _orderings_of(part, plan.rendering.scope(condition, scenario, 1))
                if found := displaced(orderings, part.place, partial(protocol.scenarios.describe, scenario)):
                    problems.extend(found)
                    parts.remove(part)


def _orderings_of(part: Formula, scope: dict[str, object]) -> list[Ordering]:
    orderings: list[Ordering] = []
    evaluate = part.render if isinstance(part, Template) else part
    with suppress(EvaluationError):  # it may go on to read what is known only during a run
        evaluate({"options": [], **scope, ORDERINGS: orderings})
    return orderings


def check_copies(plan: Plan, problems: Problems) -> None:
    """Refuses two copies that are shown alike, since they would be counted as two scenarios."""
    protocol = plan.protocol
    scenarios = protocol.scenarios
    if scenarios.copies == 1 or any(DRAWS in part.names for part in protocol.presentation_parts()):
        return
    late_fields = fields_read_late(protocol)
    seen: dict[tuple[str, str], str] = {}
    for number, name in enumerate(scenarios.ids):
        shown = []
        for condition in range(len(protocol.conditions)):
            if steps := plan.rendering.steps(condition, number, 1):
                scope = plan.rendering.scope(condition, number, 1)
                late = [field_value(scope, field) for field in late_fields]
                scripted = [step.scripted for step in steps]
                shown.append([condition, plan.rendering.script(condition, number, 1), scripted, late])
        combination = name.rpartition("_")[0]
        first = seen.setdefault((combination, sha256(canonical_json(shown).encode())), name)
        if shown and first != name:
            message = f"the copies '{first}' and '{name}' are shown alike, so they would inflate n"
            fix = "make them differ, with `scenario.copy` or a wider draw in `derive`, or use `repeats`"
            problems.add(scenarios.place(number), message, fix)
            return
