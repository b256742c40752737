import os
import pty
from pathlib import Path

import pytest

from tests.runs.steps import EXECUTE, MODEL, assert_drawn_once, assert_perfect, finish, in_study, pause, study
from tests.support import faults
from tests.support.calls import count_input
from tests.support.product import cli, obedient, results, start
from tests.support.server import Reply


def billed(server):
    return sum((c.input_tokens + 2 * c.output_tokens) / (2000 if c.batch else 1000) for c in server.sampled)


@pytest.mark.parametrize("options", [(), ("--batch",)])
def test_spend_never_passes_the_cap_across_resumes(server, options):
    study(size=8, models=["one", "two"])
    server.batches.finish_after_polls = 1
    server.responder = lambda seen: Reply(obedient(seen), reasoning=14, usage=(len(str(seen.messages)) // 2, 15))
    for cap in (1.5, 2.5):
        assert pause("--max-cost", cap, *options)["cause"] == "cost"
        assert cap - 0.7 < billed(server) <= cap
    assert pause(*options)["cause"] == "cost"
    assert billed(server) <= 2.5
    outcome = finish("--max-cost", 100, *options)
    assert outcome["usage"]["cost"] == pytest.approx(billed(server))
    assert outcome["usage"]["reserved_unseen"] == pytest.approx(0, abs=1e-6)
    assert_drawn_once(server, 64)


def test_replies_that_were_lost_count_against_the_cap(server, as_openai):
    study(size=20)
    server.inject(faults.lose_reply, when=in_study, rate=0.4)
    assert pause("--max-cost", 1)["cause"] == "cost"
    assert results("run")["usage"]["cost"] < billed(server) <= 1


def test_calls_in_flight_at_a_kill_count_against_the_cap(server):
    study(size=20)
    rule = server.inject(faults.Hold(), when=in_study)
    with start(*EXECUTE, "--max-cost", 1.5) as process:
        server.wait_until(lambda: rule.hits >= 5 or process.poll() is not None)
        process.kill()
    rule.remove()
    assert "never seen" in pause()["message"]
    assert billed(server) <= 1.5


def test_tokens_that_the_server_adds_are_remembered(server, as_openai):
    study()
    server.responder = lambda seen: Reply(obedient(seen), usage=(count_input(seen.messages) + 400, 1))
    for _ in range(3):
        pause("--max-cost", 2)
    assert 1 < billed(server) <= 2


def test_a_pause_waits_for_test_calls_in_flight_too(server):
    study(models=["broken", "slow"])
    server.latency = {"slow": 0.2}
    server.inject(faults.MODEL_NOT_FOUND, when=lambda seen: seen.model == "broken")
    pause("--max-cost", 100)
    usage = results("run")["usage"]
    assert (usage["cost"], usage["reserved_unseen"]) == (pytest.approx(billed(server)), 0)


def test_a_cap_below_one_call_sends_nothing(server):
    study()
    assert pause("--max-cost", 0)["cause"] == "cost"
    assert not server.log
    assert not Path("run").exists()


def test_an_unknown_price_is_not_zero_and_cannot_be_capped(server, monkeypatch):
    study(models=["unheard-of"])
    monkeypatch.delenv("RESBENCH_OPENAI_PRICE")
    assert "RESBENCH_OPENAI_PRICE" in pause("--max-cost", 5)["fix"]
    assert not server.log
    assert "unknown" in cli("plan", "study.yaml").out
    assert "cost unknown" in cli(*EXECUTE).err
    assert finish()["usage"]["cost"] is None


@pytest.mark.parametrize(("options", "share"), [((), 1), (("--batch",), 0.5)])
def test_a_listed_price_counts_cached_tokens_and_batches(server, as_openai, monkeypatch, options, share):
    study(size=1, conditions={"plain": {"tone": "long " * 1100}, "polite": {"tone": "Hi."}})
    monkeypatch.delenv("RESBENCH_OPENAI_PRICE")
    server.batches.finish_after_polls = 1
    outcome = finish(*options)
    usage = outcome["usage"]
    expected = (usage["input_tokens"] - 1024) * 0.2 + 1024 * 0.02 + usage["output_tokens"] * 1.2
    assert usage["cost"] == pytest.approx(share * expected / 1e6, rel=1e-4)
    assert MODEL in outcome["models"]


@pytest.mark.parametrize(
    ("changes", "price", "reason"), [({"size": 50}, "1000,2000", "cost about $"), ({"size": 251}, "", "1,004 calls")]
)
def test_a_costly_run_needs_consent(server, monkeypatch, changes, price, reason):
    study(models=["unheard-of"], **changes)
    monkeypatch.setenv("RESBENCH_OPENAI_PRICE", price)
    message = cli("execute", "study.yaml", code=3).err
    assert reason in message
    assert "--yes" in message
    assert not server.log
    assert not Path("runs").exists()
    cli("execute", "study.yaml", "--limit", 2)


@pytest.mark.parametrize(("answer", "code"), [(b"n\n", 3), (b"y\n", 0)])
def test_a_terminal_is_asked(server, answer, code):
    study(size=50)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    process = start("execute", "study.yaml", "--out", "run", stdin=terminal)
    assert "Go on?" in process.communicate()[1]
    os.close(keyboard)
    os.close(terminal)
    assert (process.returncode, bool(server.log)) == (code, code == 0)
    if code == 0:
        assert_perfect(finish())


def test_a_blocked_reply_that_is_billed_counts_against_the_cap(server, monkeypatch):
    def billed_block(call, proceed):
        answer = proceed(call)
        answer.body |= {"status": "failed", "output": [], "error": {"code": "bio_policy", "message": "Blocked."}}
        return answer

    monkeypatch.setenv("RESBENCH_OPENAI_PRICE", "2,12")
    study(size=20, models=["gpt-5.6-terra"], request={"max_output_tokens": 1000})
    server.responder = lambda seen: Reply(obedient(seen), usage=(30, 1000)) if in_study(seen) else "OK"
    server.inject(billed_block, when=lambda seen: "Hello." in seen.last)
    assert pause("--max-cost", 0.1)["cause"] == "cost"
    spent = sum(2 * call.input_tokens + 12 * call.output_tokens for call in server.sampled) / 1e6
    assert results("run")["usage"]["cost"] == pytest.approx(spent)
    assert spent <= 0.1


def test_spend_far_past_the_estimate_pauses_unless_agreed(server, monkeypatch):
    monkeypatch.setenv("RESBENCH_OPENAI_PRICE", "2,12")
    study(size=40, models=["gpt-5.6-terra"], request={"max_output_tokens": 50_000})
    server.responder = lambda seen: Reply(obedient(seen), usage=(30, 40_000)) if in_study(seen) else "OK"
    outcome = cli("execute", "study.yaml", "--out", "run", "--concurrency", 2, "--json", code=3).json
    assert outcome["paused"]["cause"] == "consent"
    assert 10 < outcome["usage"]["cost"] < 13
    assert_perfect(finish())


def test_spend_far_past_the_estimate_pauses_a_batch_run_between_waves(server, monkeypatch):
    monkeypatch.setenv("RESBENCH_OPENAI_PRICE", "2,12")
    study(size=40, models=["gpt-5.6-terra"], request={"max_output_tokens": 50_000})
    server.batches.finish_after_polls = 1
    server.responder = lambda seen: Reply(obedient(seen), usage=(30, 40_000)) if in_study(seen) else "OK"
    outcome = cli("execute", "study.yaml", "--out", "run", "--batch", "--json", code=3).json
    assert (outcome["paused"]["cause"], outcome["usage"]["calls"]) == ("consent", 80)
    assert_perfect(finish("--batch"))


@pytest.mark.parametrize("cheap_turns", [1, 4])
def test_unasked_spend_is_checked_at_every_call_of_a_long_study(server, monkeypatch, cheap_turns):
    monkeypatch.setenv("RESBENCH_OPENAI_PRICE", "2,12")
    ten = [{"name": f"t{number}", "prompt": f"Say {number}"} for number in range(9)]
    study(size=10, request={"max_output_tokens": 50_000}, turns=lambda turns: [*ten, turns[1]])
    server.responder = lambda seen: Reply(obedient(seen), usage=(30, 40_000 if seen.turn > cheap_turns else 1))
    outcome = cli("execute", "study.yaml", "--out", "run", "--json", code=3).json
    assert outcome["paused"]["cause"] == "consent"
    assert 10 < outcome["usage"]["cost"] < 10.5


def test_a_batch_with_the_providers_own_tools_cannot_be_capped(server):
    study(request={"max_output_tokens": 16, "tools": [{"type": "web_search"}]})
    assert pause("--batch", "--max-cost", 1)["cause"] == "price"
    assert not server.log
