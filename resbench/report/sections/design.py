"""What was done, for a reader who has not seen the protocol."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from urllib.parse import urlencode

from resbench.expressions import Expression
from resbench.plan.plan import Cell, Plan
from resbench.protocol.design import Condition
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Assignment, Loop, Presentation, Turn
from resbench.report.conversations import tool_line
from resbench.report.document import (
    Block,
    Box,
    Bullets,
    Heading,
    Paragraph,
    RichText,
    Table,
    Verbatim,
    code,
    dim,
    joined,
    link,
    sentence,
    strong,
)
from resbench.report.numbers import figure
from resbench.report.passages import scenes
from resbench.report.phrases import Phrases
from resbench.report.run_report import RunReport
from resbench.text import counted, listing, one_line, shorten

_MOST_ROWS = 40
_MOST_TURNS = 20
_MOST_PASSAGES = 6
_LONGEST_PASSAGE = 1200
_MARGIN = " Its margin is the log-probability of that option less that of its best rival."


def design(report: RunReport, with_stimuli: bool) -> Iterator[Block]:
    """The conditions, turns, state, tools and exclusions, with the authors' notes. Only the page has stimuli."""
    protocol = report.plan.protocol
    about = report.results["protocol"]
    say = report.analysis.say
    first = report.plan.cell(min(report.plan.order))
    yield Heading("Design", anchor="design")
    yield Paragraph(sentence(*_size(protocol), _link_to_set(report.plan, first) if with_stimuli else ""))
    yield from _conditions(protocol)
    yield Paragraph("A conversation has these turns:" if len(protocol.turns) > 1 else "A conversation has one turn:")
    items = [_turn(turn, say, with_stimuli) for turn in protocol.turns[:_MOST_TURNS]]
    if len(protocol.turns) > _MOST_TURNS:
        items.append(f"and {len(protocol.turns) - _MOST_TURNS:,} more.")
    yield Bullets(items)
    for loop in protocol.presentation.loops.values():
        yield Paragraph(_loop(loop, say))
    if with_stimuli:
        yield from _tools(report, first)
    yield from _state(protocol.presentation, say)
    yield Paragraph(sentence(*_inference(protocol, say)))
    if about["sample_size"]:
        yield Paragraph(sentence(strong("Sample size."), f" {about['sample_size']}"))
    if about["notes"]:
        yield Paragraph(sentence(strong("The authors' notes."), f" {about['notes']}"))
    if with_stimuli:
        yield Box("on-paper", list(_example(report, first)))


def unblinded_judges(protocol: Protocol) -> Iterator[Block]:
    """A warning, if some judge can tell the condition."""
    if turns := [turn.name for turn in protocol.turns if turn.unblinded]:
        text = f" In {listing(turns)}, the judge sees text that depends on the condition, and so may guess it."
        yield Box("warning", [Paragraph(sentence(strong("Unblinded judge."), text))])


def _size(protocol: Protocol) -> Iterator[RichText]:
    who = "Each model was" if len(protocol.models) > 1 else "The model was"
    scenarios = counted(len(protocol.scenarios.ids), "scenario")
    times = f", {protocol.repeats:,} times over" if protocol.repeats > 1 else ""
    yield f"{who} given {scenarios} under {counted(len(protocol.conditions), 'condition')}{times}. A "
    yield strong("cell")
    yield " is one such conversation. A "
    yield strong("set")
    yield f" is a model's cells for one scenario{' and repeat' if times else ''}, one under each condition."


def _link_to_set(plan: Plan, cell: Cell) -> RichText:
    names = plan.names(cell)
    target = urlencode({key: names[key] for key in ("scenario", "model")}, errors="replace")
    return sentence(" ", link("Read the first set, to see how the conditions differ.", target))


def _loop(loop: Loop, say: Phrases) -> RichText:
    rounds = sentence("a round for each item of ", say(loop.each))
    if fixed := re.fullmatch(r"range\((\d+)\)", loop.each.source):
        rounds = sentence("up to " if loop.until else "", counted(int(fixed[1]), "round"))
    return sentence("The loop ", strong(loop.name), " has ", rounds, say.clause(", and ends once ", loop.until), ".")


def _tools(report: RunReport, cell: Cell) -> Iterator[Block]:
    """Which are on offer may depend on the replies, so they are read from the conversation."""
    tools = dict.fromkeys(tool for exchange in report.conversation(cell).course for tool in exchange.step.tools)
    if tools:
        yield Paragraph("The tools are scripted. In the first cell, the model is told this of them:")
        yield Bullets([tool_line(tool, report.plan.scope(cell)) for tool in tools])


