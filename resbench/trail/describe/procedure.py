"""A protocol's conversation in words: its turns, loops, state and tools."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.expressions import DRAWS, Expression
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Assignment, Loop, SetState, Settings, Tool, Turn
from resbench.report.definitions import formulas
from resbench.report.document import Block, Bullets, Paragraph, RichText, code, joined, sentence, strong
from resbench.report.phrases import Phrases
from resbench.text import compact_json, counted, one_line


def describe_procedure(protocol: Protocol) -> Iterator[Block]:
    """What happens in one cell."""
    presentation = protocol.presentation
    say = Phrases(protocol)
    system = "a system message and " if presentation.system else ""
    if presentation.opening:
        yield Paragraph(sentence("The model first sees the earlier messages in ", _source(presentation.opening), "."))
    if presentation.settings:
        yield Paragraph(sentence("Each call to the model also sets ", _settings(presentation.settings), "."))
    if presentation.state:
        yield Paragraph(sentence("The state starts as ", _assignments(presentation.state), "."))
    yield Paragraph(f"A conversation has {system}these turns, whose wording the appendix shows:")
    items: list[RichText | Bullets] = []
    for item in presentation.flow:
        if isinstance(item, Loop):
            items += [_loop(item), Bullets([_item(inner, say) for inner in item.body])]
        else:
            items.append(_item(item, say))
    yield Bullets(items)
    if presentation.tools:
        yield Paragraph("The tools are scripted, and act on nothing outside the conversation:")
        yield Bullets([_tool(tool) for tool in presentation.tools.values()])
    if any(DRAWS in part.names for part in presentation.parts()):
        yield Paragraph("Random draws follow from the seed, and are the same under every condition and model.")
    if presentation.is_interactive:
        yield Paragraph(
            "A conversation stops early if a call fails, or if its state or its next turn needs an answer that is"
            " missing. It is then incomplete, and its state and its list of rounds count as missing."
        )


def _loop(loop: Loop) -> RichText:
    until = sentence(", or until ", _source(loop.until), " holds after a round") if loop.until else None
    return sentence(strong(loop.name), ": a round for each item of ", _source(loop.each), until, ". In each:")


def _item(item: Turn | SetState, say: Phrases) -> RichText:
    if isinstance(item, Turn):
        return _turn(item, say)
    where = sentence(", but only where ", _source(item.when)) if item.when else None
    return sentence("The state becomes ", _assignments(item.assignments), where, ".")


def _turn(turn: Turn, say: Phrases) -> RichText:
    remarks: list[RichText] = [sentence(strong(turn.name), ": ", _who_replies(turn))]
    if turn.when:
        remarks.append(sentence("This happens only where ", say(turn.when)))
    if any(map(turn.is_live, turn.templates)):
        remarks.append("The message depends on the conversation so far")
    if turn.images:
        remarks.append(sentence("It shows the image ", joined(" and ", [code(each.source) for each in turn.images])))
    if turn.fresh:
        remarks.append("The speaker sees only its system message and this one, which leaves no history")
    if turn.prefill:
        remarks.append(sentence("The reply is made to start with ", code(one_line(turn.prefill.source))))
    if turn.tools:
        steps = counted(turn.max_steps, "step")
        remarks.append(sentence("The tools ", _source(turn.tools), f" are on offer, for up to {steps}"))
    if turn.settings:
        remarks.append(sentence("The call sets ", _settings(turn.settings)))
    if turn.judge:
        remarks.append("Its scores are model-labelled")
    if turn.reply:
        remarks.append("Where the protocol scripts the reply, no call is made")
    return sentence(joined(". ", remarks), ".")


def _who_replies(turn: Turn) -> RichText:
    if turn.judge:
        knows = "may be shown the condition" if turn.unblinded else "is not told the condition or the model"
        return f"the judge {turn.judge} replies in a conversation of its own, and {knows}"
    if isinstance(turn.speaker, Expression):
        return sentence("the speaker that ", _source(turn.speaker), " names replies to a user message")
    if turn.speaker:
        return f"the participant {turn.speaker} replies in a conversation of its own"
    return "the model replies to a user message"


def _tool(tool: Tool) -> RichText:
    description = code(one_line(tool.description.source))
    remarks: list[RichText] = [sentence(strong(tool.name), " is described as ", description)]
    if tool.parameters.get("properties"):
        remarks.append(sentence("It takes ", code(compact_json(tool.parameters))))
    if tool.assignments:
        remarks.append(sentence("A call sets ", _assignments(tool.assignments)))
    if tool.returns:
        remarks.append(sentence("It returns ", code(one_line(tool.returns.source))))
    if tool.ends:
        remarks.append("It ends the turn")
    return sentence(joined(". ", remarks), ".")


def _assignments(assignments: tuple[Assignment, ...]) -> RichText:
    return joined(", ", formulas(assignments))


def _settings(settings: Settings) -> RichText:
    return joined(", ", [code(f"{'.'.join(keys)} = {value.source}") for keys, value in settings.items()])


def _source(expression: Expression) -> RichText:
    return code(expression.source)
