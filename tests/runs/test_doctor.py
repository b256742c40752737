"""`doctor` says what works, what is ignored and what to change, and leaves no trace."""

import json
import signal
import threading
from pathlib import Path

import pytest

import resbench
from tests.runs.steps import CHAT, study
from tests.support import faults, quirks
from tests.support.product import cli, start
from tests.support.server import KEY, Reply


def able(seen):
    if seen.tools and seen.messages[-1].role != "tool":
        return Reply(calls=(("get_time", {}),))
    if seen.schema:
        return json.dumps({"colour": "red"})
    if seen.images:
        return "Red."
    if seen.prefill:
        return " four, five, six."
    return "1, 2, 3, " * 40 if "Count from 1" in seen.last else "OK"


@pytest.fixture(autouse=True)
def able_model(server, monkeypatch):
    monkeypatch.setenv("RESBENCH_OPENAI_PRICE", "2,12")
    server.responder = able


def findings(*options, code):
    outcome = cli("doctor", "study.yaml", "--json", *options, code=code).json
    assert outcome["ready"] == (code == 0)
    return [finding for checkup in outcome["checkups"] for finding in checkup["findings"]]


def to_change(*options):
    return [(each["check"], each["verdict"]) for each in findings(*options, code=3) if each["fix"]]


def with_first_turn(**changes):
    return lambda turns: [turns[0] | changes, turns[1]]


def test_a_faithful_server_passes_in_a_few_calls_with_none_of_the_material(server):
    study(chained=True)
    found = findings(code=0)
    assert {each["verdict"] for each in found} == {"works"}
    assert {each["check"] for each in found} >= {"connection", "output limit", "system message", "chaining", "context"}
    assert len(server.calls) <= 10
    assert not any(text in str([call.body for call in server.log]) for text in ("Follow the", "Hello", "Say "))
    assert [path.name for path in Path().iterdir()] == ["study.yaml"]
    assert "Nothing needs to change" in cli("doctor", "study.yaml").out


@pytest.mark.parametrize(
    ("quirk", "changes", "expected"),
    [
        (quirks.ignores_output_limit, {}, ("output limit", "ignored")),
        (quirks.drops_system, {}, ("system message", "fails")),
        (quirks.ignores_chaining, {"chained": True}, ("chaining", "fails")),
        (faults.BAD_KEY_QUOTED, {}, ("connection", "fails")),
        (faults.MODEL_NOT_FOUND, {}, ("connection", "fails")),
        (quirks.fits_context(500), CHAT | {"turns": with_first_turn(prompt="word " * 900)}, ("context", "fails")),
        (
            quirks.ignores_logprobs,
            {"turns": with_first_turn(answer={"choice": ["A", "B"], "logprobs": True})},
            ("log-probabilities", "ignored"),
        ),
    ],
)
def test_each_fault_is_named_with_its_fix(server, quirk, changes, expected):
    study(**changes)
    findings(code=0)
    server.inject(quirk)
    assert to_change() == [expected]
    shown = cli("doctor", "study.yaml", code=3).out
    assert "What to change" in shown
    assert KEY not in shown


def test_every_refused_setting_is_found_although_the_server_names_none(server):
    study(request={"max_output_tokens": 16, "temperature": 0, "top_p": 1, "reasoning": {"effort": "none"}})
    server.inject(quirks.rejects("temperature", "reasoning", error=lambda _: faults.Error(400, "Bad request.")))
    fixes = [each["fix"].split()[-1] for each in findings(code=3)]
    assert fixes == ["temperature=null", "reasoning.effort=null"]
    findings(*(word for fix in fixes for word in ("--request", fix)), code=0)


