"""What changed in how a reply is read, and in the data that it is scored against."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

from resbench.analysis.affected import all_labels, labels_affected_by
from resbench.expressions.canonical import canonical
from resbench.plan.digests import field_value, late_ideals
from resbench.plan.hashes import fields_beyond_prompts, fields_scored, same, variables_scored
from resbench.plan.plan import Plan
from resbench.plan.slots import Slot
from resbench.plan.steps import Step
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.protocol.references import field_references
from resbench.text import Json, counted
from resbench.trail.diff.cells import CellGroups, match_batches
from resbench.trail.diff.changes import Change, differing, from_to, is_same_data, spelled
from resbench.trail.diff.words import in_context, word_diff


def answer_changes(old: Plan, new: Plan) -> Iterator[Change]:
    """The changes to parsers, ideals and the data that metrics read."""
    yield from _parsers(old.protocol, new.protocol)
    if _answer_key(old) != _answer_key(new):
        yield from _late_ideals(old.protocol, new.protocol)
        yield from _keys_of_cells(old, new)
    yield from _scenario_fields(old.protocol, new.protocol)
    yield from _condition_variables(old.protocol, new.protocol)


def _answer_key(plan: Plan) -> tuple[Any, ...]:
    """Equal for two plans only if each cell has the same options and ideals in both."""
    return plan.rendering.key_digest, plan.protocol.scenarios.ids, [each.name for each in plan.protocol.conditions]


def _parsers(old: Protocol, new: Protocol) -> Iterator[Change]:
    before = {turn.name: _parser(turn) for turn in old.turns}
    for turn in new.turns:
        now = _parser(turn)
        was = before.get(turn.name, now)
        for key in differing(was, now):
            summary = from_to(f"parser of turn {turn.name}, {key}", was.get(key, "default"), now.get(key, "default"))
            yield Change(summary, turn.answer_place, affects=all_labels(new))


def _parser(turn: Turn) -> Json:
    return {**turn.answer.canonical(), "ignore_case": turn.answer.ignore_case}


def _late_ideals(old: Protocol, new: Protocol) -> Iterator[Change]:
    before = {turn.name: turn.ideal for turn in old.turns}
    late = late_ideals(old).keys() | late_ideals(new).keys()
    for turn in new.turns:
        was = before.get(turn.name, turn.ideal)
        if turn.name in late and not same(canonical(was), canonical(turn.ideal)):
            words = in_context(word_diff(was.source if was else "", turn.ideal.source if turn.ideal else ""))
            yield Change(f"the `ideal` of turn {turn.name}", (turn.ideal or turn).place, words, all_labels(new))


def _keys_of_cells(old: Plan, new: Plan) -> Iterator[Change]:
    groups = CellGroups()
    places = {}
    for match in chain.from_iterable(match_batches(old, new)):
        before = {step.turn.name: _key(old, match.old, step) for step in old.rendering.steps(*match.old)}
        for step in new.rendering.steps(*match.new):
            turn = step.turn
            for key, now in _key(new, match.new, step).items():
                was = before.get(turn.name, {}).get(key, now)
                if not is_same_data(was, now):
                    part = f"{key} of turn {turn.name}"
                    places[part] = turn.ideal.place if key == "ideal" and turn.ideal else turn.answer_place
                    groups.add(part, match, *spelled(was, now))
    protocol = new.protocol
    for group in groups:
        yield Change(group.summary(protocol), places[group.part], group.words, all_labels(protocol), group.cells)


def _key(plan: Plan, slot: Slot, step: Step) -> Json:
    """What a reply is read and scored against in one cell. A fixed bound is listed once, with the parser."""
    turn = step.turn
    key = {"ideal": step.ideal, "options": step.options}
    if space := turn.answer.hashed_space(step.space):
        key["bounds"] = space
    if turn.ideal and turn.is_scored_late:
        scope = plan.rendering.scope(*slot)
        for field in field_references([turn.ideal]):
            key[f"{field.owner}.{field.key}, in the ideal"] = field_value(scope, field)
    return key


def _scenario_fields(old: Protocol, new: Protocol) -> Iterator[Change]:
    scenarios = new.scenarios
    rows = scenarios.rows
    earlier = dict(zip(old.scenarios.ids, old.scenarios.rows, strict=True))
    kept = {number: earlier[name] for number, name in enumerate(scenarios.ids) if name in earlier}
    scored = fields_scored(new)
    for name in sorted(fields_beyond_prompts(old) | fields_beyond_prompts(new)):
        changed = [number for number, row in kept.items() if not is_same_data(row.get(name), rows[number].get(name))]
        if not changed:
            continue
        number = changed[0]
        words = in_context(word_diff(*spelled(kept[number].get(name), rows[number].get(name))))
        which = "scenario" if len(changed) == 1 else f"{counted(len(changed), 'scenario')}, such as"
        summary = f"field {name} of {which} {scenarios.ids[number]}"
        place = scenarios.place(number)
        yield Change(summary, place, words, labels_affected_by(new, "scenario", name) if name in scored else ())


def _condition_variables(old: Protocol, new: Protocol) -> Iterator[Change]:
    earlier = {each.name: each.variables for each in old.conditions}
    was_read = variables_scored(old)
    is_read = variables_scored(new)
    for condition in new.conditions:
        now = condition.variables
        was = earlier.get(condition.name, now)
        for key in differing(was, now):
            if key in was_read[condition.name] or key in is_read[condition.name]:
                summary = from_to(f"condition {condition.name}, {key}", was.get(key), now.get(key))
                yield Change(summary, condition.place, affects=labels_affected_by(new, "condition", key))
