"""A summary of every cell of a run, for the page's grid and for the figures of answers.

A row is a set: one scenario, repeat and model, nested in that order. Its cells are its conditions.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from resbench.analysis.cells import CellMemo, scored_reading
from resbench.analysis.conditions import TROUBLE_OF_OUTCOME
from resbench.expressions.values import plain
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies, TurnResult
from resbench.report.numbers import figure, is_number
from resbench.report.passages import final_state
from resbench.text import one_line, shorten
from resbench.workers import chunks

# A mark is a sum of these. It is 0 where the design has no such cell, or the cell no such turn.
MARKS = {
    "planned": 1,
    "correct": 2,
    "wrong": 4,
    "invalid": 8,
    "refused": 16,
    "truncated": 32,
    "out_of_steps": 64,
    "failed": 128,
}
LONGEST_ANSWER = 40  # characters; a longer one is cut short
NOT_SHOWN = -1
FINAL_STATE = "final state: "  # starts the name of a state variable's reading
_PARTS = 250  # of a large run
_FEWEST_IN_A_PART = 500  # cells
_MOST_IN_A_PART = 5000

Value = str | float | None
T = TypeVar("T")


class Reading(NamedTuple):
    """One thing that was read from a cell, such as a turn's answer."""

    mark: int
    value: Value


class Account(NamedTuple):
    """How a cell went."""

    mark: int
    shown: str | None  # the reading that stands for the cell: of its scored turn, or else its subject's or judge's last
    readings: tuple[tuple[str, Reading], ...]  # each with its name


class Summary(NamedTuple):
    """An account, with numbers for the names of its readings. Many cells go alike, and share one."""

    mark: int
    shown: int
    readings: tuple[Reading | None, ...]  # by number; it may stop short


class CellIndex:
    """The summary of each cell."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.readings: dict[str, int] = {}  # each one's number, by name
        self.summaries: dict[Summary, int] = {Summary(0, 0, ()): 0}
        self.summary_of = array("i")  # by cell, row after row

    @staticmethod
    def of(plan: Plan, replies: Sequence[Replies]) -> CellIndex:
        """The index of a whole run."""
        index = CellIndex(plan)
        memo = CellMemo(plan, replies, account_of)
        for rows in row_parts(plan):
            index.extend([account for _, account in cells_in(plan, rows, memo)])
        return index

    def extend(self, accounts: Sequence[Account | None]) -> None:
        """Adds the next cells. None stands for one that the design does not have."""
        distinct = dict(zip(map(id, accounts), accounts, strict=True))
        numbers = {key: self._number_of(account) if account else 0 for key, account in distinct.items()}
        self.summary_of.extend(map(numbers.__getitem__, map(id, accounts)))

    def _number_of(self, account: Account) -> int:
        readings = {self.readings.setdefault(name, len(self.readings)): each for name, each in account.readings}
        by_number = tuple(map(readings.get, range(max(readings, default=-1) + 1)))
        shown = NOT_SHOWN if account.shown is None else self.readings[account.shown]
        return self.summaries.setdefault(Summary(account.mark, shown, by_number), len(self.summaries))


def row_parts(plan: Plan) -> list[range]:
    """The rows, in runs that are small enough to keep in memory."""
    conditions = len(plan.protocol.conditions)
    cells = min(max(plan.size // _PARTS, _FEWEST_IN_A_PART), _MOST_IN_A_PART)
    return chunks(plan.size // conditions, max(cells // conditions, 1))


def cells_in(plan: Plan, rows: range, memo: CellMemo[T]) -> Iterator[tuple[Cell, T | None]]:
    """The cells of these rows, each with its result. That is None for one that the design does not have."""
    protocol = plan.protocol
    for row in rows:
        rest, model = divmod(row, len(protocol.models))
        scenario, repeat = divmod(rest, protocol.repeats)
        for condition in range(len(protocol.conditions)):
            cell = plan.cell_at(model, condition, scenario, repeat + 1)
            steps = plan.rendering.steps(condition, scenario, repeat + 1)
            yield cell, memo.of(cell, steps) if steps else None


def account_of(conversation: Conversation) -> Account:
    """How a cell went."""
    scored = scored_reading(conversation)
    mark = MARKS["planned"] | (_correctness(scored) if scored else 0)
    if not conversation.answered:
        mark |= MARKS["failed"]
    readings: dict[str, Reading] = {}
    shown = None
    for exchange in conversation.course:  # in a loop, the last round's reading stays
        result = exchange.result
        name = exchange.step.turn.name + (" (last round)" if exchange.round else "")
        values = list(_values(name, result))
        for title, value in values:
            readings[title] = Reading(turn_mark(result), value)
        if exchange.speaker.role == "partner":
            continue
        mark |= _trouble(result)
        if values and (scored is None or result is scored):
            is_about_tools = exchange.step.tools and result.called is not None and result.ideal is None
            shown = values[-1 if is_about_tools else 0][0]
    for variable, value in final_state(conversation).items():
        readings[FINAL_STATE + variable] = Reading(MARKS["planned"], _short(plain(value)))
    return Account(mark, shown, tuple(readings.items()))


def turn_mark(result: TurnResult) -> int:
    """The mark of one turn."""
    return MARKS["planned"] | _correctness(result) | _trouble(result)


def _correctness(result: TurnResult) -> int:
    if result.correct is None:
        return 0
    return MARKS["correct" if result.correct else "wrong"]


def _trouble(result: TurnResult) -> int:
    trouble = TROUBLE_OF_OUTCOME.get(result.outcome or "")
    return MARKS[trouble] if trouble and not result.scripted else 0


def _values(turn: str, result: TurnResult) -> Iterator[tuple[str, Value]]:
    """What a reader may want to see or sort by, with its title. The answer comes first, and tools last."""
    if result.outcome == "omitted" or result.scripted:
        return
    yield turn, _short(result.answer)
    if isinstance(result.answer, dict):
        for field, value in result.answer.items():
            yield f"{turn}: {field}", _short(value)
    if result.margin is not None:
        yield f"{turn}: margin", _short(result.margin)
    if result.expected is not None:
        yield f"{turn}: expected value", _short(result.expected)
    if result.called is not None:
        yield f"{turn}: tools called", _short(", ".join(result.called) or "none")


def _short(answer: object) -> Value:
    if answer is None or (is_number(answer) and abs(answer) < 1e100):
        return answer
    return shorten(one_line(figure(answer)[: 4 * LONGEST_ANSWER]), LONGEST_ANSWER)
