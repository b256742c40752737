"""Conversations as text: samples of those that a protocol plans, and those that a run recorded."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING

from resbench.plan.conversation import Conversation
from resbench.plan.exchange import Exchange
from resbench.plan.plan import Cell, Plan
from resbench.plan.steps import text_of
from resbench.plan.synthetic import ideal_answer, play, with_every_tool
from resbench.problems import UsageError, suggest
from resbench.protocol.presentation import Tool
from resbench.report.document import Block, Bullets, Heading, Paragraph, RichText, Verbatim, code, dim, sentence
from resbench.report.passages import Passage, Scene, facts_of, scenes
from resbench.text import Json, as_text, compact_json, counted, listing
from resbench.transcript import Image

if TYPE_CHECKING:
    from resbench.report.run_report import RunReport

_MOST_ROUNDS = 2  # the second shows how a round reads the one before


def planned_cell(plan: Plan, cell: Cell) -> Json:
    """A cell as `plan --json` prints it. A prompt that reads earlier replies is rendered with ideal ones."""
    conversation = play(plan, cell, ideal_answer)
    planned = {**plan.names(cell), "system": plan.script(cell).system}
    if earlier := [message for message in conversation.opening() if message.role != "system"]:
        planned["opening"] = [{"role": message.role, "text": message.text} for message in earlier]
    planned["turns"] = [_planned_turn(conversation, each) for each in conversation.course if each.was_asked]
    return planned


def _planned_turn(conversation: Conversation, exchange: Exchange) -> Json:
    step = exchange.step
    speaker = conversation.plan.participant(conversation.cell, step.turn)
    optional = {
        "options": list(step.options),
        "judge": step.turn.judge,
        "reply": exchange.result.scripted and exchange.reply.text,
        "depends_on_replies": _depends_on_replies(exchange),
        "round": exchange.round,
        "speaker": speaker.role == "partner" and speaker.speaker,
        "images": [part.sha256 for part in exchange.extras.parts or () if isinstance(part, Image)],
        "prefill": exchange.extras.prefill,
        "settings": exchange.extras.settings,
        "tools": [tool.name for tool in step.tools],
        "fresh": step.turn.fresh,
    }
    turn = {"name": step.turn.name, "prompt": conversation.prompt_of(exchange), "ideal": step.ideal}
    return turn | {key: value for key, value in optional.items() if value}


def _depends_on_replies(exchange: Exchange) -> bool:
    turn = exchange.step.turn
    return any(map(turn.is_live, turn.sent_parts()))


def sample_conversations(plan: Plan, scenario: int | None = None, most: int = 1000) -> Iterator[Block]:
    """A conversation under each of the first `most` conditions: of this scenario, or else of the first that it has."""
    protocol = plan.protocol
    candidates = range(len(protocol.scenarios.ids)) if scenario is None else [scenario]
    for number, condition in enumerate(protocol.conditions[:most]):
        cells = (plan.cell_at(0, number, each, 1) for each in candidates)
        if cell := next(filter(plan.steps, cells), None):
            yield Heading(f"Condition {condition.name}, scenario {protocol.scenarios.ids[cell.scenario]}", 3)
            yield from _sample(play(plan, cell, with_every_tool))


def recorded_conversations(report: RunReport, scenario: int) -> Iterator[Block]:
    """Every conversation of one scenario, in a run that has ended."""
    plan = report.plan
    for model, repeat in product(range(len(plan.protocol.models)), range(1, plan.protocol.repeats + 1)):
        for cell in plan.set_of(model, scenario, repeat):
            title = "{model}, scenario {scenario}, condition {condition}".format_map(plan.names(cell))
            yield Heading(f"{title}, repeat {repeat}" if plan.protocol.repeats > 1 else title)
            for scene in scenes(report.conversation(cell), report.retried):
                yield from _recorded(plan, scene)


def _recorded(plan: Plan, scene: Scene) -> Iterator[Block]:
    if scene.title:
        yield Heading(scene.title, 3)
    yield from _passages(plan, scene.passages)
    if scene.exchange:
        result = scene.exchange.result
        facts = "; ".join(f"{name}: {value}" for name, value in facts_of(result))
        verdict = {True: "; correct", False: "; not correct", None: ""}[result.correct]
        yield Paragraph(facts + verdict)


def scenario_number(plan: Plan, name: str) -> int:
    """The place of the scenario that a user names."""
    ids = plan.protocol.scenarios.ids
    if name not in ids:
        raise UsageError(f"there is no scenario '{name}'; {suggest(name, ids)}")
    return ids.index(name)


def _sample(conversation: Conversation) -> Iterator[Block]:
    is_interactive = conversation.plan.protocol.presentation.is_interactive
    is_skipping = False
    for scene in scenes(conversation):
        exchange = scene.exchange
        if exchange is None:
            if not is_skipping:
                yield from _passages(conversation.plan, scene.passages)
        elif (exchange.round or 0) > _MOST_ROUNDS:
            if not is_skipping:
                rounds, _ = conversation.rounds(str(exchange.step.turn.loop))
                yield Paragraph(dim(f"With these made-up replies, it goes on to round {len(rounds):,}."))
            is_skipping = True
        elif exchange.was_asked:
            is_skipping = False
            yield from _turn(conversation, scene, exchange, shows_replies=is_interactive)


def _turn(conversation: Conversation, scene: Scene, exchange: Exchange, shows_replies: bool) -> Iterator[Block]:
    facts = "; ".join(_facts(exchange))
    yield Paragraph(dim(f"{scene.title} ({facts})" if facts else scene.title))
    if exchange.step.tools:
        yield Paragraph(dim(f"Tools on offer, for up to {counted(exchange.step.turn.max_steps, 'step')}"))
        scope = conversation.plan.scope(conversation.cell)
        yield Bullets([tool_line(tool, scope) for tool in exchange.step.tools])
    for number, passage in enumerate(scene.passages):
        if passage.kind == "prompt" and number == 0 and not exchange.step.tools:
            yield Verbatim(passage.text)  # right below the turn's title, it needs no caption
        elif passage.kind == "call":
            yield Paragraph(sentence(dim("Made-up tool call: "), code(passage.text)))
        elif passage.kind != "reply" or exchange.result.scripted:
            yield from _passages(conversation.plan, [passage])
        elif shows_replies:
            yield Paragraph(sentence(dim("Made-up reply: "), passage.text))
    if exchange.extras.prefill:
        yield Paragraph(dim("The reply is started with"))
        yield Verbatim(exchange.extras.prefill)


def _facts(exchange: Exchange) -> Iterator[str]:
    step = exchange.step
    if step.options:
        yield f"options {listing(step.options)}"
    if step.ideal is not None:
        yield f"ideal {as_text(step.ideal)}"
    if exchange.extras.settings:
        yield f"settings {compact_json(exchange.extras.settings)}"
    if _depends_on_replies(exchange):
        yield "shown with made-up earlier replies"


def tool_line(tool: Tool, scope: Json) -> RichText:
    """A tool's name and parameters, and its description as it reads in this scope."""
    signature = f"{tool.name}({', '.join(tool.parameters.get('properties', ()))})"
    ending = dim(" It ends the turn.") if tool.ends else ""
    return sentence(code(signature), f": {text_of(tool.description, scope)}", ending)


def _passages(plan: Plan, passages: list[Passage]) -> Iterator[Block]:
    for passage in passages:
        if passage.kind == "image":
            image = plan.images[passage.text]
            yield Paragraph(
                dim(f"[Image: {image.media_type}, {len(image.data):,} bytes, SHA-256 {image.sha256[:12]}…]")
            )
        else:
            yield Paragraph(dim(passage.caption))
            yield Verbatim(passage.text)
