"""Sample conversations, as the model will see them."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.plan.conversation import Conversation, Exchange
from resbench.plan.plan import Cell, Plan
from resbench.plan.synthetic import ideal_answer, play
from resbench.report.document import Block, Heading, Paragraph, Verbatim
from resbench.text import Json, as_text, listing


def planned_cell(plan: Plan, cell: Cell) -> Json:
    """A cell as `plan --json` prints it. A prompt that reads earlier replies is rendered with ideal ones."""
    conversation = play(plan, cell, ideal_answer)
    turns = [_planned_turn(conversation, exchange) for exchange in _asked(conversation)]
    return {**plan.names(cell), "system": plan.script(cell).system, "turns": turns}


def _asked(conversation: Conversation) -> list[Exchange]:
    return [each for each in conversation.course if each.result.outcome not in ("omitted", "skipped")]


def _planned_turn(conversation: Conversation, exchange: Exchange) -> Json:
    step = exchange.step
    turn: Json = {"name": step.turn.name, "prompt": conversation.prompt_of(exchange), "ideal": step.ideal}
    if step.options:
        turn["options"] = list(step.options)
    if step.turn.judge:
        turn["judge"] = step.turn.judge
    if exchange.result.scripted:
        turn["reply"] = exchange.reply.text
    if step.turn.reacts:
        turn["depends_on_replies"] = True
    return turn


def sample_conversations(plan: Plan, scenario: int | None = None, most: int = 1000) -> Iterator[Block]:
    """A conversation under each of the first `most` conditions: of this scenario, or else of the first that it has."""
    protocol = plan.protocol
    candidates = range(len(protocol.scenarios.ids)) if scenario is None else [scenario]
    for number, condition in enumerate(protocol.conditions[:most]):
        cells = (plan.cell_at(0, number, each, 1) for each in candidates)
        if cell := next(filter(plan.steps, cells), None):
            yield Heading(f"Condition {condition.name}, scenario {protocol.scenarios.ids[cell.scenario]}", 3)
            yield from _sample(play(plan, cell, ideal_answer))


def _sample(conversation: Conversation) -> Iterator[Block]:
    for message in conversation.opening():
        yield from _captioned("System message", message.text)
    for exchange in _asked(conversation):
        yield from _captioned(_turn_caption(exchange), conversation.prompt_of(exchange))
        if exchange.result.scripted:
            yield from _captioned("Scripted reply", exchange.reply.text)


def _captioned(caption: str, text: str) -> list[Block]:
    return [Paragraph([("dim", caption)]), Verbatim(text)]


def _turn_caption(exchange: Exchange) -> str:
    step = exchange.step
    facts = []
    if step.turn.judge:
        facts.append(f"to the judge {step.turn.judge}")
    if step.options:
        facts.append(f"options {listing(step.options)}")
    if step.ideal is not None:
        facts.append(f"ideal {as_text(step.ideal)}")
    if step.turn.reacts:
        facts.append("shown with made-up earlier replies")
    if not facts:
        return f"Turn {step.turn.name}"
    return f"Turn {step.turn.name} ({'; '.join(facts)})"
