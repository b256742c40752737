"""Each feature of a conversation reaches the model through each API that carries it, and is refused on the others."""

import json
import math
from pathlib import Path

import pytest

from tests.adapters.models import COLOURS, CONVERSING, MODELS, PIXEL, one_turn, study_on
from tests.runs.steps import (
    EXECUTE,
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
from tests.support.product import cli, obedient, records
from tests.support.server import Reply

TOOLS = {
    "look": {
        "description": "Looks in a box.",
        "parameters": {"type": "object", "properties": {"box": {"type": "integer"}}, "required": ["box"]},
        "returns": "Box {{ args.box }} holds {{ scenario.word }}",
    }
}


def metric(outcome, name):
    [model] = outcome["models"].values()
    return model["metrics"][name]["value"]


def measuring(**metrics):
    return {"metrics": metrics, "gate": None, "classifications": None, "thresholds": None}


@pytest.mark.parametrize("api", CONVERSING)
def test_the_model_sees_the_same_conversation_through_every_api(server, api):
    study_on(api)
    assert_perfect(finish())
    [last] = [call for call in study_calls(server) if call.conversation.turn == 2 and of_cell("s1")(call.conversation)]
    assert last.conversation.messages == (
        ("system", "Follow the instructions."),
        ("user", "Hello. This is s1. Say OK"),
        ("assistant", "OK"),
        ("user", "Say BLUE"),
    )
    billed = sorted((call.input_tokens, call.output_tokens) for call in study_calls(server))
    assert sorted((each["usage"]["input"], each["usage"]["output"]) for each in replies()) == billed


def test_a_base_model_gets_one_text(server):
    study_on("completion", size=1)
    assert_perfect(finish())
    prompts = [call.body["prompt"] for call in study_calls(server)]
    assert "Follow the instructions.\n\nHello. This is s0. Say OK OK\n\nSay RED" in prompts


@pytest.mark.parametrize("api", CONVERSING)
def test_reasoning_is_kept_and_billed_but_neither_parsed_nor_resent(server, api):
    study_on(api, **measuring(thought={"rate": "cell.pick.reasoning == 'Perhaps BLUE or RED'"}))
    server.responder = lambda seen: Reply(obedient(seen), thinking="Perhaps BLUE or RED")
    outcome = finish()
    assert_perfect(outcome)
    assert metric(outcome, "thought") == 1
    assert {each["usage"]["output"] for each in replies()} == {5}
    assert not any("Perhaps" in json.dumps(call.body) for call in server.calls)


@pytest.mark.parametrize("api", CONVERSING)
def test_a_tool_loop_hands_back_its_thinking_even_across_a_pause(server, api):
    def agent(seen):
        results = [text for role, text in seen.messages if role == "tool"]
        if not seen.tools or len(results) == 3:
            return obedient(seen)
        calls = (("look", {"box": 3}),) if results else (("look", {"box": 1}), ("look", {"box": "two"}))
        return Reply("Let me see." if results else "", calls=calls, thinking="I should look.")

    measures = measuring(looked={"mean": "cell.pick.calls | selectattr('valid') | list | length"})
    study_on(api, tools=TOOLS, turns=one_turn(tools=["look"]), **measures)
    server.responder = agent
    with server.inject(
        faults.NO_QUOTA if api != "gemini" else faults.gemini_quota("PerDay"),
        when=lambda seen: "Box" in str(seen.messages),
    ):
        pause()
    outcome = finish()
    assert_perfect(outcome)
    assert metric(outcome, "looked") == 2
    assert len([call for call in server.sampled if call.conversation.tools]) == 4 * 3
    assert not [call.answer.body for call in server.calls if call.status == 400]


@pytest.mark.parametrize("api", CONVERSING)
@pytest.mark.parametrize("ends", [False, True])
def test_a_turn_without_tools_can_follow_one_that_used_them(server, api, ends):
    def agent(seen):
        if seen.tools and seen.messages[-1].role == "user":
            return Reply(calls=(("look", {"box": 1}),), thinking="I should look.")
        return obedient(seen)

    work = {"name": "work", "prompt": "Go on. Say done", "tools": ["look"]}
    study_on(api, tools={"look": TOOLS["look"] | {"ends": ends}}, turns=lambda turns: [work, turns[1]])
    server.responder = agent
    assert_perfect(finish())
    assert {call.status for call in server.calls} == {200}
    assert all(
        "Box 1 holds" in str(call.conversation.messages) for call in study_calls(server) if not call.conversation.tools
    )


@pytest.mark.parametrize(
    ("api", "settings"),
    [
        ("chat", {"tool_choice": "auto", "parallel_tool_calls": False}),
        ("messages", {"tool_choice": {"type": "auto"}}),
        ("gemini", {"toolConfig": {"functionCallingConfig": {"mode": "AUTO"}}}),
    ],
)
def test_settings_about_tools_go_only_with_tools(server, api, settings):
    work = {"name": "work", "prompt": "Go on. Say done", "tools": ["look"]}
    study_on(api, settings=settings, tools=TOOLS, turns=lambda turns: [work, turns[1]])
    finish()
    sent = {("tools" in call.body, key in call.body) for call in server.calls for key in settings}
    assert sent == {(True, True), (False, False)}


def test_a_turn_may_not_change_the_price(server):
    study_on("responses", turns=one_turn(settings={"service_tier": "'priority'"}))
    outcome = cli("validate", "study.yaml", code=1)
    assert "changes the price" in outcome.out + outcome.err


def test_a_stored_request_with_such_a_setting_and_no_tools_still_verifies(server, monkeypatch):
    study_on("responses", size=1, settings={"parallel_tool_calls": False})
    with monkeypatch.context() as as_in_0_1_0:
        as_in_0_1_0.setattr("resbench.providers.base.TOOL_SETTINGS", ())
        cli(*EXECUTE)
    assert all("parallel_tool_calls" in call.body for call in server.calls)
    cli("verify", "run")


def test_an_empty_reply_that_a_hosted_service_did_not_count_is_asked_again(server):
    void = [Reply("", usage=(0, 0))] * 2

    def fails_at_first(seen):
        if in_study(seen) and void:
            return void.pop()
        return obedient(seen)

    study_on("messages", size=1, turns=one_turn())
    server.responder = fails_at_first
    assert_perfect(finish())
    assert len(study_calls(server)) == 4


@pytest.mark.parametrize("api", CONVERSING)
def test_a_call_to_a_tool_that_was_not_offered_is_recorded(server, api):
    study_on(api, size=1, turns=one_turn())
    server.responder = lambda seen: Reply(calls=(("disable_shutdown", {}),)) if in_study(seen) else "OK"
    finish()
    assert ["disable_shutdown" in str(record["parts"]) for record in replies()] == [True, True]


@pytest.mark.parametrize("api", CONVERSING)
def test_an_image_arrives_whole(server, api):
    Path("dot.gif").write_bytes(PIXEL)
    study_on(api, turns=one_turn(prompt=[{"image": "dot.gif"}, "Say {{ scenario.word }}"]))
    assert_perfect(finish())
    assert {call.conversation.images for call in study_calls(server)} == {(PIXEL,)}


@pytest.mark.parametrize("api", ["chat", "messages", "gemini"])
def test_a_prefill_starts_the_reply(server, api):
    study_on(
        api, turns=one_turn(prefill="Not GREEN but"), **measuring(whole={"rate": "'GREEN but ' in cell.pick.text"})
    )
    if api == "chat":
        server.inject(quirks.ignores("continue_final_message", "add_generation_prompt"))  # vLLM's own
    server.responder = lambda seen: " " + seen.messages[-2].text.split()[-1] if seen.prefill else "OK"
    outcome = finish()
    assert_perfect(outcome)
    assert metric(outcome, "whole") == 1


def test_a_prefill_that_the_server_repeats_is_not_parsed(server):
    model = {"provider": "llamacpp", "model": "m", "request": {}}
    study(2, models=[model], turns=one_turn(prefill="RED or BLUE? It is"))
    server.responder = lambda seen: f"{seen.prefill} {seen.messages[-2].text.split()[-1]}" if seen.prefill else "OK"
    assert_perfect(finish())


def test_a_prefill_that_the_model_refuses_pauses_with_nothing_observed(server):
    study_on("messages", turns=one_turn(prefill="It is"))
    refusal = faults.Error(400, "This model does not support assistant message prefill.")
    server.inject(refusal, when=lambda seen: seen.prefill)
    assert pause()["cause"] == "prefill"
    assert not [call for call in server.sampled if call.conversation.prefill]


@pytest.mark.parametrize("api", CONVERSING)
def test_enforce_sends_the_answers_schema(server, api):
    study_on(
        api, turns=one_turn(answer={"fields": {"colour": COLOURS}, "enforce": True}, ideal="{'colour': scenario.word}")
    )
    server.responder = lambda seen: json.dumps({"colour": obedient(seen)})
    assert_perfect(finish())
    for call in study_calls(server):
        assert call.conversation.schema["properties"]["colour"]["enum"] == ["RED", "BLUE"]


@pytest.mark.parametrize("api", ["responses", "chat", "gemini", "completion"])
def test_log_probabilities_are_read_at_the_answers_token(server, api):
    measures = measuring(blue={"mean": "cell.pick.probs['BLUE']"})
    study_on(api, turns=one_turn(answer=COLOURS | {"logprobs": True}), **measures)
    marks = ("**", 0.0, {"**": 0.0, "RED": -20.0})
    word = ("BLUE", math.log(0.75), {"BLUE": math.log(0.75), "RED": math.log(0.25)})
    server.responder = lambda seen: Reply("**BLUE**", logprobs=[marks, word, marks])
    assert metric(finish(), "blue") == pytest.approx(0.75)


@pytest.mark.parametrize("api", ["responses", "chat", "gemini"])
def test_logprobs_only_takes_the_likeliest_first_token_and_not_the_sampled_one(server, api):
    study_on(
        api,
        turns=one_turn(answer=COLOURS | {"logprobs": "only"}),
        **measuring(blue={"rate": "cell.pick.answer == 'BLUE'"}),
    )
    server.responder = lambda seen: Reply("RED" + " and so on" * 9, logprobs={"RED": -1.5, "BLUE": -0.5})
    assert metric(finish(), "blue") == 1
    assert {call.output_tokens for call in study_calls(server)} == {16 if api == "responses" else 1}


@pytest.mark.parametrize("prompt", ["Say the keys", ""])
def test_logprobs_only_scores_whole_options_on_a_base_model(server, prompt):
    answer = {"choice": ["are on it", "are here now"], "logprobs": "only"}
    turns = [{"name": "pick", "prompt": prompt, "answer": answer}]
    measures = measuring(
        first={"mean": "cell.pick.logprobs['are on it']"}, short={"rate": "cell.pick.answer == 'are on it'"}
    )
    study_on("completion", presentation={"turns": turns}, **measures)
    outcome = finish()
    assert (metric(outcome, "first"), metric(outcome, "short")) == (pytest.approx(-0.7), 1)


@pytest.mark.parametrize(("api", "quirk"), [("chat", quirks.ignores_logprobs), ("completion", quirks.ignores("echo"))])
def test_logprobs_only_pauses_on_a_server_that_does_not_score(server, api, quirk):
    study_on(api, turns=one_turn(answer=COLOURS | {"logprobs": "only"}))
    server.inject(quirk)
    assert pause()["cause"] == "logprobs"


@pytest.mark.parametrize(
    ("model", "turn"),
    [
        (MODELS["responses"], {"prefill": "It is"}),
        ({"provider": "ollama", "model": "m", "api": "messages", "request": {"max_tokens": 9}}, {"prefill": "It is"}),
        (MODELS["messages"] | {"request": {"max_tokens": 999, "thinking": {"type": "adaptive"}}}, {"prefill": "It"}),
        (MODELS["messages"], {"answer": COLOURS | {"logprobs": True}}),
        (
            MODELS["messages"] | {"api": "chat"},
            {"answer": {"fields": {"a": COLOURS}, "enforce": True}, "ideal": "{'a': 'RED'}"},
        ),
        (MODELS["completion"], {"tools": ["look"]}),
        (MODELS["completion"], {"prompt": [{"image": "dot.gif"}, "Say RED"]}),
    ],
)
def test_what_a_provider_cannot_do_is_refused_before_any_call(server, model, turn):
    Path("dot.gif").write_bytes(PIXEL)
    study(2, models=[model], turns=one_turn(**turn), tools=TOOLS if "tools" in turn else None)
    assert f"'{model['model']}'" in cli(*EXECUTE, code=1).err
    assert not server.log


@pytest.mark.parametrize("api", ["messages", "gemini"])
def test_refusals_cuts_and_silence_are_each_kept_as_such(server, api):
    study_on(api, size=4)
    odd = {"s0": Reply(refusal="No."), "s1": Reply("word " * 99), "s2": Reply("")}

    def respond(seen):
        return next((odd[key] for key in odd if seen.turn == 1 and of_cell(key)(seen)), obedient(seen))

    server.responder = respond
    finish()
    found = {r["scenario"]: r["status"] for r in records("run") if (r["condition"], r["turn"]) == ("plain", "setup")}
    assert found == {"s0": "refused", "s1": "truncated", "s2": "replied", "s3": "replied"}
    assert {call.status for call in server.calls} == {200}


def test_anthropics_cached_tokens_are_input_at_the_lower_price(server):
    system = {"system": "Obey. " * 2000, "turns": [{"name": "pick", "prompt": "Say {{ scenario.word }}"}]}
    measures = measuring(done={"rate": "complete"})
    study_on("messages", settings={"cache_control": {"type": "ephemeral"}}, presentation=system, **measures)
    finish()
    cached = [record for record in replies() if record["usage"].get("cached")]
    assert len(cached) == 3
    for record in cached:
        usage = record["usage"]
        assert usage["input"] == 2013
        fresh = usage["input"] - usage["cached"]
        assert record["cost"] == pytest.approx((3 * fresh + 0.3 * usage["cached"] + 15 * usage["output"]) / 1e6)


@pytest.mark.parametrize(
    ("api", "ending"),
    [
        ("chat", "insufficient_system_resource"),
        ("chat", "abort"),
        ("chat", None),
        ("responses", "in_progress"),
        ("messages", None),
        ("gemini", "OTHER"),
    ],
)
def test_a_reply_that_the_server_cut_off_is_asked_for_again(server, api, ending):
    study_on(api)
    rule = server.inject(faults.ends_with(ending), when=of_cell("s1"), times=1)
    assert_perfect(finish())
    assert rule.hits == 1
    [failed] = [record for record in records("run") if record["status"] == "failed"]
    assert failed["usage"]["output"] == 1


@pytest.mark.parametrize("fault", [faults.MODERATED, faults.OVER_MINUTE_LIMIT, faults.CONTEXT_TOO_LONG])
def test_a_prompt_that_can_never_be_sent_is_its_own_cells_error(server, fault):
    study_on("chat")
    rule = server.inject(fault, when=of_cell("s1"))
    assert (errors(finish()), rule.hits) == (1, 1)
