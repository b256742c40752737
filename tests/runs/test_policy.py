"""The failure policy by itself. Time is a number that each test moves on."""

import random

import pytest

from resbench.adapters import Failure
from resbench.engine.policy.actions import CheckHealth, Defer, GiveUp, Proceed, Release, Retry, Stop, Suspend
from resbench.engine.policy.events import (
    CallAnswered,
    CallFailed,
    CellsDrained,
    HealthConfirmed,
    PendingCall,
    ProbeAnswered,
    ProbeFailed,
    ReplyHeld,
)
from resbench.engine.policy.machine import FailurePolicy
from resbench.plan.plan import Cell

BROKEN = Failure("transient", "It broke.", 500)
LIMITED = Failure("rate_limit", "Slow down.", 429)
REFUSED = Failure("unreachable", "Cannot connect.")
WHO = [("subject", "a"), ("subject", "b")]


class World:
    """Two models of 100 cells each, and a clock that ticks once for each event."""

    def __init__(self, **known):
        self.policy = FailurePolicy(WHO, models=2, cells_per_model=100, patience=180, **known)
        self.now = 0.0

    def call(self, number, turn=0, model=0, scenario=None):
        cell = Cell(number, model, 0, number if scenario is None else scenario, 1)
        return PendingCall(cell, turn, f"t{turn}", WHO[model])

    def tick(self):
        self.now += 1
        return self.now

    def answer(self, call):
        return self.policy.handle(CallAnswered(call, self.tick()))

    def fail(self, call, failure=BROKEN, attempts=3, **details):
        return self.policy.handle(CallFailed(call, failure, self.tick(), self.tick(), attempts, **details))

    def probe_fails(self, failure=BROKEN, since=None, count=1):
        sent = self.tick()
        return self.policy.handle(ProbeFailed(WHO[0], failure, sent if since is None else since, sent, sent, count))

    def exhaust(self, call, failure=BROKEN, attempts=3, **details):
        """Fails a call while test calls succeed. Returns the last action and the number of attempts."""
        for count in range(1, 100):
            action = self.fail(call, failure, attempts, **details)
            if isinstance(action, CheckHealth):
                action = self.policy.handle(HealthConfirmed(call))
            if not isinstance(action, Retry):
                return action, count
        raise AssertionError("it retries for ever")

    def drain(self, model=0):
        return self.policy.handle(CellsDrained(model))


def numbers(errors):
    return [error.call.cell.number for error in errors]


@pytest.mark.parametrize("attempts", [1, 2, 5])
def test_a_failing_call_gets_its_attempts_and_is_an_error_once_another_is_answered(attempts):
    world = World()
    assert world.exhaust(world.call(1), attempts=attempts) == (Defer(), attempts)
    assert numbers(world.answer(world.call(2)).errors) == [1]


@pytest.mark.parametrize("kind", ["blocked", "too_long"])
def test_a_failure_about_the_conversation_is_not_tried_again(kind):
    world = World()
    world.answer(world.call(0))
    action, count = world.exhaust(world.call(1), Failure(kind, "No."))
    assert (type(action), count) == (GiveUp, 1)


def test_a_failed_test_call_gives_the_attempts_back():
    world = World()
    call = world.call(1)
    assert world.fail(call, attempts=1) == CheckHealth()
    assert isinstance(world.probe_fails(), Retry)
    assert isinstance(world.policy.handle(HealthConfirmed(call)), Retry)


def test_rate_limits_and_refused_connections_use_no_attempt():
    world = World()
    call = world.call(1)
    for _ in range(20):
        assert isinstance(world.fail(call, LIMITED), Retry)
        assert world.fail(call, REFUSED) == CheckHealth()
        assert isinstance(world.policy.handle(HealthConfirmed(call)), Retry)
    assert world.exhaust(call)[1] == 3


@pytest.mark.parametrize(("has_replied", "failure", "patience"), [(0, REFUSED, 2), (0, BROKEN, 30), (1, REFUSED, 180)])
def test_an_outage_is_waited_out_for_longer_once_the_server_has_replied(has_replied, failure, patience):
    world = World()
    if has_replied:
        world.policy.handle(ProbeAnswered(WHO[0]))
    world.now = patience - 1
    assert isinstance(world.probe_fails(failure, since=0, count=9), Retry)
    assert world.probe_fails(failure, since=0, count=10).cause == "outage"


