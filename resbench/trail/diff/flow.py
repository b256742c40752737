"""What changed in the parts of a presentation that are evaluated as a conversation runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from resbench.expressions import Expression, Template
from resbench.expressions.canonical import canonical
from resbench.plan.hashes import same
from resbench.problems import Place
from resbench.protocol.presentation import Assignment, Loop, Presentation, SetState, Settings, Tool, Turn
from resbench.text import as_text, compact_json
from resbench.trail.diff.changes import Change
from resbench.trail.diff.words import in_context, word_diff


class Part(NamedTuple):
    """One thing that a protocol states."""

    name: str
    form: Any  # what is hashed of it
    text: str
    place: Place


def flow_changes(old: Presentation, new: Presentation) -> Iterator[Change]:
    """Every such part that was added, removed or changed. A turn that came or went as a whole is listed elsewhere."""
    shared = {turn.name for turn in old.turns} & {turn.name for turn in new.turns}
    reacting = {turn.name for turn in (*old.turns, *new.turns) if turn.reacts and turn.name in shared}
    before = {part.name: part for part in _parts(old, reacting)}
    after = {part.name: part for part in _parts(new, reacting)}
    for name in {**before, **after}:
        was = before.get(name)
        now = after.get(name)
        if was and now and same(was.form, now.form):
            continue
        words = in_context(word_diff(was.text if was else "", now.text if now else ""))
        yield Change(name, now.place if now else ("presentation",), words)


def _parts(presentation: Presentation, turns: set[str]) -> Iterator[Part]:
    yield from _formula("`opening`", presentation.opening)
    yield from _settings("the presentation", presentation.settings)
    yield from _assignments("`state`", presentation.state)
    for partner in presentation.partners:
        yield Part(f"participant {partner.name}", True, partner.name, partner.place)
        yield from _formula(f"the `system` of participant {partner.name}", partner.system)
    for name, system in presentation.judge_systems.items():
        yield from _formula(f"the `system` of judge {name}", system)
    for tool in presentation.tools.values():
        yield from _tool(tool)
    for loop in presentation.loops.values():
        yield from _formula(f"the `each` of loop {loop.name}", loop.each)
        yield from _formula(f"the `until` of loop {loop.name}", loop.until)
    sets = [item for _, item in presentation.items() if isinstance(item, SetState)]
    for number, item in enumerate(sets, 1):
        yield from _assignments(f"`set` number {number}", item.assignments)
        yield from _formula(f"the `when` of `set` number {number}", item.when)
    for turn in presentation.turns:
        if turn.name in turns:
            yield from _turn(turn)
    if presentation.is_interactive:
        outline = _outline(presentation.flow)
        yield Part("the order of turns, loops and `set`s", outline, outline, presentation.flow[0].place)


def _turn(turn: Turn) -> Iterator[Part]:
    owner = f"turn {turn.name}"
    if turn.pieces:
        forms = [canonical(template) for template in turn.templates]
        lines = [f"image: {each.source}" if each in turn.images else each.source for each in turn.templates]
        kinds = [each in turn.images for each in turn.templates]
        yield Part(f"the `prompt` of {owner}", [forms, kinds], "\n".join(lines), turn.templates[0].place)
    for key, formula in (("when", turn.when), ("reply", turn.reply), ("prefill", turn.prefill), ("tools", turn.tools)):
        yield from _formula(f"the `{key}` of {owner}", formula)
    yield from _settings(owner, turn.settings)
    plain = {
        "speaker": turn.speaker.source if isinstance(turn.speaker, Expression) else turn.speaker,
        "fresh": turn.fresh,
        "unblinded": turn.unblinded,
        "max_steps": turn.tools and turn.max_steps,
        "answer": turn.has_live_space and compact_json(turn.written_answer),
    }
    for key, value in plain.items():
        if value:
            yield Part(f"the `{key}` of {owner}", value, as_text(value), turn.place)


def _tool(tool: Tool) -> Iterator[Part]:
    owner = f"tool {tool.name}"
    parameters = compact_json(tool.parameters)
    yield from _formula(f"the `description` of {owner}", tool.description)
    yield Part(f"the `parameters` of {owner}", parameters, parameters, tool.place)
    yield from _formula(f"the `returns` of {owner}", tool.returns)
    yield from _assignments(f"the `set` of {owner}", tool.assignments)
    if tool.ends:
        yield Part(f"the `ends` of {owner}", True, "true", tool.place)


def _formula(name: str, formula: Expression | Template | None) -> Iterator[Part]:
    if formula:
        yield Part(name, canonical(formula), formula.source, formula.place)


def _settings(owner: str, settings: Settings) -> Iterator[Part]:
    for keys, value in settings.items():
        yield from _formula(f"the setting {'.'.join(keys)} of {owner}", value)


def _assignments(name: str, assignments: tuple[Assignment, ...]) -> Iterator[Part]:
    if assignments:
        text = "\n".join(f"{each.variable}: {each.value.source}" for each in assignments)
        yield Part(name, [each.canonical() for each in assignments], text, assignments[0].value.place)


def _outline(items: Iterable[Turn | SetState | Loop]) -> str:
    names = []
    for item in items:
        if isinstance(item, Loop):
            names.append(f"{item.name} ( {_outline(item.body)} )")
        else:
            names.append(item.name if isinstance(item, Turn) else "set")
    return ", ".join(names)
