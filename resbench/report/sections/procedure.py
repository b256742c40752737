"""What happens in one conversation: its turns, loops, tools and state."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from resbench.expressions import Expression
from resbench.plan.plan import Cell
from resbench.protocol.presentation import Assignment, Loop, Presentation, Turn
from resbench.report.conversations import tool_line
from resbench.report.definitions import formulas, reading_rule
from resbench.report.document import Block, Bullets, Paragraph, RichText, code, sentence, strong
from resbench.report.phrases import Phrases
from resbench.report.run_report import RunReport
from resbench.text import counted, one_line, shorten

LONGEST_PASSAGE = 1200  # characters
_MOST_TURNS = 20


def procedure(report: RunReport, first: Cell, with_stimuli: bool) -> Iterator[Block]:
    """With stimuli, it also gives the scripted replies, and the tools as the `first` cell has them."""
    protocol = report.plan.protocol
    say = report.analysis.say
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


def _turn(turn: Turn, say: Phrases, with_stimuli: bool) -> RichText:
    return sentence(
        strong(turn.name),
        f", in each round of the loop ‘{turn.loop}’" if turn.loop else "",
        _speaker(turn, say),
        say.clause(", with the tools ", turn.tools),
        say.clause(", asked only if ", turn.when),
        ": ",
        reading_rule(turn, say),
        _script(turn, with_stimuli),
    )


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
    return sentence(f"{text}: ", code(shorten(one_line(turn.reply.source), LONGEST_PASSAGE)))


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
    return [sentence(when, ":"), Bullets(formulas(assignments))]
