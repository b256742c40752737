"""An earlier run as the population, perhaps under other conditions and with other effects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from resbench.analysis.power.behaviours import ReplyChances, any_answer, any_answer_but
from resbench.analysis.power.population import Pool, Population, SetPlace, Subject
from resbench.analysis.row_names import check_row_names
from resbench.plan.conversation import Conversation
from resbench.plan.exchange import Exchange
from resbench.plan.plan import Plan
from resbench.plan.readings import Replies
from resbench.plan.steps import Step
from resbench.plan.synthetic import invalid_answer, no_answer, saying
from resbench.problems import Problems, UsageError, suggest
from resbench.protocol.model import Protocol

Exchanges = Mapping[tuple[str, int | None], Exchange]  # by turn and round


@dataclass(frozen=True)
class Pilot:
    """A run that has ended."""

    plan: Plan
    replies: Sequence[Replies]  # by the number of the cell
    standing: str


class PilotCells:
    """Which of the pilot's cells stands for each cell that is played."""

    def __init__(self, plan: Plan, pilot: Pilot, mapping: Mapping[str, str]) -> None:
        """The pilot's own cells are played if it has the protocol's conditions. If not, the protocol's are."""
        new = {condition.name for condition in plan.protocol.conditions}
        old = {condition.name for condition in pilot.plan.protocol.conditions}
        is_mapped = bool(mapping) or new < old
        self.pilot = pilot
        self.plan = plan if is_mapped else pilot.plan
        self._protocol = plan.protocol
        self.conditions = list(range(len(pilot.plan.protocol.conditions)))  # the pilot's, for each that is played
        if is_mapped:
            self.conditions = _mapped_conditions(plan.protocol, pilot.plan.protocol, mapping)
            _check_turns(plan.protocol, pilot.plan.protocol)
        else:
            _check_names(plan.protocol, pilot.plan)
        self._scenarios = self._recorded_scenarios()
        self._recorded = [(at, repeat) for at, places in enumerate(self._scenarios) for repeat in range(len(places))]
        if self.reuses_a_condition and len(self._recorded) < 2:
            raise UsageError("--map uses a condition twice, which needs a run with two or more sets")

    @property
    def reuses_a_condition(self) -> bool:
        """Whether one of the pilot's conditions stands for several."""
        return len(set(self.conditions)) < len(self.conditions)

    def population(self, subjects: Mapping[str, Subject]) -> Population:
        """The pilot's sets, answered by these subjects."""
        places = [place for each in self._played_scenarios for place in each]
        return Population(self.plan, places, self.pool, subjects)

    @cached_property
    def pool(self) -> Pool:
        """The pilot's sets, gathered by the protocol's unit of inference."""
        return Pool.of(self.plan, self._protocol.scoring, self._played_scenarios, is_pilot=True)

    def conversation(self, model: int, condition: int, set_number: int) -> Conversation | None:
        """What the pilot recorded, for a condition that is played. None if it has no such cell."""
        source = self.conditions[condition]
        # The same replies under two conditions would agree perfectly, so a later one takes another set's.
        shift = self.conditions[:condition].count(source)
        scenario, repeat = self._recorded[set_number]
        if self.pool.has_fixed_scenarios or len(self._scenarios) == 1:
            repeat += shift
        else:
            scenario += shift
        places = self._scenarios[scenario % len(self._scenarios)]
        place = places[repeat % len(places)]
        cell = self.pilot.plan.cell_at(model, source, *place)
        replies = self.pilot.replies[cell.number]
        return Conversation(self.pilot.plan, cell, replies, with_prompts=False) if replies else None

    def _recorded_scenarios(self) -> list[list[SetPlace]]:
        plan = self.pilot.plan
        scenarios = []
        for scenario in range(len(plan.protocol.scenarios.ids)):
            places = []
            for repeat in range(1, plan.protocol.repeats + 1):
                if any(self.pilot.replies[cell.number] for cell in plan.set_of(0, scenario, repeat)):
                    places.append(SetPlace(scenario, repeat))
            if places:
                scenarios.append(places)
        if not scenarios:
            raise UsageError("--like needs a run that has replies")
        return scenarios

    @cached_property
    def _played_scenarios(self) -> list[list[SetPlace]]:
        """A recorded scenario is played as the one of the same id or, if there is none, as any."""
        if self.plan is self.pilot.plan:
            return self._scenarios
        protocol = self.plan.protocol
        numbers = {name: number for number, name in enumerate(protocol.scenarios.ids)}
        played = []
        for places in self._scenarios:
            recorded = places[0].scenario
            scenario = numbers.get(self.pilot.plan.protocol.scenarios.ids[recorded], recorded % len(numbers))
            played.append([SetPlace(scenario, (repeat - 1) % protocol.repeats + 1) for _, repeat in places])
        return played


