"""What changed in the conversations."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from resbench.expressions import Template
from resbench.expressions.canonical import canonical
from resbench.plan.conversation import Conversation
from resbench.plan.digests import field_value, fields_read_late, late_ideals, steering_turns
from resbench.plan.hashes import same
from resbench.plan.images import image_paths
from resbench.plan.plan import Plan
from resbench.plan.slots import Slot
from resbench.plan.synthetic import ideal_answer, play
from resbench.problems import Place
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.protocol.references import FieldReference
from resbench.text import Json
from resbench.trail.diff.cells import CellGroup, CellGroups, Match, match_batches
from resbench.trail.diff.changes import Change, from_to, is_same_data, spelled
from resbench.trail.diff.flow import flow_changes
from resbench.trail.diff.words import in_context, word_diff
from resbench.workers import map_in_workers

_SYSTEM = "system message"
_MOST_EXAMPLES = 3
_ROUNDS_COMPARED = 2  # a change in later ones still shows, in the part or the field that causes it


def prompt_changes(old: Plan, new: Plan) -> Iterator[Change]:
    """The changes to what is written in the presentation, then those to the messages of the cells."""
    yield from _new_conditions(old.protocol, new)
    before = {turn.name: turn for turn in old.protocol.turns}
    steering = steering_turns(old.protocol).keys() & steering_turns(new.protocol).keys()
    for turn in new.protocol.turns:
        if turn.name in before:
            yield from _turn_changes(before[turn.name], turn, turn.name in steering)
    yield from flow_changes(old.protocol.presentation, new.protocol.presentation)
    yield from _steering_ideals(old.protocol, new.protocol)
    if old.protocol.latin_fields != new.protocol.latin_fields:
        yield Change(from_to("order, latin", old.protocol.latin_fields, new.protocol.latin_fields), ("order",))
    if old.rendering.prompt_digest != new.rendering.prompt_digest or new.has_live_parts:
        for group in _changed_cells(old, new):
            place = _cause(old.protocol, new.protocol, group)
            yield Change(group.summary(new.protocol), place, group.words, cells=group.cells)


def _new_conditions(old: Protocol, plan: Plan) -> Iterator[Change]:
    """An example of each added condition. It has no older text to be compared with, so it is shown whole."""
    known = {each.name for each in old.conditions}
    new = plan.protocol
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
    summary = None
    if old.answer.logprobs != new.answer.logprobs:
        summary = from_to(f"turn {new.name}, logprobs", old.answer.logprobs, new.answer.logprobs)
    elif old.answer.enforces != new.answer.enforces:
        summary = from_to(f"turn {new.name}, enforce", old.answer.enforces, new.answer.enforces)
    elif steers and not same(old.answer.canonical(), new.answer.canonical()):
        summary = f"the parser of turn {new.name} changed, and it decides what is sent"
    elif new.reacts and old.answer.labels != new.answer.labels:
        summary = from_to(f"turn {new.name}, labels", old.answer.labels, new.answer.labels)
    if summary:
        yield Change(summary, new.answer_place, is_echo=True)


def _steering_ideals(old: Protocol, new: Protocol) -> Iterator[Change]:
    before = late_ideals(old)
    steering = steering_turns(new)
    for name, ideal in late_ideals(new).items():
        if steering.get(name) and name in before and not same(canonical(before[name]), canonical(ideal)):
            words = in_context(word_diff(before[name].source, ideal.source))
            yield Change(f"the ideal of turn {name}, on which the conversation depends", ideal.place, words)


def _changed_cells(old: Plan, new: Plan) -> CellGroups:
    hidden_before = _HiddenInputs(old)
    hidden_after = _HiddenInputs(new)

    def edits_in(match: Match) -> Iterator[tuple[str, str, str]]:
        """Each part of the conversation that differs, with its old and its new text."""
        before = _texts(old, match.old)
        after = _texts(new, match.new)
        if bool(before) != bool(after):
            yield "now run" if after else "no longer run", "", ""
        elif before != after:
            for part in {**before, **after}:
                if (was := before.get(part, "")) != (now := after.get(part, "")):
                    yield part, was, now
        elif hidden_after.exists:
            earlier = hidden_before.values(match.old)
            for part, value in hidden_after.values(match.new).items():
                if not is_same_data(earlier.get(part, value), value):
                    yield part, *spelled(earlier[part], value)

    def compare(batch: Iterator[Match]) -> list[tuple[Match, tuple[str, str, str]]]:
        return [(match, edit) for match in batch for edit in edits_in(match)]

    groups = CellGroups()
    for found in map_in_workers(compare, match_batches(old, new), new.rendering.count):
        for match, (part, was, now) in found:
            groups.add(part, match, was, now)
    return groups


def _texts(plan: Plan, slot: Slot) -> dict[str, str]:
    """Each message of a cell. Those that read replies are rendered with ideal ones."""
    steps = plan.rendering.steps(*slot)
    if not steps:
        return {}
    script = plan.rendering.script(*slot)
    texts = {_SYSTEM: script.system or ""}
    for step in steps:
        name = step.turn.name
        texts[f"turn {name}"] = script.prompts[step.turn.number] or ""
        texts[f"scripted reply to {name}"] = step.scripted
        if step.turn.images:
            shown = image_paths(step, plan.rendering.scope(*slot), plan.protocol.presentation.loops)
            files = [f"{path} (SHA-256 {plan.images.at(path).sha256[:12]})" for _, path in shown]
            texts[f"images of turn {name}"] = "\n".join(files)
    if plan.has_live_parts:
        texts |= _played_texts(play(plan, plan.cell_at(0, *slot), ideal_answer))
    return texts


def _played_texts(conversation: Conversation) -> dict[str, str]:
    """A turn in a loop has a line for each of its first rounds."""
    lines: dict[str, list[str]] = {}
    for exchange in conversation.exchanges:
        name = exchange.step.turn.name
        if (exchange.round or 0) > _ROUNDS_COMPARED:
            continue
        lines.setdefault(f"turn {name}", []).append(conversation.prompt_of(exchange))
        if exchange.result.scripted:
            lines.setdefault(f"scripted reply to {name}", []).append(exchange.reply.text)
    return {part: "\n".join(texts) for part, texts in lines.items()}


class _HiddenInputs:
    """What can change a conversation without showing in the one that ideal replies give."""

    def __init__(self, plan: Plan) -> None:
        self._rendering = plan.rendering
        self._steering = steering_turns(plan.protocol)
        self._reads = fields_read_late(plan.protocol)
        self.exists = bool(self._steering or self._reads) or plan.has_live_parts

    def values(self, slot: Slot) -> Json:
        """Each such value of a cell, by its description."""
        found: Json = {}
        for step in self._rendering.steps(*slot):
            turn = step.turn
            shows_options_late = turn.reacts and any("options" in part.names for part in turn.parts())
            if turn.name in self._steering or shows_options_late:
                found[f"the options of turn {turn.name}, on which the conversation depends"] = step.options
            if self._steering.get(turn.name):
                found[f"the ideal of turn {turn.name}, on which the conversation depends"] = step.ideal
            if turn.reacts:
                found[f"turn {turn.name}, which runs only after some replies"] = "possible"
        scope = self._rendering.scope(*slot)
        for owner, named in self._reads:
            for key in scope[owner] if named is None else [named]:
                value = field_value(scope, FieldReference(owner, key))
                found[f"{owner}.{key}, which a turn reads after a reply"] = value
        return found


def _cause(old: Protocol, new: Protocol, group: CellGroup) -> Place:
    """The line that most likely made the change: in a template, a condition or a scenario."""
    was = _templates(old).get(group.part)
    now = _templates(new).get(group.part)
    if now and not same(canonical(was), canonical(now)):
        return _first_changed_line(was, now)
    condition = new.conditions[group.example.new.condition]
    turns = {f"turn {turn.name}": turn for turn in new.turns}
    if old.conditions[group.example.old.condition].variables != condition.variables:
        return condition.place
    if place := _changed_scenario(old, new, group.example):
        return place
    return turns[group.part].place if group.part in turns else condition.place


def _changed_scenario(old: Protocol, new: Protocol, match: Match) -> Place | None:
    scenarios = new.scenarios
    number = match.new.scenario
    if old.scenarios.rows[match.old.scenario] == scenarios.rows[number]:
        return None
    return scenarios.place(number)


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
