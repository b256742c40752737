"""One tidy row for each cell."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from resbench.analysis.conditions import scored_reading
from resbench.analysis.dataset import conversation_of
from resbench.analysis.units import Scorer
from resbench.plan.plan import Plan, Shard
from resbench.plan.readings import Replies
from resbench.protocol.presentation import Turn
from resbench.text import Json

_ABSENT: Json = {}


def _turn_fields(turn: Turn) -> list[str]:
    return [
        "outcome",
        "answer",
        *(["label"] if turn.answer.labels else []),
        *(["ideal", "correct"] if turn.ideal else []),
        *(["margin", "preferred"] if turn.answer.logprobs else []),
        *(["scripted"] if turn.reply else []),
        "text",
        "input_tokens",
        "output_tokens",
    ]


def tidy_rows(plan: Plan, replies: Sequence[Replies], ended: bool, shard: Shard | None) -> Iterator[Json]:
    """In execution order. Every row has the same keys."""
    protocol, scenarios = plan.protocol, plan.protocol.scenarios
    variables = dict.fromkeys(key for each in protocol.conditions for key in each.variables if key != "name")
    conditions = [{f"condition.{key}": each.variables.get(key) for key in variables} for each in protocol.conditions]
    fields = [(f"scenario.{name}", name) for name in scenarios.fields() if name != scenarios.id_field]
    turns = [(turn.name, [(f"{turn.name}.{field}", field) for field in _turn_fields(turn)]) for turn in protocol.turns]
    scorer = Scorer(plan, protocol, [])

    @cache
    def exclusions(*key: int) -> str | None:
        reasons = scorer.row([conversation_of(plan, each, replies, ended) for each in plan.set_of(*key)])[-1]
        return " ".join(str(name) for name, verdict in reasons if verdict is True) or None

    for position, cell in enumerate(plan.cells(), 1):
        if shard and not plan.in_shard(cell, shard):
            continue
        conversation = conversation_of(plan, cell, replies, ended)
        scored, scenario = scored_reading(conversation), scenarios.rows[cell.scenario]
        row = {
            "position": position,
            **plan.names(cell),
            "answered": conversation.answered,
            "correct": scored and scored["correct"],
        }
        if protocol.scoring.exclude:
            row["excluded"] = exclusions(cell.model, cell.scenario, cell.repeat)
        for name, columns in turns:
            reading = conversation.readings.get(name, _ABSENT)
            for column, field in columns:
                row[column] = reading.get(field)
        row.update(conditions[cell.condition])
        for column, name in fields:
            row[column] = scenario.get(name)
        yield row