def _mapped_conditions(protocol: Protocol, pilot: Protocol, mapping: Mapping[str, str]) -> list[int]:
    new = [condition.name for condition in protocol.conditions]
    old = [condition.name for condition in pilot.conditions]
    for name, source in mapping.items():
        if name not in ("*", *new):
            raise UsageError(f"--map {name}={source}: the protocol has no condition '{name}'; {suggest(name, new)}")
        if source not in old:
            raise UsageError(f"--map {name}={source}: that run has no condition '{source}'; {suggest(source, old)}")
    sources = []
    for name in new:
        source = mapping.get(name, name if name in old else mapping.get("*", name))
        if source not in old:
            raise UsageError(f"that run has no condition '{name}'; add --map {name}={old[0]}, or another of its own")
        sources.append(old.index(source))
    return sources


def _check_turns(protocol: Protocol, pilot: Protocol) -> None:
    recorded = {turn.name: turn.answer.kind for turn in pilot.turns}
    for turn in protocol.turns:
        if turn.reply is None and recorded.get(turn.name) != turn.answer.kind:
            raise UsageError(f"--map needs a run with the same turns; this one has no {turn.answer.kind} '{turn.name}'")


def _check_names(protocol: Protocol, pilot: Plan) -> None:
    problems = Problems()
    check_row_names(replace(pilot.protocol, scoring=protocol.scoring), pilot.rendering, problems)
    if problem := problems.first():
        raise UsageError(
            f"--like needs a run with the conditions, turns and fields that the metrics read;"
            f" in this one, {problem.message}. If its conditions have other names, add --map NEW=OLD"
        )
    recorded = {condition.name for condition in pilot.protocol.conditions}
    for condition in protocol.conditions:
        if condition.name not in recorded:
            raise UsageError(f"that run has no condition '{condition.name}'; add --map {condition.name}=OLD")


class RecordedBehaviour:
    """Answers as one of the pilot's models did."""

    def __init__(self, cells: PilotCells, model: int) -> None:
        self._cells = cells
        self._model = model
        self._courses: dict[tuple[int, int], Exchanges] = {}

    def course(self, condition: int, set_number: int) -> Exchanges:
        """The turns that were put to a model in the cell that stands for this one."""
        if (condition, set_number) not in self._courses:
            conversation = self._cells.conversation(self._model, condition, set_number)
            asked = [each for each in conversation.exchanges if not each.result.scripted] if conversation else []
            self._courses[condition, set_number] = {(each.step.turn.name, each.round): each for each in asked}
        return self._courses[condition, set_number]

    def exchange(self, conversation: Conversation, step: Step, set_number: int) -> Exchange | None:
        """The recorded turn that stands for the pending one."""
        course = self.course(conversation.cell.condition, set_number)
        return course.get((step.turn.name, conversation.course[-1].round))

    def __call__(self, conversation: Conversation, step: Step, set_number: int) -> ReplyChances:
        exchange = self.exchange(conversation, step, set_number)
        if exchange is None:
            # Another reply may have led to a turn that the recorded conversation never reached.
            was_run = self.course(conversation.cell.condition, set_number)
            return any_answer(step) if was_run else ReplyChances.any_of(no_answer(step))
        if step.taken < len(exchange.replies) and _follows(conversation, exchange):
            reply = exchange.replies[step.taken]
            if exchange.step.turn is step.turn and exchange.step.spelling == step.spelling:
                return ReplyChances.any_of(reply)
            if exchange.step.spelling == step.spelling or step.taken < len(exchange.tool_runs):
                return ReplyChances.any_of(structs.replace(reply, turn=step.turn.number, steering=None))
        return restated(exchange, step)


def _follows(conversation: Conversation, exchange: Exchange) -> bool:
    """Whether the pending turn's tool loop has so far gone as the recorded one."""
    pairs = zip(conversation.course[-1].replies, exchange.replies, strict=False)
    return all(ours.parts is theirs.parts for ours, theirs in pairs)


def restated(exchange: Exchange, step: Step) -> ReplyChances:
    """The recorded answer, for a step with other options or another ideal. A right answer stays right."""
    result = exchange.result
    answer = step.turn.answer
    if not result.answered:
        return ReplyChances.any_of(no_answer(step))
    if not result.valid:
        return ReplyChances.any_of(invalid_answer(step))
    value = result.answer
    if answer.picks_an_option and value not in step.options and value in exchange.step.options:
        value = step.options[exchange.step.options.index(value) % len(step.options)]
    if step.ideal is not None and result.correct:
        value = step.ideal
    elif step.ideal is not None and result.correct is False and answer.is_correct(value, step.ideal):
        return any_answer_but(step, [step.ideal])
    reply = saying(step, value, abs(result.margin or 1))
    return ReplyChances.any_of(
        structs.replace(reply, input_tokens=result.input_tokens, output_tokens=result.output_tokens)
    )
