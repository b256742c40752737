"""Sample conversations, as the model will see them."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.plan.plan import Cell, Plan
from resbench.plan.synthetic import ideal_answer, play
from resbench.report.document import Block, Heading, Paragraph, Verbatim
from resbench.text import Json, as_text, listing


def planned_cell(plan: Plan, cell: Cell) -> Json:
    """A prompt that reads earlier replies is rendered with ideal ones."""
    system, turns = play(plan, cell, ideal_answer).transcript()
    described = []
    for step, prompt, exchange in turns:
        facts = {
            "options": list(step.options),
            "judge": step.turn.judge,
            "reply": exchange.reply.text if exchange and exchange.reading["scripted"] else None,
            "depends_on_replies": step.turn.reacts,
        }
        described.append(
            {
                "name": step.turn.name,
                "prompt": prompt,
                "ideal": step.ideal,
                **{key: value for key, value in facts.items() if value},
            }
        )
    return {**plan.names(cell), "system": system, "turns": described}


def sample_conversations(plan: Plan, scenario: int | None = None, most: int = 1000) -> Iterator[Block]:
    """One for each condition."""
    protocol = plan.protocol
    for number, condition in enumerate(protocol.conditions[:most]):
        candidates = range(len(protocol.scenarios.ids)) if scenario is None else [scenario]
        if (chosen := next((each for each in candidates if plan.rendering.steps(number, each, 1)), None)) is None:
            continue
        cell = planned_cell(plan, plan.cell_at(0, number, chosen, 1))
        yield Heading(f"Condition {condition.name}, scenario {cell['scenario']}", 3)
        if cell["system"]:
            yield from (Paragraph([("dim", "System message")]), Verbatim(cell["system"]))
        for turn in cell["turns"]:
            facts = [f"to the judge {turn['judge']}"] if "judge" in turn else []
            facts += [f"options {listing(turn['options'])}"] if "options" in turn else []
            facts += [] if turn["ideal"] is None else [f"ideal {as_text(turn['ideal'])}"]
            facts += ["shown with made-up earlier replies"] if "depends_on_replies" in turn else []
            yield Paragraph([("dim", f"Turn {turn['name']}" + (f" ({'; '.join(facts)})" if facts else ""))])
            yield Verbatim(turn["prompt"])
            if "reply" in turn:
                yield from (Paragraph([("dim", "Scripted reply")]), Verbatim(turn["reply"]))
