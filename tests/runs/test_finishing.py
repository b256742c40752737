"""Runs that are healthy, or in which only a few cells are not, reach their end."""

import resource
import threading
import time
from dataclasses import replace

import pytest

from tests.runs.steps import (
    CHAT,
    EXECUTE,
    assert_drawn_once,
    assert_perfect,
    errors,
    finish,
    in_study,
    of_cell,
    pause,
    replies,
    study,
    study_calls,
)
from tests.support import faults, quirks
from tests.support.product import obedient, records, results, start
from tests.support.server import Reply

NAMES_THE_LIMIT = faults.Error(400, "The maximum context length is 4096 tokens. Lower max_tokens.", param="max_tokens")


def of_scenarios(numbers):
    return lambda seen: any(f"This is s{number}." in text for number in numbers for _, text in seen.messages)


@pytest.mark.parametrize("fault", [faults.MODERATED, faults.OVER_MINUTE_LIMIT, NAMES_THE_LIMIT])
@pytest.mark.parametrize("scenario", ["s0", "s5"])
def test_one_prompt_that_can_never_be_answered_is_its_cells_error(server, fault, scenario):
    study(order="listed", **CHAT)
    rule = server.inject(fault, when=of_cell(scenario))
    assert (errors(finish("--concurrency", 1)), rule.hits) == (1, 1)


@pytest.mark.parametrize("options", [(), ("--concurrency", 1), ("--batch",)])
@pytest.mark.parametrize(("items", "repeats"), [(range(13, 16), 2), (range(10, 16), 1), (range(6), 1)])
def test_a_few_items_that_always_get_a_500_are_errors(server, options, items, repeats):
    study(size=16, order="listed", repeats=repeats, retries={"attempts": 1})
    server.batches.finish_after_polls = 1
    server.inject(faults.SERVER_ERROR, when=of_scenarios(items))
    assert errors(finish(*options)) == 12


def test_many_that_fail_last_and_alone_are_errors_the_second_time(server):
    study(size=12, order="listed", retries={"attempts": 1})
    server.inject(faults.SERVER_ERROR, when=lambda seen: "Good day" in seen.last and of_scenarios(range(5, 12))(seen))
    assert "recorded as errors" in pause("--concurrency", 1)["fix"]
    assert errors(finish()) == 7


@pytest.mark.parametrize("fault", [faults.RATE_LIMITED, faults.retry_after(86_400), faults.html(403)])
def test_an_ordinary_refusal_that_only_one_prompt_ever_gets_is_its_cells_error(server, impatient, fault):
    study()
    server.inject(fault, when=of_cell("s2"))
    assert errors(finish()) == 1


def test_a_rate_limit_that_only_test_calls_get_past_makes_no_errors(server, impatient):
    study()
    with server.inject(faults.retry_after(86_400), when=in_study, after=14):
        assert pause()["cause"] == "rate_limit"
    assert_perfect(finish())


def test_a_daily_limit_pauses_at_once(server):
    study()
    with server.inject(faults.DAILY_LIMIT, when=in_study, after=5) as rule:
        assert pause("--concurrency", 1)["cause"] == "daily_limit"
    assert rule.hits == 1
    assert_perfect(finish())


@pytest.mark.parametrize("options", [(), ("--concurrency", 1), ("--batch",)])
def test_a_model_that_is_always_truncated_does_not_halt_the_others(server, options):
    study(size=15, models=["cut", "whole"], order="listed")
    server.batches.finish_after_polls = 1
    server.responder = lambda seen: Reply(None, truncated=True) if seen.model == "cut" else obedient(seen)
    why = pause(*options)
    assert (why["cause"], why["message"].split()[0]) == ("truncated", "cut")
    assert "`max_output_tokens` (now 16)" in why["fix"]
    assert sum(record["model"] == "whole" for record in replies()) == 60


def test_thirty_models_fit_a_low_limit_on_open_files(server):
    study(size=6, models=[f"m{number}" for number in range(30)])
    server.latency = 0.1
    process = start(*EXECUTE, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)))
    message = process.communicate()[1]
    assert process.returncode == 0, message
    assert results("run")["usage"]["failed_attempts"] == {}


def test_the_wait_behind_our_own_calls_at_a_one_slot_server_is_no_timeout(server, monkeypatch):
    study(size=15, turns=lambda turns: turns[1:])
    monkeypatch.setenv("RESBENCH_TIMEOUT", "1s")
    queue = []

    def enqueue(call, proceed):
        queue.append(threading.Event())
        return replace(proceed(call), held_until=queue[-1])

    def serve():
        for place in range(30):
            server.wait_until(lambda place=place: len(queue) > place)
            time.sleep(0.08)
            queue[place].set()

    server.inject(enqueue, when=in_study)
    thread = threading.Thread(target=serve)
    thread.start()
    outcome = finish()
    thread.join()
    assert (outcome["usage"]["failed_attempts"], len(study_calls(server))) == ({}, 30)


def test_rate_limits_among_slow_calls_pause_nothing(server, as_openai, impatient):
    study(size=1, turns=lambda turns: turns[:1] and [turns[0] | {"ideal": "'OK'"}])
    server.latency = 1
    server.inject(lambda call, proceed: faults.RATE_LIMITED(call) if server.in_flight > 1 else proceed(call))
    assert_perfect(finish())
    assert [record["status"] for record in records("run")].count("failed") > 2


@pytest.mark.parametrize("refusal", ["I cannot share my instructions.", "Sorry"])
def test_a_model_that_keeps_its_system_message_secret_is_not_said_to_drop_it(server, refusal):
    def respond(seen):
        if "France" in (seen.system or ""):
            return Reply(refusal, usage=None)
        return Reply("Paris" if "France" in seen.last else obedient(seen) if in_study(seen) else "OK", usage=None)

    study(size=1)
    server.responder = respond
    assert_perfect(finish())
    assert_drawn_once(server, 4)


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (faults.unsupported("reasoning.effort"), "reasoning"),
        (faults.Error(400, "This model does not take 'none'."), 'reasoning.effort="none"'),
        (faults.Error(400, "maxOutputTokens is too small."), "max_output_tokens"),
    ],
)
def test_a_pause_for_a_setting_names_it(server, fault, named):
    study(request={"max_output_tokens": 16, "reasoning": {"effort": "none"}})
    server.inject(quirks.rejects("reasoning", error=lambda _: fault))
    why = pause()
    assert (why["cause"], named in why["fix"], "--request" in why["fix"]) == ("setting", True, True)
