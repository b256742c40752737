import asyncio
import random
import threading
from types import SimpleNamespace

import pytest

from resbench.adapters import Failure, ModelResponse
from resbench.engine.pacing import Pacer
from resbench.providers.base import Attempt
from resbench.providers.limits import allowances, retry_after
from tests.runs.steps import assert_drawn_once, assert_perfect, finish, in_study, study, study_calls
from tests.support import faults
from tests.support.product import records


def test_rate_limits_use_up_no_attempt(server):
    study(size=15, retries={"attempts": 1})
    rule = server.inject(faults.RATE_LIMITS, rate=0.3)
    outcome = finish()
    assert_perfect(outcome)
    assert_drawn_once(server, 60)
    assert 10 < outcome["usage"]["failed_attempts"]["rate_limit"] <= rule.hits


@pytest.mark.parametrize("counts_refused", [False, True])
def test_the_run_keeps_to_a_real_limit(server, counts_refused):
    study(size=20, retries={"attempts": 1})
    server.inject(faults.RateLimit(20, 0.2, counts_refused=counts_refused))
    outcome = finish()
    assert_perfect(outcome)
    assert outcome["usage"]["failed_attempts"].get("rate_limit", 0) < 40


@pytest.mark.parametrize(("refused", "widens"), [(0.3, True), (0.9, False)])
def test_the_window_narrows_for_a_real_limit_but_not_for_stray_refusals(monkeypatch, refused, widens):
    clock, dice, pacer = SimpleNamespace(now=1.0), random.Random(0), Pacer(40, 256)

    async def skip(seconds):
        clock.now += seconds + 1e-6

    async def round_trip():
        """It takes a second, but refusals come back at once."""
        admitted = []
        for _ in range(pacer.window):
            await pacer.enter()
            await skip(0.001)
            if dice.random() < refused:
                pacer.learn(Attempt(Failure("rate_limit", "")), clock.now, clock.now)
            else:
                admitted.append(clock.now)
            pacer.leave()
        await skip(1)
        for sent in admitted:
            pacer.learn(Attempt(ModelResponse("replied", ())), sent, clock.now)

    monkeypatch.setattr("resbench.engine.pacing.time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr("resbench.engine.pacing.asyncio", SimpleNamespace(sleep=skip))
    for _ in range(15):
        asyncio.run(round_trip())
    assert pacer.window > 40 if widens else pacer.window < 10


def while_running(server, condition, then):
    def watch():
        try:
            server.wait_until(condition, timeout=60)
        finally:
            then()

    thread = threading.Thread(target=watch)
    thread.start()
    return thread


@pytest.mark.parametrize("options", [(), ("--concurrency", 4), ("--max-cost", 100)])
def test_a_slow_model_does_not_hold_up_another(server, as_openai, options):
    study(models=["slow", "quick"])
    hold = faults.Hold()
    server.inject(hold, when=lambda seen: seen.model == "slow")
    thread = while_running(server, lambda: sum(c.body["model"] == "quick" for c in server.sampled) == 24, hold.release)
    assert_perfect(finish(*options))
    thread.join()
    order = [call.conversation for call in server.calls]
    slow_goes_on = [(seen.model, seen.turn) for seen in order].index(("slow", 2))
    assert all(seen.model == "slow" for seen in order[slow_goes_on:])


@pytest.mark.parametrize("chatter", ["OK", "word " * 50])
def test_a_small_study_is_sent_all_at_once(server, chatter):
    study(size=36, chained=True)
    server.responder = lambda seen: seen.last.split()[-1] if in_study(seen) else chatter
    server.inject(faults.AZURE_HEADERS)
    hold = faults.Hold()
    server.inject(hold, when=in_study)
    thread = while_running(server, lambda: server.in_flight == 72, hold.release)
    outcome = finish()
    thread.join()
    assert (server.peak, outcome["usage"]["probes"], len(study_calls(server))) == (72, 4, 144)
    assert len(records("run")) == 144


def test_concurrency_is_a_ceiling_for_all_models_and_probes(server):
    study(models=["one", "two"], chained=True)
    server.latency = 0.01
    finish("--concurrency", 3)
    assert server.peak <= 3


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "7", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "Sat, 01 Jan 2000 00:00:00 GMT"}, 0),
        ({"retry-after": "soon"}, None),
        ({}, None),
    ],
)
def test_retry_hints(headers, seconds):
    assert retry_after(headers) == seconds


def test_limit_headers():
    headers = {
        "x-ratelimit-remaining-requests": "-1",
        "x-ratelimit-reset-requests": "0",
        "x-ratelimit-remaining-tokens": "900",
        "x-ratelimit-reset-tokens": "6m0s",
        "x-ratelimit-remaining-project-tokens": "0",
        "x-ratelimit-reset-project-tokens": "20ms",
    }
    assert allowances(headers) == [("tokens", 900, 360), ("project-tokens", 0, 0.02)]
