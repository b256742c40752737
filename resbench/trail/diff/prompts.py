"""What changed in the conversations."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from resbench.expressions import Template
from resbench.plan.digests import fields_read_late, steering_turns, value_at
from resbench.plan.hashes import meaning, parser_meaning, same
from resbench.plan.plan import Plan
from resbench.plan.rendering import Slot
from resbench.problems import Place
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.protocol.references import FieldReference
from resbench.report.conversations import planned_cell
from resbench.text import Json
from resbench.trail.diff.cells import CellGroup, CellGroups, Match, matches
from resbench.trail.diff.changes import Change, from_to, is_same_data, spelled
from resbench.trail.diff.words import in_context, word_diff

_SYSTEM = "system message"
_REACTING = ("when", "prompt", "reply")
_MOST_EXAMPLES = 3


def prompt_changes(old: Plan, new: Plan) -> Iterator[Change]:
    yield from _newcomers(old.protocol, new)
    before = {turn.name: turn for turn in old.protocol.turns}
    steering = steering_turns(old.protocol).keys() & steering_turns(new.protocol).keys()
    for turn in new.protocol.turns:
        if turn.name in before:
            yield from _turn_changes(before[turn.name], turn, turn.name in steering)
    if old.rendering.prompt_digest != new.rendering.prompt_digest or any(turn.reacts for turn in new.protocol.turns):
        for group in _changed_cells(old, new):
            place = _cause(old.protocol, new.protocol, group)
            yield Change(group.summary(new.protocol), place, group.words, cells=group.cells)


def _newcomers(old: Protocol, plan: Plan) -> Iterator[Change]:
    """A new condition has no older text to be compared with, so it is shown whole."""
    known, new = {each.name for each in old.conditions}, plan.protocol
    added = [number for number, each in enumerate(new.conditions) if each.name not in known]
    for number in added[:_MOST_EXAMPLES]:
        slots = (Slot(number, scenario, 1) for scenario in range(len(new.scenarios.ids)))
        if slot := next((each for each in slots if plan.rendering.steps(*each)), None):
            text = "\n".join(f"{part}: {text}" for part, text in _texts(plan, slot).items() if text)
            condition = new.conditions[number]
            summary = f"new condition {condition.name}, as in scenario {new.scenarios.ids[slot.scenario]}"
            yield Change(summary, condition.place, [("added", text)])


def _turn_changes(old: Turn, new: Turn, steers: bool) -> Iterator[Change]:
    if old.judge != new.judge:
        yield Change(from_to(f"turn {new.name}, judge", old.judge, new.judge), new.place)
    if old.answer.logprobs != new.answer.logprobs:
        summary = from_to(f"turn {new.name}, logprobs", old.answer.logprobs, new.answer.logprobs)
        yield Change(summary, new.answer_place, is_echo=True)
    elif steers and not same(parser_meaning(old.answer), parser_meaning(new.answer)):
        yield Change(
            f"the parser of turn {new.name} changed, and it decides what is sent", new.answer_place, is_echo=True
        )
    elif new.reacts and old.answer.labels != new.answer.labels:
        summary = from_to(f"turn {new.name}, labels", old.answer.labels, new.answer.labels)
        yield Change(summary, new.answer_place, is_echo=True)
    for key in _REACTING if old.reacts or new.reacts else ():
        was, now = getattr(old, key), getattr(new, key)
        if not same(meaning(was), meaning(now)):
            words = in_context(word_diff(*(each.source if each else "" for each in (was, now))))
            yield Change(f"the `{key}` of turn {new.name}, which reads replies", (now or new).place, words)


def _changed_cells(old: Plan, new: Plan) -> CellGroups:
    groups, was_latent, is_latent = CellGroups(), _Latent(old), _Latent(new)
    for match in matches(old, new):
        before, after = _texts(old, match.old), _texts(new, match.new)
        if bool(before) != bool(after):
            groups.add("now run" if after else "no longer run", match)
        elif before != after:
            for part in {**before, **after}:
                if (was := before.get(part, "")) != (now := after.get(part, "")):
                    groups.add(part, match, was, now)
        elif is_latent.exists:
            earlier = was_latent.values(match.old)
            for part, value in is_latent.values(match.new).items():
                if not is_same_data(earlier.get(part, value), value):
                    groups.add(part, match, *spelled(earlier[part], value))
    return groups


def _texts(plan: Plan, slot: Slot) -> dict[str, str]:
    """Each message of a cell. Those that read replies are rendered with ideal ones."""
    if not (steps := plan.rendering.steps(*slot)):
        return {}
    script = plan.rendering.script(*slot)
    turns = [(step.turn.name, script.prompts[step.turn.number] or "", step.scripted) for step in steps]
    if any(step.turn.reacts for step in steps):
        played = planned_cell(plan, plan.cell_at(0, *slot))["turns"]
        turns += [(turn["name"], turn["prompt"], turn.get("reply", "")) for turn in played]
    texts = {_SYSTEM: script.system or ""}
    for name, prompt, reply in turns:
        texts[f"turn {name}"], texts[f"scripted reply to {name}"] = prompt, reply
    return texts


class _Latent:
    """What can change a conversation without showing in the one that ideal replies give."""

    def __init__(self, plan: Plan) -> None:
        self._rendering, self._steering = plan.rendering, steering_turns(plan.protocol)
        self._reads = fields_read_late(plan.protocol)
        self.exists = bool(self._steering) or any(turn.reacts for turn in plan.protocol.turns)

    def values(self, slot: Slot) -> Json:
        found: Json = {}
        for step in self._rendering.steps(*slot):
            name = step.turn.name
            if name in self._steering or (step.turn.reacts and "options" in step.turn.prompt.names):
                found[f"the options of turn {name}, on which the conversation depends"] = step.options
            if self._steering.get(name):
                found[f"the ideal of turn {name}, on which the conversation depends"] = step.ideal
            if step.turn.reacts:
                found[f"turn {name}, which runs only after some replies"] = "possible"
        for owner, named in self._reads:
            scope = self._rendering.scope(*slot)
            for key in scope[owner] if named is None else [named]:
                found[f"{owner}.{key}, which a turn reads after a reply"] = value_at(scope, FieldReference(owner, key))
        return found


def _cause(old: Protocol, new: Protocol, group: CellGroup) -> Place:
    """The line that most likely made the change: in a template, a condition or a scenario."""
    was, now = _templates(old).get(group.part), _templates(new).get(group.part)
    if now and not same(meaning(was), meaning(now)):
        return _first_changed_line(was, now)
    condition, turns = new.conditions[group.example.new.condition], {f"turn {turn.name}": turn for turn in new.turns}
    if old.conditions[group.example.old.condition].variables != condition.variables:
        return condition.place
    if place := _changed_scenario(old, new, group.example):
        return place
    return turns[group.part].place if group.part in turns else condition.place


def _changed_scenario(old: Protocol, new: Protocol, match: Match) -> Place | None:
    scenarios, number = new.scenarios, match.new.scenario
    if old.scenarios.rows[match.old.scenario] == scenarios.rows[number]:
        return None
    return Place(scenarios.file, scenarios.lines[number])


def _templates(protocol: Protocol) -> dict[str, Template | None]:
    found = {_SYSTEM: protocol.system}
    for turn in protocol.turns:
        found |= {f"turn {turn.name}": turn.prompt, f"scripted reply to {turn.name}": turn.reply}
    return found


def _first_changed_line(old: Template | None, new: Template) -> Place:
    lines = new.source.rstrip("\n").split("\n")
    pairs = zip_longest(old.source.split("\n") if old else (), lines)
    first = next((number for number, (was, now) in enumerate(pairs) if was != now), 0)
    return new.place.below(min(first, len(lines) - 1))