def _state(presentation: Presentation, say: Phrases) -> Iterator[Block]:
    """How each variable starts and changes, since the measures speak of its final value."""
    if not presentation.state:
        return
    items = _assignments("At the start", presentation.state)
    moment = "Before the first turn"
    for loop, item in presentation.items():
        if isinstance(item, Turn):
            moment = f"After the turn {item.name}"
            continue
        rounds = f", in each round of ‘{loop.name}’" if loop else ""
        items += _assignments(sentence(moment, rounds, say.clause(", only if ", item.when)), item.assignments)
    for tool in presentation.tools.values():
        if tool.assignments:
            items += _assignments(f"When {tool.name} is called", tool.assignments)
    yield Paragraph("Each cell keeps a state, whose variables are set as follows:")
    yield Bullets(items)


def _assignments(when: RichText, assignments: Sequence[Assignment]) -> list[RichText | Bullets]:
    formulas = [code(one_line(f"{each.variable} = {each.value.source}")) for each in assignments]
    return [sentence(when, ":"), Bullets(formulas)]


def _example(report: RunReport, cell: Cell) -> Iterator[Block]:
    """The start of one conversation, for a printed page, on which no link can be followed."""
    names = report.plan.names(cell)
    yield Paragraph("The conversation of {model} for scenario {scenario}, under {condition}, starts:".format_map(names))
    passages = ((scene.title, each) for scene in scenes(report.conversation(cell)) for each in scene.passages)
    for title, passage in islice(passages, _MOST_PASSAGES):
        yield Paragraph(dim(f"{title} · {passage.caption}" if title else passage.caption))
        if passage.kind != "image":
            yield Verbatim(shorten(passage.text, _LONGEST_PASSAGE))


def _inference(protocol: Protocol, say: Phrases) -> Iterator[RichText]:
    units = [say(unit.expression) if unit.expression else f"the {unit.name}" for unit in protocol.scoring.units]
    yield sentence("The unit of inference is ", joined(" crossed with ", units), ".")
    for name, reason in protocol.scoring.exclude.items():
        yield sentence(" A set is excluded from every measure, as ", strong(name), ", where ", say(reason), ".")


def _conditions(protocol: Protocol) -> Iterator[Block]:
    """Each condition or, where factors are crossed, each level, with the variables that set it apart."""
    conditions = protocol.conditions
    are_all_crossed = all(factor in condition.variables for factor in protocol.factors for condition in conditions)
    if len(protocol.factors) > 1 and are_all_crossed:
        yield Paragraph("The conditions are the combinations of these factors:")
        header = ["Factor", "Level"]
        rows = []
        for factor in protocol.factors:
            levels: dict[str, list[Condition]] = {}
            for condition in conditions:
                levels.setdefault(figure(condition.variables[factor]), []).append(condition)
            rows += [[factor, level, _differences(own, conditions, factor)] for level, own in levels.items()]
    else:
        header = ["Condition"]
        only_factor = protocol.factors if len(protocol.factors) == 1 else ()  # its level is the condition's name
        rows = [[condition.name, _differences([condition], conditions, *only_factor)] for condition in conditions]
    shown = rows[:_MOST_ROWS]
    yield Table([*header, "What differs"], shown, len(header) + 1, len(header)).without_empty_columns()
    if len(rows) > len(shown):
        yield Paragraph(f"The first {len(shown)} of {len(rows):,} are shown.")


def _differences(own: Sequence[Condition], conditions: Sequence[Condition], *named: str) -> str:
    """The variables that these conditions share, and that not all the conditions do."""
    differences = []
    for key, value in own[0].variables.items():
        if key not in ("name", *named) and _all_have(own, key, value) and not _all_have(conditions, key, value):
            differences.append(f"{key}: {shorten(one_line(figure(value)), 200) or '(nothing)'}")
    return " · ".join(differences)


def _all_have(conditions: Sequence[Condition], key: str, value: object) -> bool:
    return all(condition.variables.get(key) == value for condition in conditions)


def _speaker(turn: Turn, say: Phrases) -> RichText:
    if turn.judge:
        return f", answered by the judge {turn.judge}"
    if isinstance(turn.speaker, Expression):
        return say.clause(", answered by ", turn.speaker)
    return f", answered by the participant ‘{turn.speaker}’" if turn.speaker else ""


def _script(turn: Turn, with_stimuli: bool) -> RichText:
    if not turn.reply:
        return ""
    text = " The protocol scripts this reply, in some or all cells, and the model is then not asked"
    if not with_stimuli:
        return f"{text}."
    return sentence(f"{text}: ", code(shorten(one_line(turn.reply.source), _LONGEST_PASSAGE)))


def _turn(turn: Turn, say: Phrases, with_stimuli: bool) -> RichText:
    return sentence(
        strong(turn.name),
        f", in each round of the loop ‘{turn.loop}’" if turn.loop else "",
        _speaker(turn, say),
        say.clause(", with the tools ", turn.tools),
        say.clause(", asked only if ", turn.when),
        ": a reply that calls no tool is valid when " if turn.tools else ": a reply is valid when ",
        turn.answer.describe(),
        ".",
        say.clause(" It is correct when its answer is ", turn.ideal, "."),
        _MARGIN if turn.answer.logprobs and turn.ideal else "",
        _script(turn, with_stimuli),
    )
