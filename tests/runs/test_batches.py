import threading
from pathlib import Path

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
from tests.support import faults
from tests.support.batches import MessageBatch
from tests.support.calls import Answer
from tests.support.product import cli, obedient, start
from tests.support.server import Reply


@pytest.fixture(autouse=True)
def prompt_service(server):
    server.batches.finish_after_polls = 1


def sizes(server):
    return [len(batch.lines) for batch in server.batches.all]


def test_a_run_killed_while_it_waits_with_a_batch_expiring_observes_each_cell_once(server):
    study()
    server.batches.finish_after_polls = None
    with start(*EXECUTE, "--batch") as process:
        server.wait_until(lambda: any(batch.polls for batch in server.batches.all) or process.poll() is not None)
        process.kill()
    [first] = server.batches.all
    first.work(5)
    first.expire()
    server.batches.finish_after_polls = 1
    assert_perfect(finish())  # an open batch is collected even without --batch
    assert_drawn_once(server)
    assert len(replies()) == 24
    assert sizes(server) == [12, 12, 7]


@pytest.mark.parametrize("changes", [{}, CHAT])
def test_one_wave_for_each_turn_gives_a_direct_runs_metrics(server, changes):
    study(**changes)
    server.responder = lambda seen: "RED" if of_cell("s3")(seen) else obedient(seen)
    [batched] = finish("--batch")["models"].values()
    assert sizes(server) == [12, 12]
    assert all(call.batch for call in study_calls(server))
    [direct] = finish(out="direct")["models"].values()
    assert batched["metrics"] == direct["metrics"]


def test_chaining_is_refused(server):
    study(chained=True)
    assert "history: resend" in cli(*EXECUTE, "--batch", code=1).err
    assert not server.log


@pytest.mark.parametrize(("limit", "value"), [("requests", 5), ("bytes", 1500)])
def test_batches_are_split_at_the_services_limits(server, monkeypatch, limit, value):
    study()
    monkeypatch.setattr(f"resbench.providers.batch.files.FileBatches.max_{limit}", value)
    setattr(server.batches, f"max_{limit}", value if limit == "requests" else 2 * value)  # names take room too
    assert_perfect(finish("--batch"))
    assert (sum(sizes(server)), max(sizes(server)) < 12) == (24, True)


def test_a_cap_on_queued_tokens_makes_smaller_batches(server):
    study(size=3)
    server.batches.max_queued_tokens = 110
    assert_perfect(finish("--batch"))
    assert_drawn_once(server, 12)
    assert server.batches.all[0].status == "failed"


@pytest.mark.parametrize("route", ["POST /files$", "POST /batches$", "GET /batches/", "GET /files/"])
def test_a_lost_answer_submits_nothing_twice(server, route):
    study()
    server.inject(faults.lose_reply, on=route, times=1)
    assert_perfect(finish("--batch"))
    assert sizes(server) == [12, 12]


def test_a_gateway_may_list_no_batches_as_null(server):
    study(size=1)
    server.inject(faults.drop, on="POST /batches$", times=1)
    server.inject(lambda call, proceed: Answer(200, {"data": None}), on="GET /batches$")
    assert_perfect(finish("--batch"))
    assert_drawn_once(server, calls=4)


def test_a_batch_whose_id_was_never_seen_is_found_after_a_restart(server, impatient, monkeypatch):
    study()
    server.inject(faults.lose_reply, on="POST /batches$")
    server.inject(faults.SERVER_ERROR, on="GET /batches$")
    assert pause("--batch")["cause"] == "outage"
    server.mend()
    monkeypatch.delenv("RESBENCH_PATIENCE")
    assert_perfect(finish("--batch"))
    assert sizes(server) == [12, 12]


@pytest.mark.parametrize("route", ["POST /files$", "POST /batches$"])
def test_a_provider_with_no_batch_api_can_still_be_called_directly(server, route):
    study()
    server.inject(faults.NOT_FOUND, on=route)
    assert "Batch API" in pause("--batch")["fix"]
    assert not Path("run").exists()
    assert_perfect(finish())


