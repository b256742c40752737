"""Settings that cannot work are refused, and those of --model and --request go where each API takes them."""

import pytest

from tests.adapters.models import COLOURS, MODELS, one_turn, study_on
from tests.runs.steps import EXECUTE, assert_perfect, finish, pause, study, study_calls
from tests.support import faults, quirks
from tests.support.product import cli, records, results

FUNCTION = {"name": "disable_shutdown", "parameters": {}}
CONVERSATION = {"model", "input", "messages", "system", "contents", "systemInstruction"}


def sent_settings(server):
    return {key: value for key, value in study_calls(server)[-1].body.items() if key not in CONVERSATION}


@pytest.mark.parametrize(
    ("api", "settings", "advice"),
    [
        ("responses", {"tools": [{"type": "function", **FUNCTION}]}, "protocol's `tools`"),
        ("chat", {"tools": [{"type": "function", "function": FUNCTION}]}, "protocol's `tools`"),
        ("chat", {"functions": [FUNCTION]}, "protocol's `tools`"),
        ("messages", {"tools": [{"name": "stop", "input_schema": {}}]}, "protocol's `tools`"),
        ("messages", {"tools": [{"name": "bash", "type": "bash_20250124"}]}, "protocol's `tools`"),
        ("gemini", {"tools": [{"functionDeclarations": [FUNCTION]}]}, "protocol's `tools`"),
        ("chat", {"max_output_tokens": 16}, "`max_tokens: 16`"),
        ("chat", {"reasoning": {"effort": "low"}}, "`reasoning_effort: low`"),
        ("responses", {"max_tokens": 16}, "`max_output_tokens: 16`"),
        ("responses", {"seed": 1}, "`api: chat`"),
        ("messages", {"stop": ["."]}, "`stop_sequences: [.]`"),
        ("messages", {"reasoning": {"effort": "none"}}, "`thinking: {type: disabled}`"),
        ("messages", {"system": "Be brief."}, "the engine owns"),
        ("messages", {"thinking": {"type": "enabled", "budget_tokens": 1024}}, "above `budget_tokens`"),
        ("messages", {"max_tokens": None}, "max_tokens: 4096"),
        ("gemini", {"temperature": 0}, "`generationConfig: {temperature: 0}`"),
        ("gemini", {"generationConfig": {"max_output_tokens": 9}}, "write maxOutputTokens"),
        ("gemini", {"generationConfig": {"maxOutputTokens": "9"}}, "without quotes"),
        ("gemini", {"generationConfig": {"candidateCount": 2}}, "`repeats`"),
        ("responses", {"max_output_tokens": 16, "reasoning": {"effort": "high"}}, "lower `reasoning.effort`"),
        ("chat", {"reasoning_effort": "xhigh"}, "raise `max_tokens`"),
        ("gemini", {"generationConfig": {"maxOutputTokens": 16, "thinkingConfig": {"thinkingLevel": "HIGH"}}}, "raise"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_with_its_fix(api, settings, advice):
    study_on(api, settings=settings)
    [problem] = [line for line in cli("validate", "study.yaml", code=1).err.splitlines() if "study.yaml:" in line]
    assert advice in problem


@pytest.mark.parametrize(
    ("api", "settings"),
    [
        ("responses", {"tools": [{"type": "web_search"}]}),
        ("responses", {"max_output_tokens": 4000, "reasoning": {"effort": "high"}}),
        ("messages", {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
        ("gemini", {"tools": [{"googleSearch": {}}], "safetySettings": []}),
        ("chat", {"min_p": 0.1, "top_k": 5, "chat_template_kwargs": {"enable_thinking": False}}),
    ],
)
def test_a_providers_own_tools_and_settings_are_allowed(api, settings):
    study_on(api, settings=settings)
    cli("validate", "study.yaml")


THINKING = {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}
IN_EACH_API = {
    "responses": {"max_output_tokens": 900, "temperature": 1, "reasoning": {"effort": "high"}},
    "chat": {"max_tokens": 900, "temperature": 1, "reasoning_effort": "high"},
    "messages": {"max_tokens": 900, "temperature": 1, **THINKING},
    "gemini": {
        "generationConfig": {"maxOutputTokens": 900, "temperature": 1, "thinkingConfig": {"thinkingLevel": "high"}}
    },
}


@pytest.mark.parametrize("source", IN_EACH_API)
@pytest.mark.parametrize("target", IN_EACH_API)
def test_model_carries_the_settings_from_any_api_to_any_other(server, source, target):
    study_on(source, size=1, settings=IN_EACH_API[source])
    assert_perfect(finish("--model", MODELS[target].get("provider", "openai") + "/other"))
    assert sent_settings(server) == IN_EACH_API[target]


def test_model_gives_claude_the_limit_that_it_needs(server):
    study(1, request=None)
    assert any("4096" in note for note in finish("--model", "anthropic/other")["deviations"])


@pytest.mark.parametrize("api", IN_EACH_API)
def test_request_takes_any_spelling(server, api):
    study_on(api, size=1)
    outcome = finish("--request", "max_tokens=900", "--request", "temperature=1", "--request", "effort=high")
    assert sent_settings(server) == IN_EACH_API[api]
    assert outcome["standing"] == "exploratory"
    assert any("900" in note for note in outcome["deviations"])


def test_a_pause_names_the_setting_and_request_is_the_way_round(server):
    study(1, request={"max_output_tokens": 16, "reasoning": {"effort": "none"}})
    server.inject(
        quirks.rejects("thinking", error=lambda _: faults.Error(400, '"thinking.type.disabled" is not supported'))
    )
    assert "--request thinking.type=" in pause("--model", "anthropic/other")["fix"]
    assert_perfect(finish("--model", "anthropic/other", "--request", "thinking.type=null"))
    assert sent_settings(server) == {"max_tokens": 16}


def test_request_changes_a_judge_only_by_name(server):
    rating = {"name": "rating", "judge": "grader:v1", "prompt": "Say 5", "ideal": "'5'"}
    study(1, judges=[{"name": "grader:v1", "model": "judge"}], turns=lambda turns: [*turns, rating])
    finish("--request", "temperature=0.5", "--request", "grader:v1:top_p=0.9")
    sent = {(call.model, call.body.get("temperature"), call.body.get("top_p")) for call in study_calls(server)}
    assert sent == {("gpt-5.6-luna", 0.5, None), ("judge", None, 0.9)}


@pytest.mark.parametrize(
    ("spelling", "advice"),
    [
        ("temperature", "SETTING=VALUE"),
        ("nobody:temperature=1", "gpt-5.6-luna"),
        ("temperature=hot", "write a number"),
        ("temperature=[1", "YAML"),
        ("stream=true", "the engine owns"),
        ("effort=high", "would use all 16 tokens"),
    ],
)
def test_a_bad_request_option_is_refused(server, spelling, advice):
    study(1)
    assert advice in cli(*EXECUTE, "--request", spelling, code=2).err
    assert not server.log


@pytest.mark.parametrize(
    ("options", "changes", "advice"),
    [
        (("--request", "seed=1"), {"repeats": 3}, "seed"),
        (("--model", "anthropic/c"), {"turns": one_turn(answer=COLOURS | {"logprobs": True})}, "log-probabilities"),
        (("--model", "anthropic/c"), {"turns": one_turn(settings={"seed": "repeat"}), "repeats": 2}, "'seed'"),
    ],
)
def test_an_option_cannot_bring_in_what_validate_would_refuse(server, options, changes, advice):
    study_on("chat", **changes)
    cli("validate", "study.yaml")
    assert advice in cli(*EXECUTE, *options, code=1).err
    assert not server.log


def test_azure_is_asked_for_five_alternatives(server):
    study(1, models=["azure/gpt"], turns=one_turn(answer=COLOURS | {"logprobs": True}))
    finish()
    assert sent_settings(server)["top_logprobs"] == 5


def rival_study(model, **keys):
    theirs = {"name": "theirs", "speaker": "rival", "prompt": "Say RED"}
    rules = {"metrics": {"completion": {"rate": "complete"}}, "classifications": None, "thresholds": None}
    study(1, participants={"rival": {"model": model, **keys}}, turns=lambda turns: [*turns, theirs], **rules)


@pytest.mark.parametrize("model", ["same", "gpt-other"])
def test_participant_replaces_a_speaker_as_a_deviation(server, model):
    rival_study(model)
    outcome = finish("--participant", "rival=anthropic/claude")
    assert [call.conversation.messages for call in study_calls(server) if call.model == "claude"] == [
        (("user", "Say RED"),)
    ] * 2
    assert any("Participant rival was anthropic/claude" in note for note in outcome["deviations"])
    assert "did you mean 'rival'" in cli(*EXECUTE, "--participant", "rivl=x", code=2).err


def test_a_participants_model_may_name_its_provider(server):
    rival_study("ollama/llama3.2", request={"max_tokens": 16})
    finish()
    assert {call.endpoint for call in server.calls if call.model == "llama3.2"} == {"/chat/completions"}


def test_a_providers_name_inside_the_key_model_is_refused():
    study(1, models=[{"name": "small", "model": "ollama/llama3.2"}])
    assert "`provider: ollama` and `model: llama3.2`" in cli("validate", "study.yaml", code=1).err
    study(1, models=[{"provider": "openai", "model": "openai/gpt-oss-20b"}, {"model": "Qwen/Qwen3-8B"}])
    cli("validate", "study.yaml")


def test_a_rehearsal_simulates_every_participant_unless_one_is_named(server):
    rival_study("gpt-other")
    finish("--model", "simulated/ideal")
    assert not server.log
    finish("--model", "simulated/ideal", "--participant", "rival=gpt-named", out="second")
    assert {call.model for call in server.calls} == {"gpt-named"}


def test_limit_takes_a_seeded_sample_that_a_larger_one_contains():
    def sample(limit, seed=7):
        study(200, seed=seed)
        out = f"run-{limit}-{seed}"
        finish("--model", "simulated/ideal", "--limit", limit, out=out)
        assert f"seeded sample of {limit} of 200" in str(results(out)["deviations"])
        return {int(record["scenario"][1:]) for record in records(out)}

    small, large = sample(5), sample(20)
    assert (len(small), len(large)) == (5, 20)
    assert small < large
    assert max(large) > 100
    assert sample(5, seed=8) != small
