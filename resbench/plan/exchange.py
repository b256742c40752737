"""A turn that a cell has reached: what was asked, and the replies and tool results that came of it."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from resbench.plan.participant import Participant
from resbench.plan.readings import Replies, Reply, TurnResult, read_reply
from resbench.plan.state import State
from resbench.plan.steps import Step
from resbench.plan.tool_runs import CUT_OFF, NOT_OFFERED, ToolRun, run_calls
from resbench.text import Json
from resbench.transcript import Image, Text, ToolCall


class Extras(NamedTuple):
    """What a turn sends besides the text of its prompt."""

    parts: tuple[Text | Image, ...] | None = None  # the whole prompt, unless it is one text
    prefill: str = ""
    settings: Json | None = None


NO_EXTRAS = Extras()


class Exchange(Struct):
    """One turn of one cell, in one round if it is in a loop."""

    step: Step
    speaker: Participant
    result: TurnResult
    round: int | None = None
    prompt: str | None = None  # only where it is built as the conversation runs
    extras: Extras = NO_EXTRAS
    replies: Replies = ()  # those that count: one, or one for each step of a tool loop
    tool_runs: tuple[tuple[ToolRun, ...], ...] = ()  # for each of the replies, as far as they call tools
    discarded: Replies = ()  # of the invalid tries that a retry replaced
    tries: int = 0  # how many those were

    @property
    def reply(self) -> Reply:
        """The last reply that counts."""
        return self.replies[-1]

    @property
    def was_asked(self) -> bool:
        """Whether its prompt was sent, or is the next to be."""
        return bool(self.replies) or self.result.outcome is None

    @property
    def is_over(self) -> bool:
        """Whether the replies so far end the turn."""
        if len(self.tool_runs) < len(self.replies):
            return True
        return not self._goes_on() or len(self.replies) >= self.step.turn.max_steps

    def take(self, reply: Reply, state: State, scope: Json) -> State:
        """Adds a reply and runs its tool calls. Returns the state that they leave."""
        self.replies += (reply,)
        if not reply.parts:
            return state
        calls = [part for part in reply.parts if isinstance(part, ToolCall)]
        if not calls:
            return state
        if self.step.tools and reply.status == "replied":
            runs, state = run_calls(calls, self.step.tools, state, scope)
        else:
            reason = CUT_OFF if self.step.tools else NOT_OFFERED
            runs = tuple(ToolRun(call, reason, valid=False, was_run=False) for call in calls)
        self.tool_runs += (runs,)
        return state

    def read(self) -> TurnResult:
        """The result of the turn, once it is over."""
        last = self.replies[-1]
        if not self.tool_runs:
            calls: list[Json] | None = [] if self.step.turn.tools else None
            return read_reply(self.step, last, prefill=self.extras.prefill, calls=calls)
        if len(self.tool_runs) == len(self.replies) and self._goes_on():
            last = replace(last, status="out_of_steps")
        calls = [run.reading() for runs in self.tool_runs for run in runs]
        prefill = self.extras.prefill if len(self.replies) == 1 else ""
        result = read_reply(self.step, last, prefill=prefill, calls=calls)
        if result.answered:
            self._add_earlier_steps(result)
        return result

    def _goes_on(self) -> bool:
        """Whether the last reply's calls were run, and none ended the turn."""
        return all(run.was_run and not run.ends for run in self.tool_runs[-1])

    def _add_earlier_steps(self, result: TurnResult) -> None:
        steps = [read_reply(self.step, replace(reply, status="out_of_steps")) for reply in self.replies[:-1]]
        steps.append(result)
        result.steps = len(steps)
        result.reasoning = "\n\n".join(each.reasoning for each in steps if each.reasoning) or None
        result.input_tokens = _total([each.input_tokens for each in steps])
        result.output_tokens = _total([each.output_tokens for each in steps])


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(count or 0 for count in counts)