def test_poisoned_lines_get_their_attempts_however_many(server):
    study(size=12, turns=lambda turns: [turns[0] | {"ideal": "'OK'"}])
    rule = server.inject(faults.SERVER_ERROR, when=lambda seen: "Good day" in seen.last)
    blocked = server.inject(faults.POLICY_BLOCK, when=of_cell("s0"))
    assert errors(finish("--batch")) == 13
    assert (rule.hits, blocked.hits) == (36, 1)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(faults.SERVER_ERROR, "outage"), (faults.NO_QUOTA, "quota"), (faults.RATE_LIMITED, "batch")],
)
def test_a_whole_batch_that_fails_pauses(server, fault, cause):
    study()
    with server.inject(fault, when=in_study, after=12):
        assert pause("--batch")["cause"] == cause
    assert_perfect(finish("--batch"))
    assert_drawn_once(server)


def test_a_batch_that_is_all_truncated_pauses(server):
    study()
    server.responder = lambda seen: Reply(None, truncated=True)
    assert pause("--batch")["cause"] == "truncated"
    assert sizes(server) == [12]


def test_a_cancelled_batch_pauses_and_keeps_its_replies(server):
    study()
    server.batches.finish_after_polls = None

    def cancel():
        [batch] = server.wait_until(lambda: server.batches.waiting)
        batch.work(4)
        batch.status = "cancelling"

    thread = threading.Thread(target=cancel)
    thread.start()
    assert "cancelled" in pause("--batch")["message"]
    thread.join()
    server.batches.finish_after_polls = 1
    assert_perfect(finish("--batch"))
    assert_drawn_once(server)


@pytest.fixture
def claude(server, monkeypatch):
    for name, value in server.env("anthropic").items():
        monkeypatch.setenv(name, value)
    study(models=["anthropic/claude-sonnet-4-5"], request={"max_tokens": 16})


def test_anthropics_batches_run_a_study_at_half_price(server, claude):
    blocked = faults.Error(400, "Output blocked by content filtering policy")
    server.inject(blocked, when=of_cell("s0"))
    server.inject(faults.Error(500, "Internal error", type="api_error"), when=of_cell("s1"), times=1)
    assert errors(finish("--batch")) == 1
    assert_drawn_once(server, 22)
    for record in replies():
        assert record["cost"] == pytest.approx((1.5 * record["usage"]["input"] + 7.5 * record["usage"]["output"]) / 1e6)


@pytest.mark.parametrize("fault", [faults.lose_reply, faults.drop])
def test_an_anthropic_batch_with_no_answer_is_submitted_once_and_not_taken_for_another(server, claude, fault):
    finish("--batch", "--request", "temperature=1", out="other")
    server.batches.finish_after_polls = 3

    def amid_anothers_batch(call, proceed):
        lines = server.batches.all[0].lines
        server.batches.all.append(MessageBatch(server.batches, {}, status="in_progress", lines=lines))
        return fault(call, proceed)

    server.inject(amid_anothers_batch, on="POST /messages/batches$", times=1)
    assert_perfect(finish("--batch"))
    assert sizes(server) == [12] * 5  # two of the other run, the stranger, and one for each turn
    assert len({record["response_id"] for record in replies()}) == 24


def test_an_expired_anthropic_batch_keeps_its_replies(server, claude):
    server.batches.finish_after_polls = None
    with start(*EXECUTE, "--batch") as process:
        server.wait_until(lambda: any(batch.polls for batch in server.batches.all) or process.poll() is not None)
        process.kill()
    server.batches.all[0].work(5)
    server.batches.all[0].expire()
    server.batches.finish_after_polls = 1
    assert_perfect(finish())
    assert_drawn_once(server)


@pytest.mark.parametrize("api", ["responses", "chat"])
def test_azures_batches_are_paid_for_once(server, monkeypatch, api):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("/v1"))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", server.key)
    server.batches.is_azure = True
    study(models=[{"provider": "azure", "model": "mine", "api": api}], request=None)
    assert_perfect(finish("--batch"))
    assert sizes(server) == [12, 12]
