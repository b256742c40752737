"""Follows the cells of a run. Most go alike, and those are followed only once."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from resbench.analysis.cells import CellSummary, conversation_of, rough_size, summarise, wording_key
from resbench.analysis.diagnostics import AnswerHabits, ToolErrors
from resbench.analysis.readings import readings_in
from resbench.analysis.scorer import Catalogue, Scorer
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell
from resbench.plan.readings import Replies, Reply, read_reply
from resbench.plan.steps import Step, Steps

_MOST_REMEMBERED = 10_000
_KEPT_BYTES = 30_000_000  # of the conversations that stand for their kinds


@dataclass(slots=True)
class CellKind:
    """Cells that the analysis cannot tell apart."""

    conversation: Conversation  # of one of them
    summary: int
    likeness: Hashable
    count: int = 0


class CellReader:
    """Reads one model's cells.

    Where a cell depends only on its steps and replies, cells with the same replies are of one kind. So are those with
    the same answers, if metrics read nothing else.
    """

    def __init__(
        self, scorer: Scorer, summaries: Catalogue[CellSummary], replies: Sequence[Replies], ended: bool
    ) -> None:
        plan = scorer.plan
        protocol = plan.protocol
        self._scorer = scorer
        self._summaries = summaries
        self._replies = replies
        self._ended = ended
        self._scenarios = len(protocol.scenarios.ids)
        readings = {each.reading for each in readings_in(protocol.scoring.unit_expressions(), protocol)}
        is_simple = plan.is_fixed and protocol.presentation.is_plain
        self._shares_replies = is_simple and readings.isdisjoint({"input_tokens", "output_tokens", ""})
        answers_recur = all(turn.answer.is_short or not turn.answer.is_open for turn in protocol.turns)
        self._shares_answers = is_simple and scorer.likeness.is_known and answers_recur
        self._room = _KEPT_BYTES
        self._by_wording: dict[Hashable, CellKind] = {}
        self._by_answers: dict[Hashable, CellKind] = {}
        self._answers: dict[Hashable, Hashable] = {}
        self._kinds: list[CellKind] = []  # those that are remembered
        self._likenesses = Catalogue[Hashable]()
        self._habits = AnswerHabits(plan)
        self.tool_errors = ToolErrors(plan)

    def read(self, first: Cell, condition: int, steps: Steps) -> CellKind:
        """The kind of the cell of this condition, in the set whose first cell is given."""
        number = first.number + condition * self._scenarios
        replies = self._replies[number]
        wording = wording_key(steps, replies) if self._shares_replies else None
        kind = self._by_wording.get(wording)
        if kind is None:
            answers = self._answers_key(steps, replies) if self._shares_answers else None
            kind = self._by_answers.get(answers)
            if kind is None:
                kind = self._follow(Cell(number, first.model, condition, first.scenario, first.repeat), replies)
                if not (wording or answers) or self._room <= 0:
                    self._habits.see(kind.conversation)
                    return kind
                self._remember(kind, answers, replies)
            if wording and len(self._by_wording) < _MOST_REMEMBERED:
                self._by_wording[wording] = kind
        kind.count += 1
        return kind

    def _remember(self, kind: CellKind, answers: Hashable, replies: Replies) -> None:
        self._kinds.append(kind)
        if answers:
            self._by_answers[answers] = kind
        self._room -= rough_size(replies)
        if self._room <= 0 and sum(each.count for each in self._kinds) < 2 * len(self._kinds):
            self._shares_answers = False  # they seldom recur, so comparing them would only parse each twice

    def _answers_key(self, steps: Steps, replies: Replies) -> Hashable:
        step_of = {step.turn.number: step for step in steps}
        return id(steps), *[self._answer_in(step_of[reply.turn], reply) for reply in replies]

    def _answer_in(self, step: Step, reply: Reply) -> Hashable:
        """What a reply comes to, apart from its words."""
        wording = wording_key(step, (reply,))
        answer = self._answers.get(wording)
        if answer is None:
            read = read_reply(step, reply)
            answer = read.outcome, repr(read.answer), read.label, read.in_prose, read.preferred, read.problem
            if wording and len(self._answers) < _MOST_REMEMBERED:
                self._answers[wording] = answer
        return answer

    def _follow(self, cell: Cell, replies: Replies) -> CellKind:
        conversation = conversation_of(self._scorer.plan, cell, replies, self._ended, with_prompts=False)
        if self._scorer.plan.protocol.presentation.tools:  # then no two cells are of one kind
            self.tool_errors.see(conversation)
        likeness = self._scorer.likeness_of(conversation)
        if len(self._likenesses.values) < _MOST_REMEMBERED:
            likeness = self._likenesses.number(likeness)  # a number is quicker to hash
        return CellKind(conversation, self._summaries.number(summarise(conversation)), likeness)

    def habits(self) -> AnswerHabits:
        """The habits of all the cells, once they have been read."""
        for kind in self._kinds:
            self._habits.see(kind.conversation, kind.count)
            kind.count = 0
        return self._habits
