"""Calls, tokens and cost, before any is made."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from resbench.model_spec import ModelSpec
from resbench.plan.plan import Plan
from resbench.plan.synthetic import ideal_answer, play
from resbench.protocol.presentation import Turn
from resbench.providers.prices import price_of
from resbench.text import rough_tokens

_SAMPLE = 200
_LONG_REPLY = 1000


@dataclass(frozen=True)
class Estimate:
    """For one model or judge. Retries are not counted; turns that depend on a reply are."""

    name: str
    provider: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None  # USD; None if the price is unknown


def estimate(plan: Plan, cells: Sequence[int], batch: bool = False) -> list[Estimate]:
    """Calls are counted. Tokens are four bytes each, from a sample of the cells."""
    speakers = {id(speaker): speaker for speaker in plan.speakers}
    calls: Counter[int] = Counter()
    examples: dict[int, list[int]] = {key: [] for key in speakers}
    stride = len(cells) // _SAMPLE | 1  # odd, and so never 0
    for number in cells:
        cell = plan.cell(number)
        for step in plan.steps(cell):
            if not step.scripted:
                key = id(plan.speaker(cell, step.turn))
                if calls[key] % stride == 0:
                    examples[key].append(number)
                calls[key] += 1
    estimates = []
    for key, speaker in speakers.items():
        sample = [tokens for number in dict.fromkeys(examples[key]) for tokens in _tokens(plan, number, speaker)]
        scale, price = calls[key] / max(len(sample), 1), price_of(speaker, batch)
        read, written = (round(scale * sum(tokens[side] for tokens in sample)) for side in (0, 1))
        cost = scale * sum(price.of({"input": each[0], "output": each[1]}) for each in sample) if price else None
        estimates.append(Estimate(speaker.name, speaker.provider, calls[key], read, written, cost))
    return estimates


def _tokens(plan: Plan, number: int, speaker: ModelSpec) -> list[tuple[int, int]]:
    cell = plan.cell(number)
    system, turns = play(plan, cell, ideal_answer).transcript()
    history, found = rough_tokens(system or "") + 4, []
    for step, prompt, exchange in turns:
        read = rough_tokens(prompt) + 4 + (0 if step.turn.judge else history)
        written = _reply_tokens(plan.speaker(cell, step.turn), step.turn)
        if not step.turn.judge:
            history = read + (written if step.turn.answer.kind == "text" else 8)
        if plan.speaker(cell, step.turn) is speaker and not (exchange and exchange.reading["scripted"]):
            found.append((read, written))
    return found


def _reply_tokens(model: ModelSpec, turn: Turn) -> int:
    reasoning = model.request.get("reasoning")
    effort = reasoning.get("effort") if isinstance(reasoning, dict) else model.request.get("reasoning_effort")
    if effort == "none" and turn.answer.kind in ("exact", "choice", "number"):
        return min(model.output_limit or 16, 16)
    most = 4 * _LONG_REPLY if effort in ("high", "xhigh", "max") else _LONG_REPLY
    return min(model.output_limit or most, most)
