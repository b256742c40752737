"""A summary of every cell of a run, for the page's grid and for the figures of answers.

A row is a set: one scenario, repeat and model, nested in that order. Its cells are its conditions.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Generic, NamedTuple, TypeVar

from resbench.analysis.cells import conversation_of, scored_reading
from resbench.analysis.conditions import TROUBLE_OF_OUTCOME
from resbench.expressions.values import plain
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies, TurnResult
from resbench.plan.steps import Steps
from resbench.report.numbers import figure, is_number
from resbench.report.passages import final_state
from resbench.text import one_line, shorten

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
_MOST_REMEMBERED = 4000  # cells, so that later ones with the same replies need not be followed
_LONGEST_SHARED = 200  # characters of a reply; a longer one is hardly ever given twice

Value = str | float | None
T = TypeVar("T")


class Reading(NamedTuple):
    """One thing that was read from a cell, such as a turn's answer."""

    mark: int
    value: Value


class Summary(NamedTuple):
    """How a cell went. Many cells go alike, and share one."""

    mark: int
    shown: int  # the reading that stands for the cell: of its scored turn, or else of its subject's or judge's last
    readings: tuple[Reading | None, ...]  # by number; it may stop short


class CellIndex(Generic[T]):
    """Follows each cell once. `tell` makes of a conversation whatever else its caller needs."""

    def __init__(self, plan: Plan, replies: Sequence[Replies], tell: Callable[[Conversation], T]) -> None:
        self.plan = plan
        self.readings: dict[str, int] = {}  # each one's number, by name
        self.summaries: dict[Summary, int] = {Summary(0, 0, ()): 0}
        self.summary_of = array("i")  # by cell, row after row
        self._replies = replies
        self._tell = tell
        self._can_share = plan.is_fixed and plan.protocol.presentation.is_plain
        self._known: dict[object, tuple[int, T]] = {}

    def scan(self) -> Iterator[tuple[Cell, T | None]]:
        """Fills the index, and gives what `tell` made of each cell. Cells with the same replies may share that."""
        protocol = self.plan.protocol
        cell_at = self.plan.cell_at
        steps_at = self.plan.rendering.steps
        places = product(
            range(len(protocol.scenarios.ids)),
            range(1, protocol.repeats + 1),
            range(len(protocol.models)),
            range(len(protocol.conditions)),
        )
        for scenario, repeat, model, condition in places:
            cell = cell_at(model, condition, scenario, repeat)
            if steps := steps_at(condition, scenario, repeat):
                number, told = self._follow(cell, steps)
                self.summary_of.append(number)
                yield cell, told
            else:
                self.summary_of.append(0)
                yield cell, None

    def _follow(self, cell: Cell, steps: Steps) -> tuple[int, T]:
        replies = self._replies[cell.number]
        if not self._can_share:
            return self._read(cell, replies)
        key: list[object] = [id(steps)]
        for reply in replies:
            if reply.parts or reply.logprobs or len(reply.text) > _LONGEST_SHARED:
                return self._read(cell, replies)
            key += reply.turn, reply.status, reply.text
        if known := self._known.get(tuple(key)):
            return known
        if len(self._known) == _MOST_REMEMBERED:
            self._known.clear()
        known = self._known[tuple(key)] = self._read(cell, replies)
        return known

    def _read(self, cell: Cell, replies: Replies) -> tuple[int, T]:
        conversation = conversation_of(self.plan, cell, replies, ended=True)
        summary = self._summary(conversation)
        return self.summaries.setdefault(summary, len(self.summaries)), self._tell(conversation)

    def _summary(self, conversation: Conversation) -> Summary:
        scored = scored_reading(conversation)
        mark = MARKS["planned"] | (_correctness(scored) if scored else 0)
        if not conversation.answered:
            mark |= MARKS["failed"]
        readings: dict[int, Reading] = {}
        shown_number = NOT_SHOWN
        for exchange in conversation.course:  # in a loop, the last round's reading stays
            result = exchange.result
            name = exchange.step.turn.name + (" (last round)" if exchange.round else "")
            values = [(self._number(title), value) for title, value in _values(name, result)]
            readings.update({number: Reading(turn_mark(result), value) for number, value in values})
            if exchange.speaker.role == "partner":
                continue
            mark |= _trouble(result)
            if values and (scored is None or result is scored):
                is_about_tools = exchange.step.tools and result.called is not None and result.ideal is None
                shown_number = values[-1 if is_about_tools else 0][0]
        for variable, value in final_state(conversation).items():
            readings[self._number(FINAL_STATE + variable)] = Reading(MARKS["planned"], _short(plain(value)))
        return Summary(mark, shown_number, tuple(map(readings.get, range(max(readings, default=-1) + 1))))

    def _number(self, reading: str) -> int:
        return self.readings.setdefault(reading, len(self.readings))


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