def test_a_refused_setting_is_found_beside_geminis_output_limit(server, monkeypatch):
    for name, value in server.env("google").items():
        monkeypatch.setenv(name, value)
    config = {"maxOutputTokens": 16, "temperature": 0, "topK": 5}
    study(models=["google/gemini-3-flash"], request={"generationConfig": config})

    def rejects_top_k(call, proceed):
        if "topK" in call.settings["generationConfig"]:
            return faults.Error(400, "Bad request.")(call, proceed)
        return proceed(call)

    server.inject(rejects_top_k)
    assert [each["fix"].split()[-1] for each in findings(code=3)] == ["generationConfig.topK=null"]


def test_the_settings_of_single_calls_are_tried_at_their_extremes(server):
    study(
        repeats=2, turns=with_first_turn(settings={"temperature": "repeat / 2", "top_p": "(scenario.id | length) / 4"})
    )
    assert {each["verdict"] for each in findings(code=0)} == {"works"}
    tried = [call.settings["temperature"] for call in server.calls if "temperature" in call.settings]
    assert set(tried) == {0.5, 1} and len(tried) <= 4
    server.inject(quirks.rejects("top_p", error=lambda _: faults.Error(400, "Bad request.")))
    [fix] = [each["fix"] for each in findings(code=3) if each["fix"]]
    assert fix.startswith("change `top_p` in the `settings` that apply to turn")


def test_a_single_calls_limit_that_reasoning_uses_up_is_found(server):
    study(request={"max_output_tokens": 500}, turns=with_first_turn(settings={"max_output_tokens": 20}))
    server.responder = lambda seen: Reply(able(seen), reasoning=40)
    assert to_change() == [("reply", "fails")]


def test_reasoning_that_uses_up_the_limit_is_found(server):
    study(request={"max_output_tokens": 16, "reasoning": {"effort": "none"}})
    server.responder = lambda seen: Reply("OK", reasoning=40)
    assert to_change() == [("reasoning", "ignored"), ("reply", "fails")]


@pytest.mark.parametrize(
    ("check", "model", "turn"),
    [
        ("tools", "gpt-5.6-luna", {"tools": ["look"]}),
        ("images", "gpt-5.6-luna", {"prompt": [{"image": "dot.gif"}, "Say OK"]}),
        ("response schema", "gpt-5.6-luna", {"answer": {"fields": {"why": {}}, "enforce": True}}),
        ("prefill", {"provider": "anthropic", "model": "claude", "request": {"max_tokens": 16}}, {"prefill": "So"}),
    ],
)
def test_the_features_that_the_study_uses_are_tried(server, monkeypatch, check, model, turn):
    for name, value in server.env("anthropic").items():
        monkeypatch.setenv(name, value)
    Path("dot.gif").write_bytes(b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;")
    tools = {"look": {"description": "Looks.", "returns": "Nothing."}} if "tools" in turn else None
    study(models=[model], request=None, tools=tools, turns=with_first_turn(**turn))
    assert (check, "works") in [(each["check"], each["verdict"]) for each in findings(code=0)]
    server.responder = lambda seen: Reply("One, two, three, four.", usage=None)
    assert to_change() == [(check, "ignored")]


def test_one_missing_key_does_not_hide_the_other_models(server, monkeypatch):
    monkeypatch.delenv("OPENROUTER_API_KEY", raising=False)
    diagnosis = resbench.doctor(study(), models=["openrouter/some/model", "gpt-5.6-luna", "simulated/ideal"])
    assert [checkup.findings[0].verdict for checkup in diagnosis.checkups] == ["fails", "works", "works"]
    assert (diagnosis.is_ready, diagnosis.calls) == (False, len(server.calls))


def test_ctrl_c_ends_it(server):
    study()
    hold = faults.Hold()
    server.inject(hold)
    process = start("doctor", "study.yaml")
    server.wait_until(lambda: server.in_flight or process.poll() is not None)
    process.send_signal(signal.SIGINT)
    threading.Timer(0.5, hold.release).start()
    assert (process.communicate()[1], process.returncode, len(server.calls)) == ("Interrupted.\n", 130, 1)
