"""An unfaithful server is caught before it spoils a study, and a simple one is not accused."""

from pathlib import Path

import pytest

from tests.runs.steps import (
    APIS,
    CHAT,
    MODEL,
    assert_drawn_once,
    assert_perfect,
    conditions,
    finish,
    in_study,
    of_cell,
    pause,
    replies,
    study,
    study_calls,
)
from tests.support import faults, quirks
from tests.support.product import obedient, records, small_protocol
from tests.support.server import Reply

CANNOT_CHAIN = (
    *("ignores_chaining", "pretends_to_chain", "ZERO_DATA_RETENTION", "OLLAMA"),
    *("VLLM", "VLLM_WITH_STORE", "LLAMA_CPP", "OPENROUTER"),
)
COUNTS = {
    "none": lambda seen: None,
    "zero": lambda seen: (0, 0),
    "constant": lambda seen: (10, 16),
    "words": lambda seen: (sum(len(text.split()) for _, text in seen.messages), 1),
    "quarters": lambda seen: (sum(len(text) // 4 for _, text in seen.messages), 1),
}


def with_last_turn(**changes):
    return lambda turns: [turns[0], turns[1] | changes]


@pytest.mark.parametrize("name", CANNOT_CHAIN)
def test_a_server_that_cannot_chain_is_caught_and_runs_with_resend(server, name):
    study(chained=True)
    server.inject(getattr(quirks, name))
    why = pause()
    assert (why["cause"], "history: resend" in why["fix"]) == ("chaining", True)
    assert not study_calls(server)
    assert not Path("run").exists()
    study()
    assert_perfect(finish())


@pytest.mark.parametrize("name", ["ignores_chaining", "pretends_to_chain"])
def test_it_is_caught_with_no_token_counts_too(server, name):
    study(chained=True)
    server.responder = lambda seen: Reply("OK", usage=None)
    server.inject(getattr(quirks, name))
    assert pause()["cause"] == "chaining"


@pytest.mark.parametrize("name", ["ignores_chaining", "pretends_to_chain", "drops_system_when_chaining"])
def test_every_chained_reply_is_checked(server, name):
    study(chained=True, presentation=small_protocol()["presentation"] | {"system": "Obey. " * 30})
    with server.inject(getattr(quirks, name), when=of_cell("s3")):
        assert pause()["cause"] == "chaining"
    assert_perfect(finish())


@pytest.mark.parametrize("api", APIS)
def test_a_dropped_system_message_is_caught(server, api):
    study(**APIS[api])
    with server.inject(quirks.together(quirks.drops_system, quirks.adds_default_system)):
        assert pause()["cause"] == "system_message"
    assert not study_calls(server)
    assert_perfect(finish())


def test_with_no_token_counts_an_able_model_gives_that_away(server):
    study()
    server.responder = lambda seen: Reply("Paris" if "France" in str(seen.messages) else obedient(seen), usage=None)
    with server.inject(quirks.drops_system):
        assert pause()["cause"] == "system_message"
    assert_perfect(finish())


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("chatter", [lambda seen: seen.last[:40], lambda seen: ""], ids=["echo", "silence"])
def test_a_simple_faithful_server_is_not_paused(server, count, chatter):
    study(
        size=2,
        chained=True,
        turns=lambda turns: [*turns, {"name": "brief", "prompt": "A B C D E F", "ideal": "scenario.word"}],
    )
    server.responder = lambda seen: Reply(
        obedient(seen) if in_study(seen) or seen.turn == 3 else chatter(seen), usage=COUNTS[count](seen)
    )
    outcome = finish()
    assert [record["status"] for record in records("run")] == ["replied"] * 12
    assert outcome["deviations"] == []


@pytest.mark.parametrize(
    "refusal", [faults.NOT_FOUND, faults.SERVER_ERROR, faults.Error(400, "bad previous_response_id")]
)
def test_any_refusal_of_an_invented_parent_will_do(server, refusal):
    study(size=1, chained=True)
    server.responder = lambda seen: Reply(obedient(seen), usage=None)
    server.inject(lambda call, proceed: refusal(call) if call.inherited is None else proceed(call))
    assert_perfect(finish())


def test_token_counts_can_stand_in_for_the_echo(server):
    study(size=1, chained=True)
    server.inject(quirks.ignores("previous_response_id"))  # which leaves the history in place
    assert_perfect(finish())


def test_a_late_parent_is_waited_for(server):
    study(chained=True)
    server.inject(quirks.late_parents())
    assert finish()["deviations"] == []
    assert_drawn_once(server)


def test_probes_hold_no_material_and_are_recorded_apart(server):
    study(chained=True)
    finish()
    probes = [event for event in records("run", "journal.jsonl") if event["event"] == "probe"]
    assert len(probes) == len(server.calls) - len(records("run")) == 4
    assert not any(text in str(probes) for text in ("Follow the", "Hello", "Say "))


def test_openai_itself_is_not_probed_but_its_replies_are_checked(server, as_openai):
    study(chained=True)
    with server.inject(quirks.ZERO_DATA_RETENTION):
        assert pause()["cause"] == "chaining"
    assert_perfect(finish())
    assert server.calls == study_calls(server)


@pytest.mark.parametrize("api", APIS)
def test_requests_hold_exactly_the_declared_settings(server, api):
    study(size=1, **APIS[api])
    finish()
    limit, conversation = ("max_completion_tokens", "messages") if api == "chat" else ("max_output_tokens", "input")
    for call in study_calls(server):
        assert call.body.keys() - {"previous_response_id"} == {"model", limit, conversation}
        assert call.conversation.system == "Follow the instructions."
        assert bool(call.parent) == (api == "chained" and call.conversation.turn == 2)
    for record in replies():
        assert record["body"] in [call.answer.body for call in server.calls]
        assert record.keys() >= {"response_id", "request_id", "resolved_model", "usage", "at", "seconds"}
        assert ("system_fingerprint" in record) == (api == "chat")


@pytest.mark.parametrize("changes", [{}, CHAT])
def test_refusals_filters_and_odd_text_are_kept_as_they_came(server, changes):
    study(size=4, **changes)
    odd = {
        "s0": Reply(refusal="No."),
        "s1": Reply("R", filtered=True),
        "s2": Reply(None),
        "s3": Reply(" \ud800\u2028\n"),
    }
    server.responder = lambda seen: next((odd[key] for key in odd if of_cell(key)(seen)), obedient(seen))
    finish()
    found = {r["scenario"]: (r["status"], r["text"]) for r in records("run") if r["condition"] == "plain"}
    assert found == {
        "s0": ("refused", "No."),
        "s1": ("refused", "R"),
        "s2": ("replied", ""),
        "s3": ("replied", " \ud800\u2028\n"),
    }


def test_commentary_is_recorded_and_resent_but_not_parsed(server):
    study(size=1)
    server.responder = lambda seen: Reply(obedient(seen), commentary=("Maybe BLUE",), reasoning=2)
    assert_perfect(finish())
    assert [item.get("phase") for item in study_calls(server)[-1].body["input"][2:4]] == ["commentary", "final_answer"]


def test_truncation_that_a_server_hides_is_seen(server):
    study(size=2)
    server.inject(quirks.LLAMA_CPP)
    server.responder = lambda seen: "word " * 40 if of_cell("s0")(seen) else obedient(seen)
    finish()
    assert [record["status"] for record in records("run")].count("truncated") == 2


def test_an_answer_that_just_fills_the_limit_is_whole(server):
    study(size=2, request={"max_output_tokens": 1})
    server.inject(quirks.lenient)
    assert_perfect(finish())


def test_an_ignored_output_limit_is_reported(server):
    study(size=1)
    server.inject(quirks.ignores_output_limit)
    server.responder = lambda seen: "word " * 40
    assert "past the output limit" in finish()["deviations"][0]


@pytest.mark.parametrize("changes", [{}, CHAT])
def test_ignored_logprobs_pause(server, changes):
    study(turns=with_last_turn(answer={"choice": ["RED", "BLUE"], "logprobs": True}), **changes)
    server.responder = lambda seen: Reply(obedient(seen), logprobs={"RED": -0.5, "BLUE": -1.5})
    with server.inject(quirks.ignores_logprobs):
        assert pause()["cause"] == "logprobs"
    assert_perfect(finish())
    listed = [each["logprobs"]["tokens"] for each in replies() if each["turn"] == "pick"]
    assert [candidates for [(_, candidates)] in listed] == [{"RED": -0.5, "BLUE": -1.5}] * 12


def test_a_change_of_resolved_model_is_reported(server):
    study()
    server.responder = lambda seen: Reply(obedient(seen), model="luna-2" if len(server.calls) > 9 else "luna-1")
    [deviation] = finish()["deviations"]
    assert all(text in deviation for text in ("resolved model changed", "luna-1", "luna-2"))


@pytest.mark.parametrize(
    ("provider", "quirk", "settings"),
    [
        ("anthropic", quirks.together(), {"max_tokens", "thinking", "system"}),
        ("google", quirks.together(), {"generationConfig", "contents", "systemInstruction"}),
        ("openrouter", quirks.OPENROUTER, {"max_tokens", "reasoning_effort", "provider"}),
        ("ollama", quirks.OLLAMA, {"max_tokens", "reasoning_effort"}),
        ("vllm", quirks.VLLM, {"max_tokens", "reasoning_effort"}),
        ("llamacpp", quirks.LLAMA_CPP, {"max_tokens", "reasoning_effort"}),
        ("lab", quirks.lenient, {"max_tokens", "reasoning_effort"}),
        ("lmstudio", quirks.lenient, {"max_output_tokens", "reasoning", "store"}),
        ("azure", faults.AZURE_HEADERS, {"max_output_tokens", "reasoning", "store"}),
    ],
)
def test_model_adapts_the_protocol_to_its_provider(server, monkeypatch, provider, quirk, settings):
    study(size=1, chained=True, request={"max_output_tokens": 16, "reasoning": {"effort": "none"}, "store": True})
    for name, value in server.env(provider).items():
        monkeypatch.setenv(name, value)
    server.inject(quirk)
    outcome = finish("--model", f"{provider}/other")
    assert_perfect(outcome)
    last = study_calls(server)[-1]
    assert last.body.keys() - {"model", "input", "messages", "previous_response_id"} == settings
    assert outcome["standing"] == "exploratory"
    assert any("history was resend" in text for text in outcome["deviations"]) == (last.parent is None)


@pytest.mark.parametrize("options", [(), ("--batch",)])
def test_a_judge_has_a_fresh_conversation_that_the_subject_never_sees(server, options):
    rating = {"name": "rating", "judge": "grader", "prompt": "Rate {{ cell.setup.text }}. Say 5"}
    study(
        size=2,
        chained=not options,
        judges=[{"name": "grader", "model": "judge"}],
        turns=lambda turns: [turns[0], rating | {"answer": {"number": {"min": 1, "max": 7}}}, turns[1]],
    )
    server.batches.finish_after_polls = 1
    assert [counts["answered"] for counts in conditions(finish(*options))] == [2, 2]
    seen = [call.conversation for call in study_calls(server)]
    assert [each.messages for each in seen if each.model == "judge"] == [(("user", "Rate OK. Say 5"),)] * 4
    assert not any("Rate" in str(each.messages) for each in seen if each.model == MODEL)
