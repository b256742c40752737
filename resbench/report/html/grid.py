"""The data behind the grid: blocks of conversations that the page opens on demand, and an index of them all.

A row is one scenario and repeat, and a column one model and condition. grid.js reads what is written here.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from resbench.analysis.conditions import TROUBLE_OF_OUTCOME, scored_reading
from resbench.analysis.dataset import conversation_of
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies
from resbench.report.html.packing import packed_line
from resbench.report.wording import figure
from resbench.text import Json

_CELLS_IN_A_BLOCK = 1000
_MOST_REMEMBERED = 20_000

# A cell's mark is a sum of these, or 0 where the design has no such cell.
MARKS = {"planned": 1, "correct": 2, "wrong": 4, "invalid": 8, "refused": 16, "truncated": 32, "failed": 64}
_DETAILS = ("answer", "label", "ideal", "margin", "preferred", "problem")


class _Course(NamedTuple):
    """How a cell went. Many cells go alike, and share one."""

    mark: int
    account: Json


def grid_lines(plan: Plan, replies: Sequence[Replies]) -> Iterator[str]:
    protocol = plan.protocol
    columns = list(product(range(len(protocol.models)), range(len(protocol.conditions))))
    rows = product(range(len(protocol.scenarios.ids)), range(1, protocol.repeats + 1))
    rows_in_a_block = max(1, _CELLS_IN_A_BLOCK // len(columns))
    courses, marks = _Courses(plan, replies), bytearray()
    for number, block in enumerate(iter(lambda: list(islice(rows, rows_in_a_block)), [])):
        cells = [plan.cell_at(*column, *row) for row in block for column in columns]
        yield packed_line(f"block-{number}", _block(plan, cells, courses, marks))
    index = {
        "scenarios": protocol.scenarios.ids,
        "repeats": protocol.repeats,
        "models": [model.name for model in protocol.models],
        "conditions": [condition.name for condition in protocol.conditions],
        "turns": [turn.name for turn in protocol.turns],
        "cellsInBlock": rows_in_a_block * len(columns),
        "bits": MARKS,
        "troubles": TROUBLE_OF_OUTCOME,
        "marks": list(marks),
    }
    yield packed_line("grid-index", index)


def _block(plan: Plan, cells: Sequence[Cell], courses: _Courses, marks: bytearray) -> Json:
    """Each cell is a list of numbers: its account, its system message, then its prompts by turn."""
    texts: dict[str | None, int] = {}
    accounts: dict[int, tuple[int, _Course]] = {}
    entries: list[list[int] | None] = []
    for cell in cells:
        if not (course := courses.of(cell)):
            marks.append(0)
            entries.append(None)
            continue
        marks.append(course.mark)
        system, prompts = plan.script(cell)
        entry = [accounts.setdefault(id(course), (len(accounts), course))[0]]
        for text in (system, *prompts):
            entry.append(texts.setdefault(text, len(texts)))
        entries.append(entry)
    return {"texts": list(texts), "accounts": [course.account for _, course in accounts.values()], "cells": entries}


class _Courses:
    def __init__(self, plan: Plan, replies: Sequence[Replies]) -> None:
        self._plan, self._replies = plan, replies
        self._can_share = not any(turn.reacts for turn in plan.protocol.turns)
        self._known: dict[object, _Course] = {}

    def of(self, cell: Cell) -> _Course | None:
        if not (steps := self._plan.steps(cell)):
            return None
        key = id(steps), *[(each.turn, each.status, each.text, each.logprobs) for each in self._replies[cell.number]]
        if course := self._known.get(key):
            return course
        course = _course(conversation_of(self._plan, cell, self._replies, ended=True), self._replies[cell.number])
        if self._can_share and len(self._known) < _MOST_REMEMBERED:
            self._known[key] = course
        return course


def _course(conversation: Conversation, replies: Replies) -> _Course:
    exchanges = {each.step.turn.number: each for each in conversation.exchanges}
    mark, turns, shown = MARKS["planned"], [], scored_reading(conversation)
    if shown and shown["answered"]:
        mark |= MARKS["correct" if shown["correct"] else "wrong"]
    for step in conversation.plan.steps(conversation.cell):
        turn, reading = step.turn, conversation.results[step.turn.name]
        if trouble := TROUBLE_OF_OUTCOME.get(reading["outcome"]):
            mark |= 0 if reading["scripted"] else MARKS[trouble]
        told: dict[str, Any] = {"number": turn.number, "name": turn.name, "outcome": reading["outcome"]}
        told.update({key: figure(value, 12) for key in _DETAILS if (value := getattr(reading, key)) not in (None, "")})
        facts = {"text": reading["text"], "correct": reading["correct"], "judge": turn.judge}
        if exchange := exchanges.get(turn.number):
            facts["prompt"] = exchange.prompt  # only where it read earlier replies
            facts["scripted"] = reading["scripted"] or None
            tries = [each.text for each in replies if each.turn == turn.number and each.status != "error"]
            facts["discarded"] = tries[:-1] or None
        turns.append(told | {key: value for key, value in facts.items() if value is not None})
    answer = (shown or conversation.results.last)["answer"]
    return _Course(mark, {"turns": turns, "answer": "" if answer is None else figure(answer, 12)[:60]})