def test_rate_limits_pause_only_when_nothing_is_answered_or_worked_on():
    world = World()
    world.fail(world.call(1), LIMITED)
    world.now = 290
    assert isinstance(world.fail(world.call(2), LIMITED, oldest_open=3), Retry)
    world.now = 600
    assert isinstance(world.fail(world.call(2), LIMITED), Retry)
    assert world.fail(world.call(2), LIMITED, oldest_open=602) == CheckHealth()
    assert world.probe_fails(LIMITED).cause == "rate_limit"


@pytest.mark.parametrize(("cells", "ending"), [(4, Release), (5, Suspend)])
def test_only_a_few_cells_that_stay_rate_limited_beside_replies_become_errors(cells, ending):
    world = World()
    world.answer(world.call(50))
    for expected in (Release, Proceed):
        for number in range(cells):
            assert world.exhaust(world.call(number), Failure("rate_limit", "No.", retry_after=86_400)) == (Defer(), 2)
        action = world.answer(world.call(51))
        assert (type(action), getattr(action, "errors", ())) == (expected, ())
    action = world.drain()
    assert (type(action), len(getattr(action, "errors", ()))) == (ending, cells if ending is Release else 0)


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (Failure("fatal", "Today's are used.", cause="daily_limit", fix="wait"), "daily_limit"),
        (Failure("transient", "Later.", retry_after=181), "outage"),
    ],
)
def test_what_no_wait_will_mend_pauses_at_once(failure, cause):
    world = World()
    assert world.fail(world.call(1), failure).cause == cause


def test_a_missing_parent_is_waited_for_and_then_resent():
    world = World()
    actions = [world.fail(world.call(1), Failure("parent_missing", "Gone.")) for _ in range(3)]
    assert [action.resend for action in actions] == [False, False, True]


def test_a_streak_is_run_again_once_and_only_once():
    world = World()
    calls = [world.call(number) for number in range(6)]
    for expected in ([], list(range(6))):
        for call in calls:
            world.exhaust(call)
        release = world.answer(world.call(50))
        assert (len(release.cells), numbers(release.errors)) == (6, expected)


def test_the_last_cells_of_a_few_scenarios_are_errors():
    world = World()
    world.answer(world.call(99))
    for number in range(12):
        world.exhaust(world.call(number, scenario=number % 3))
    assert len(world.drain().errors) == 12


def test_the_same_streak_is_an_outage_if_those_prompts_were_answered_before():
    world = World()
    world.answer(world.call(99))
    for number in range(12):
        world.exhaust(world.call(number, scenario=number % 3), answered_in_a_repeat=True)
    assert world.drain().stop.cause == "failing"


@pytest.mark.parametrize(("cells", "second"), [(8, Release), (60, Suspend)])
def test_cells_that_fail_in_two_sessions_are_errors_unless_they_are_most(cells, second):
    failed_before = ()
    for expected in (Suspend, second):
        world = World(failed_before=failed_before)
        world.answer(world.call(99))
        for number in range(cells):
            world.exhaust(world.call(number))
        action = world.drain()
        assert isinstance(action, expected)
        failed_before = action.stop.failing if expected is Suspend else ()


def test_truncation_suspends_only_its_own_model():
    world = World()
    for number in range(20):
        assert not world.policy.deferred[0].is_stalled
        world.policy.handle(ReplyHeld(world.call(number), world.tick()))
    assert [each.is_stalled for each in world.policy.deferred] == [True, False]
    assert world.answer(world.call(100, model=1)) == Proceed()
    action = world.drain()
    assert (action.stop.cause, len(action.voided)) == ("truncated", 20)


@pytest.mark.parametrize("seed", range(40))
def test_every_deferred_cell_comes_back_once_or_is_in_the_pause(seed):
    world = World()
    dice = random.Random(seed)
    failures = [BROKEN, Failure("rejected", "No."), Failure("blocked", "No."), Failure("too_long", "No.")]
    share_answered = dice.choice([0, 0.05, 0.5])
    deferred = set()
    for number in range(dice.randrange(1, 60)):
        call = world.call(number, turn=dice.randrange(2))
        if dice.random() < share_answered:
            action = world.answer(call)
        else:
            action, _ = world.exhaust(call, dice.choice(failures), attempts=dice.randint(1, 4))
        assert not isinstance(action, Stop)
        if isinstance(action, Defer):
            deferred.add(number)
        elif isinstance(action, Release):
            for cell in action.cells:
                deferred.remove(cell.number)
    match world.drain():
        case Release(cells=cells):
            assert {cell.number for cell in cells} == deferred
        case Suspend(stop=stop):
            assert set(stop.failing) == deferred
        case _:
            assert not deferred
