"""What a run keeps of each call."""

import json
import random
from pathlib import Path

import pytest

import resbench
from resbench.providers.base import content_of
from resbench.store.opening import open_folder
from resbench.store.records import CallRecord, Replied
from resbench.store.requests import CellRequests, SentRequests, request_hash
from resbench.transcript import Image
from tests.runs.steps import APIS, EXECUTE, MODEL, finish, in_study, replies, study, study_calls
from tests.support import faults
from tests.support.product import cli, obedient, records
from tests.support.server import KEY, Reply


def rebuilt_bodies(run="run"):
    """The bytes of each call, from the folder alone. Each must have its recorded hash."""
    folder = open_folder(Path(run))
    requests = SentRequests()
    for cell, record in folder.stored_records():
        if isinstance(record, CallRecord):
            content = content_of(requests.rebuild(cell.number, record))
            assert request_hash(content) == record.request_hash
            yield content


def many_turns(count):
    return lambda turns: [*({"name": f"t{n}", "prompt": f"{'word ' * 30}Say {n}"} for n in range(count - 1)), turns[1]]


@pytest.mark.parametrize("api", APIS)
def test_every_body_is_rebuilt_exactly_across_retries_and_a_resume(server, api):
    study(size=3, turns=many_turns(5), **APIS[api])
    server.inject(faults.SERVER_ERROR, when=in_study, after=3, times=2)
    with server.inject(faults.NO_QUOTA, when=in_study, after=14):
        cli(*EXECUTE, code=3)
    finish()
    assert sorted(rebuilt_bodies()) == sorted(content_of(call.body) for call in study_calls(server))


def test_a_record_keeps_the_whole_reply(server):
    study(size=1)
    finish()
    sent = {call.answer.body["id"]: call.answer.body for call in study_calls(server)}
    assert {record["response_id"]: record["body"] for record in replies()} == sent


def test_records_grow_in_line_with_the_conversation():
    sizes = {}
    for turns in (10, 100):
        resbench.execute(study(size=5, turns=many_turns(turns)), models=["simulated/ideal"], out=f"run{turns}")
        sizes[turns] = Path(f"run{turns}/records.jsonl").stat().st_size / turns
    assert sizes[100] < 1.1 * sizes[10]
    assert len(list(rebuilt_bodies("run100"))) == 1000


def test_a_record_keeps_the_reading_that_steered(server):
    study(size=1, turns=lambda turns: [turns[0], turns[1] | {"when": "cell.setup.valid"}])
    finish()
    readings = {record["turn"]: record.get("reading", {}).get("outcome") for record in replies()}
    assert readings == {"setup": "valid", "pick": None}


def test_a_judge_named_like_a_model_is_not_that_model_changing(server):
    rating = {"name": "rating", "judge": MODEL, "prompt": "Say 5"}
    study(size=1, judges=[{"name": MODEL, "model": "other"}], turns=lambda turns: [turns[0], rating, turns[1]])
    server.responder = lambda seen: Reply(obedient(seen), model=f"{seen.model}-2027")
    assert finish()["deviations"] == []
    assert {record["resolved_model"] for record in replies()} == {f"{MODEL}-2027", "other-2027"}


def test_each_session_records_its_versions(server):
    study()
    with server.inject(faults.NO_QUOTA, after=8):
        cli(*EXECUTE, code=3)
    finish()
    sessions = [event["versions"] for event in records("run", "journal.jsonl") if event["event"] == "session"]
    assert [each["resbench"] for each in sessions] == [resbench.__version__] * 2
    assert sessions[0].keys() >= {"python", "jinja2", "openai"}


def test_verbose_logs_each_call_and_decision_but_no_key(server):
    study(size=1)
    server.inject(faults.Error(500, "Bad day for {key}."), when=in_study, times=1)
    log = cli(*EXECUTE, "--verbose").err
    assert (log.count("turn pick: answered"), log.count("next: Retry")) == (2, 1)
    assert KEY not in log
    assert "DEBUG" not in cli("execute", "study.yaml", "--out", "quiet").err


@pytest.mark.parametrize("seed", range(15))
def test_any_sequence_of_bodies_is_rebuilt_from_what_is_stored(seed):
    dice = random.Random(seed)
    image = Image("ab12", "image/png", b"\x89PNG, more or less")
    pieces = [1, 1.0, True, "x" * 90, {"a": 1, "b": 2}, {"b": 2, "a": 1}, {"url": "data:,iVBORywgbW9yZSBvciBsZXNz"}]
    writer, reader, messages = CellRequests(), CellRequests(), []
    for _ in range(30):
        messages = messages[: dice.randint(len(messages) - 2, len(messages))] + dice.choices(pieces, k=2)
        body = {"messages": dice.choice([messages, messages[-1:]]), dice.choice("st"): dice.choice(pieces)}
        if dice.random() < 0.1:
            writer = CellRequests()  # a resume
        record = Replied(model="m", condition="c", scenario="s", repeat=1, turn="t", text="")
        writer.store(record, body, [image])
        assert "iVBOR" not in json.dumps(record.request)
        assert content_of(reader.rebuild(record, {"ab12": image})) == content_of(body)


def test_replies_that_do_not_fit_in_memory_give_the_same_results(server, monkeypatch):
    def respond(seen):
        is_first = sum(call.conversation.messages == seen.messages for call in server.calls) % 2 == 0
        return Reply("Hm. " * 100 if is_first else obedient(seen), thinking="So. " * 100)

    study(request={}, retries={"attempts": 2, "invalid": True})
    server.responder = respond
    in_memory = finish(out="memory")
    monkeypatch.setattr("resbench.store.spill._KEPT_BYTES", 2000)
    assert finish()["models"] == in_memory["models"]
    assert list(resbench.open_run("run").rows()) == list(resbench.open_run("memory").rows())
