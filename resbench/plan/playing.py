"""Plays a cell's turns, loops and `set`s, as far as its replies take it."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator
from copy import copy
from typing import Any

from resbench.expressions import POSITION, EvaluationError
from resbench.plan.composing import compose
from resbench.plan.exchange import Exchange
from resbench.plan.history import History
from resbench.plan.live import (
    ConversationResults,
    has_nothing_to_judge,
    missing_answers,
    shown_to_a_judge,
    without_reasoning,
)
from resbench.plan.outline import PlannedLoop
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import OMITTED, CellResults, Reply, TurnResult, as_stored, read_reply
from resbench.plan.rounds import LoopProgress, Round, turn_results
from resbench.plan.state import NullAssignment, State
from resbench.plan.steps import Step, TurnError, holds, items_of
from resbench.protocol.presentation import MAX_CALLS, Formula, SetState, Turn
from resbench.text import Json

Waiting = Generator[None, None, None]  # stops wherever it has to wait for a reply

_NO_STATE = State()


class Stopped(Exception):
    """The cell cannot go on. `null_in` is the part that came out null, if one did."""

    def __init__(self, reason: str, null_in: Formula | None = None) -> None:
        super().__init__(reason)
        self.null_in = null_in


class Player:
    """One cell's way through the presentation.

    It keeps two sets of results. `results` are read by today's parsers, for the analysis. `_steering` are read as
    they were when their replies were recorded, and decide what is sent, so that no later parser changes a course.
    """

    __slots__ = (
        "_calls", "_needs_prompts", "_queues", "_round", "_scope", "_steering", "_steering_round", "cell", "course",
        "failure", "history", "is_complete", "loops", "plan", "results", "state", "stop",
    )  # fmt: skip

    def __init__(self, plan: Plan, cell: Cell, with_prompts: bool) -> None:
        self.plan = plan
        self.cell = cell
        self.course: list[Exchange] = []  # every turn that was reached, those left out too
        self.history = History(plan, cell, self.course)
        self.results = self._new_results()
        self.state = _NO_STATE
        self.loops: dict[str, LoopProgress] = {}
        self.is_complete = False
        self.stop: Stopped | None = None  # why it is not complete, once it has ended
        self.failure: TurnError | None = None  # the part of the protocol that could not be evaluated
        self._steering = self._new_results()
        self._round: Round | None = None
        self._steering_round: Round | None = None
        self._scope: Json = {}
        self._queues: dict[int, deque[Reply]] = {}
        self._calls = 0
        # Until an answer is missing, no prompt can leave its turn out, so one that has a reply need not be rendered.
        self._needs_prompts = with_prompts or plan.reads_prompts or len(plan.steps(cell)) < len(plan.protocol.turns)

    def queue(self, reply: Reply) -> None:
        """Keeps a reply until its turn is reached."""
        if reply.turn in self._queues:
            self._queues[reply.turn].append(reply)
        else:
            self._queues[reply.turn] = deque([reply])

    def play(self) -> Waiting:
        """Goes through the cell. While it waits, the last exchange of `course` is the one that needs a reply."""
        flow = self.plan.flow(self.cell)
        for item in flow:
            if isinstance(item, Step):
                self.results[item.turn.name] = TurnResult(None, item.ideal)
        try:
            self._start()
            for item in flow:
                if isinstance(item, Step):
                    yield from self._turn(item)
                elif isinstance(item, SetState):
                    self._set(item)
                else:
                    yield from self._loop(item)
        except Stopped as stop:
            self._end_early(stop)
        except NullAssignment as null:
            self._end_early(Stopped(str(null), null.assignment.value))
        except TurnError as error:
            self.failure = error
            self._end_early(Stopped(f"the protocol could not be followed: {error}"))
        else:
            self._share(self.results, "state", self.state.values)
            self.is_complete = self.stop is None

    def result_with(self, reply: Reply) -> TurnResult | None:
        """The result that the waiting turn would have with this reply. None if it would go on."""
        exchange = copy(self.course[-1])
        try:
            exchange.take(reply, self.state, self._scope)
        except (TurnError, NullAssignment):
            return None
        return exchange.read() if exchange.is_over else None

    def _new_results(self) -> CellResults:
        if not self.plan.shared_readings:
            return CellResults()
        return ConversationResults(self.history.transcript, dict.fromkeys(self.plan.shared_readings - {"transcript"}))

    def _share(self, results: CellResults, name: str, value: Any) -> None:
        if isinstance(results, ConversationResults) and name in results.shared:
            results.shared[name] = value

    def _start(self) -> None:
        if self.plan.has_live_parts:
            self._scope = self.plan.scope(self.cell)
            self._scope["cell"] = self._steering
        if assignments := self.plan.protocol.presentation.state:
            self._move_to(self.state.after(assignments, self._scope, allows_null=True))

    def _move_to(self, state: State) -> None:
        self.state = state
        if state.values:
            self._scope["state"] = state.values
            self._share(self._steering, "state", state.values)

    def _end_early(self, stop: Stopped) -> None:
        self.stop = stop.with_traceback(None)
        in_the_round = turn_results(self._round).values() if self._round else ()
        for result in [*self.results.values(), *in_the_round]:
            if result.outcome is None:
                result.outcome = "skipped"

    def _set(self, item: SetState) -> None:
        held = holds(item.when, self._scope) if item.when else True
        if held is None:
            raise Stopped("the `when` of a `set` came out null", item.when)
        if held:
            self._move_to(self.state.after(item.assignments, self._scope))

    def _loop(self, planned: PlannedLoop) -> Waiting:
        loop = planned.loop
        items = items_of(loop, self._scope)
        if items is None:
            raise Stopped(f"the `each` of '{loop.name}' came out null", loop.each)
        progress = self.loops[loop.name] = LoopProgress(len(items))
        finished: list[Round] = []
        self._share(self._steering, loop.name, finished)
        position = self._scope[POSITION]
        for item in items:
            self._round = _new_round(planned, item, self._round)
            self._steering_round = _new_round(planned, item, self._steering_round)
            progress.rounds.append(self._round)
            self._scope[loop.name] = self._steering_round
            self._scope[POSITION] = position.in_round(self._round.number)
            self.state = self.state.in_a_new_round()
            for inner in planned.body:
                if isinstance(inner, Step):
                    yield from self._turn(inner)
                else:
                    self._set(inner)
            self._round.state = self._steering_round.state = self.state.values
            finished.append(self._steering_round)
            if loop.until and self._is_done(planned):
                break
        progress.is_finished = True
        self._share(self.results, loop.name, progress.rounds)
        self._round = self._steering_round = None
        self._scope[POSITION] = position
        self.state = self.state.in_a_new_round()

    def _is_done(self, planned: PlannedLoop) -> bool:
        until = planned.loop.until
        assert until
        held = holds(until, self._scope)
        if held is None:
            raise Stopped(f"the `until` of '{planned.loop.name}' came out null", until)
        return held

    def _turn(self, step: Step) -> Waiting:
        turn = step.turn
        speaker = self.plan.participant(self.cell, turn)
        if self._round is None:
            exchange = Exchange(step, speaker, self.results[turn.name])
        else:
            exchange = Exchange(step, speaker, self._round[turn.name], self._round.number)
        self.course.append(exchange)
        scripted = self._prepare(exchange) if turn.reacts else step.scripted
        if scripted:
            exchange.replies = (Reply(turn.number, "replied", scripted),)
            calls: list[Json] | None = [] if turn.tools else None
            exchange.result = read_reply(exchange.step, exchange.reply, True, exchange.extras.prefill, calls)
        elif exchange.result.outcome is None:
            yield from self._ask(exchange)
        self._note(exchange)
        if exchange.result.outcome == "error":
            raise Stopped(f"the call for turn '{turn.name}' failed")

    def _prepare(self, exchange: Exchange) -> str:
        """Builds a turn as the conversation stands, or leaves it out. Returns its scripted reply."""
        turn = exchange.step.turn
        if self._follows_the_record(exchange):
            return ""
        scope = self._scope
        try:
            held = holds(turn.when, scope) if turn.when else True
            if not held:
                self._omit(exchange, for_a_null=held is None)
                return ""
            if turn.judge:
                scope = {**scope, "cell": shown_to_a_judge(self._steering)}
                if has_nothing_to_judge(turn, scope):
                    self._omit(exchange, for_a_null=True)
                    return ""
            with_prompt = self._needs_prompts or not self._queues.get(turn.number)
            scripted = compose(exchange, scope, self.plan.protocol.presentation.tools, self.plan.images, with_prompt)
        except TurnError as error:
            self._could_not_build(exchange, error)
            return ""
        exchange.result.ideal = exchange.step.ideal
        return scripted

    def _follows_the_record(self, exchange: Exchange) -> bool:
        """A migrated record says itself whether its turn was asked, and with what."""
        queue = self._queues.get(exchange.step.turn.number)
        if not queue:
            return False
        if queue[0].status == "omitted":
            queue.popleft()
            exchange.result.outcome = "omitted"
            return True
        exchange.prompt = queue[0].steering.prompt if queue[0].steering else None
        return exchange.prompt is not None

    def _could_not_build(self, exchange: Exchange, error: TurnError) -> None:
        turn = exchange.step.turn
        missing = missing_answers(turn.parts(), self._scope)
        if not missing:
            exchange.result.problem = f"turn '{turn.name}' could not be built: {error}"
            raise error
        # Otherwise one unreadable reply would empty every later round of a cell that looks finished.
        if turn.loop and not turn.judge and not any(_is_in_this_round(path, turn) for path in missing):
            raise Stopped(f"turn '{turn.name}' needs an earlier answer that is missing", error.part)
        self._omit(exchange, for_a_null=True)

    def _omit(self, exchange: Exchange, for_a_null: bool) -> None:
        turn = exchange.step.turn
        exchange.result.outcome = "omitted"
        if for_a_null and turn.judge and self.plan.protocol.presentation.is_interactive:
            self.stop = Stopped(f"the judge's turn '{turn.name}' needs an answer that is missing")

    def _ask(self, exchange: Exchange) -> Waiting:
        """The first try counts or, with `retries.invalid`, the first that is not invalid, else the last."""
        number = exchange.step.turn.number
        start = self.state
        fallback = None
        while True:
            self._count_call(exchange)
            while not self._queues.get(number):
                yield
            state = exchange.take(self._queues[number].popleft(), self.state, self._scope)
            if state is not self.state:
                self._move_to(state)
            if not exchange.is_over:
                continue
            if exchange.reply.status == "error" and fallback:
                self._fall_back(exchange, *fallback)
                return
            result = exchange.read()
            if not self._is_retried(exchange, result):
                result.retried = exchange.tries > 0
                exchange.result = result
                return
            fallback = copy(exchange), self.state
            exchange.discarded += exchange.replies
            exchange.replies = exchange.tool_runs = ()
            exchange.tries += 1
            self._move_to(start)

    def _count_call(self, exchange: Exchange) -> None:
        self._calls += exchange.tries == 0
        if self._calls > MAX_CALLS:
            error = EvaluationError(f"the cell is past the limit of {MAX_CALLS:,} calls", "use fewer rounds or steps")
            raise TurnError(exchange.step.turn, None, error)

    def _fall_back(self, exchange: Exchange, earlier: Exchange, state: State) -> None:
        """A retry that failed leaves the invalid try before it as the turn's."""
        exchange.replies = earlier.replies
        exchange.tool_runs = earlier.tool_runs
        exchange.discarded = earlier.discarded
        exchange.result = exchange.read()
        exchange.result.retried = True
        self._move_to(state)

    def _is_retried(self, exchange: Exchange, result: TurnResult) -> bool:
        protocol = self.plan.protocol
        if not protocol.retry_invalid:
            return False
        steering = exchange.reply.steering
        if steering and steering.retried is not None:
            return steering.retried
        return _as_it_steered(result, exchange.reply).outcome == "invalid" and exchange.tries + 1 < protocol.attempts

    def _note(self, exchange: Exchange) -> None:
        name = exchange.step.turn.name
        (self._round or self.results)[name] = exchange.result
        if not self.plan.has_live_parts:
            return
        steering = _as_it_steered(exchange.result, exchange.reply) if exchange.replies else exchange.result
        if not steering.valid:
            self._needs_prompts = True
        if self.plan.protocol.presentation.is_interactive:
            steering = without_reasoning(steering)
        (self._steering_round or self._steering)[name] = steering


def _new_round(planned: PlannedLoop, item: Any, previous: Round | None) -> Round:
    results = dict.fromkeys(planned.loop.turn_names, OMITTED)
    for step in planned.body:
        if isinstance(step, Step):
            results[step.turn.name] = TurnResult(None, step.ideal)
    return Round(item, previous, results)


def _is_in_this_round(path: tuple[Any, ...], turn: Turn) -> bool:
    return path[0] == turn.loop and path[1:2] != ("previous",)


def _as_it_steered(result: TurnResult, reply: Reply) -> TurnResult:
    if reply.steering and reply.steering.reading:
        return as_stored(result, reply.steering.reading)
    return result
