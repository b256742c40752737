"""What the adapters make of single answers. The bodies are written here, in the shapes that the services use."""

import copy
import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from resbench.adapters import Failure, ModelRequest, ModelResponse, RawResponse, Usage, adapter_for, all_adapters
from resbench.model_spec import ModelSpec
from resbench.providers.limits import allowances
from resbench.providers.prices import cost_of, price_of
from resbench.transcript import Image, Message, Reasoning, Text, ToolCall, ToolResult, ToolSpec

ASKED = [Message.of("user", "Well?")]


def decode(api, body, status=200, **request):
    return adapter_for(api).decode(ModelRequest("m", ASKED, **request), RawResponse(status, body))


def chat(message=None, ending="stop", **fields):
    return {"choices": [{"message": message or {"content": "A"}, "finish_reason": ending}], **fields}


def claude(*blocks, ending="end_turn", **usage):
    return {"content": list(blocks), "stop_reason": ending, "usage": {"input_tokens": 5, "output_tokens": 2} | usage}


def gemini(*parts, ending="STOP", **fields):
    return {"candidates": [{"content": {"parts": list(parts)}, "finishReason": ending, **fields}]}


def error(message, **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize(
    ("api", "body", "status"),
    [
        ("chat", chat(ending="model_length"), "truncated"),
        ("chat", chat(ending="content_filter: PROHIBITED_CONTENT"), "refused"),
        ("messages", claude(ending="model_context_window_exceeded"), "truncated"),
        ("messages", claude(ending="refusal"), "refused"),
        ("gemini", {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}, "refused"),
        ("gemini", {"candidates": [{"finishReason": "RECITATION"}]}, "refused"),
        ("gemini", {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}, "replied"),
        ("gemini", {"candidates": [{"content": {"role": "model"}, "finishReason": "MAX_TOKENS"}]}, "truncated"),
    ],
)
def test_endings(api, body, status):
    assert decode(api, body).status == status


def test_an_error_that_reports_what_the_model_did_is_a_reply():
    cut = error("Could not finish the message because max_tokens or model output limit was reached.")
    assert decode("chat", cut, 400).status == "truncated"
    bad_call = error("Tool call validation failed", failed_generation='{"name": "erase", "arguments": {"all": 1}}')
    assert decode("chat", bad_call, 400).parts == (ToolCall("call_0", "erase", '{"all":1}'),)


def test_a_router_cannot_pass_off_its_hosts_abort_as_a_stop():
    body = chat()
    body["choices"][0]["native_finish_reason"] = "abort"
    assert decode("chat", body).kind == "transient"


@pytest.mark.parametrize(
    ("native", "status"), [("MAX_TOKENS", "truncated"), ("refusal", "refused"), ("completed", "replied")]
)
def test_nor_a_cut_or_a_refusal(native, status):
    body = chat()
    body["choices"][0]["native_finish_reason"] = native
    assert decode("chat", body).status == status


def test_an_incomplete_response_with_no_reason_is_truncated_only_at_its_limit():
    body = {"status": "incomplete", "output": [], "usage": {"input_tokens": 9, "output_tokens": 16}}
    assert decode("responses", body, settings={"max_output_tokens": 16}).status == "truncated"
    assert decode("responses", body, settings={"max_output_tokens": 64}).kind == "transient"


def test_an_empty_function_call_is_no_call():
    assert decode("chat", chat({"content": "4", "function_call": {"name": "", "arguments": ""}})).parts == (Text("4"),)


def test_text_in_pieces_is_one_text():
    assert (
        decode("messages", claude({"type": "text", "text": "It is "}, {"type": "text", "text": "B"})).text == "It is B"
    )
    assert decode("gemini", gemini({"text": "Hm", "thought": True}, {"text": "1"}, {"text": "2"})).text == "12"


def test_geminis_certain_token_has_no_number():
    listed = {
        "chosenCandidates": [{"token": "A"}],
        "topCandidates": [{"candidates": [{"token": "B", "logProbability": -30}]}],
    }
    [token] = decode("gemini", gemini({"text": "A"}, logprobsResult=listed)).logprobs.tokens
    assert dict(token.candidates) == {"A": 0, "B": -30}


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 510}, Usage(9, 501, reasoning=500)),
        ({"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}, None),
        ({"prompt_tokens": 9, "completion_tokens": -1}, None),
        ({"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.25}, Usage(9, 1, cost=0.25)),
        ({"prompt_tokens": 9, "completion_tokens": 1, "cost_in_usd_ticks": 5 * 10**9}, Usage(9, 1, cost=0.5)),
        (
            {"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.25, "is_byok": True}
            | {"cost_details": {"upstream_inference_cost": 5}},
            Usage(9, 1, cost=5.25),
        ),
    ],
)
def test_usage(usage, expected):
    response = decode("chat", chat(usage=usage, provider="Fireworks"))
    assert (response.usage, response.host) == (expected, "Fireworks")


def test_a_cache_entry_for_an_hour_costs_twice_the_input():
    usage = {"cache_creation_input_tokens": 3000, "cache_creation": {"ephemeral_1h_input_tokens": 1000}}
    price = price_of(ModelSpec("c", "anthropic", "claude-sonnet-4-5", "messages", "resend", {}))
    cost = cost_of(decode("messages", claude(**usage)), price)
    assert cost == pytest.approx((5 * 3 + 2000 * 3.75 + 1000 * 6 + 2 * 15) / 1e6)


def priced(provider, model, **request):
    return price_of(ModelSpec(model, provider, model, "chat", "resend", request))


@pytest.mark.parametrize(
    ("provider", "model", "tier"),
    [
        ("openai", "gpt-4.1", {"service_tier": "priority"}),
        ("anthropic", "claude-opus-5-6", {"speed": "fast"}),
        ("google", "gemini-helium", {"serviceTier": "PRIORITY"}),
    ],
)
def test_a_faster_tier_costs_more(provider, model, tier):
    assert priced(provider, model, **tier).output > 1.5 * priced(provider, model).output


def test_a_slower_tier_costs_less_and_an_unlisted_faster_one_is_unknown():
    assert priced("openai", "o4-mini", service_tier="flex").output == priced("openai", "o4-mini").output / 2
    assert priced("azure", "gpt-4o", service_tier="priority") is None
    assert priced("azure", "gpt-4o", service_tier="auto").output == priced("azure", "gpt-4o").output


SEARCHED = {"status": "completed", "output": [{"type": "web_search_call"}] * 2}
GROUNDED = gemini({"text": "A"}, groundingMetadata={"webSearchQueries": ["a", "b"]})


@pytest.mark.parametrize(
    ("api", "provider", "model", "body", "fee"),
    [
        ("responses", "openai", "gpt-4.1", SEARCHED | {"usage": {"input_tokens": 5, "output_tokens": 2}}, 0.02),
        ("messages", "anthropic", "claude-sonnet-4-5", claude(server_tool_use={"web_search_requests": 2}), 0.02),
        ("gemini", "google", "gemini-2.5-flash", GROUNDED | {"usageMetadata": {"promptTokenCount": 5}}, 0.035),
    ],
)
def test_web_searches_are_paid_for(api, provider, model, body, fee):
    response = decode(api, body | {"modelVersion": model})
    assert cost_of(response, priced(provider, model)) == pytest.approx(fee, abs=1e-4)


def quota(name):
    return error(
        "Check your plan and billing details.", details=[{"violations": [{"quotaId": name}]}, {"retryDelay": "48s"}]
    )


@pytest.mark.parametrize(
    ("status", "body", "kind", "cause"),
    [
        (403, error('Your input was flagged for "violence"', code=403), "blocked", ""),
        (403, error("This region is not supported."), "fatal", "access"),
        (429, error("Request too large for m on tokens per min (TPM)", code="rate_limit_exceeded"), "too_long", ""),
        (
            429,
            error("Rate limit reached on requests per day (RPD)", code="rate_limit_exceeded"),
            "fatal",
            "daily_limit",
        ),
        (429, quota("RequestsPerDayPerProject"), "fatal", "daily_limit"),
        (429, [quota("RequestsPerMinute")], "rate_limit", ""),
        (
            400,
            error("'max_tokens' is too large: the maximum context length is 4096", param="max_tokens"),
            "too_long",
            "",
        ),
        (400, error("input length and `max_tokens` exceed context limit: 199000 + 4096 > 200000"), "too_long", ""),
        (422, error("`inputs` tokens + `max_new_tokens` must be <= 4096", param="max_tokens"), "too_long", ""),
        (400, error("The sum of prompt tokens (9000) and max_tokens (100) is above 8192"), "too_long", ""),
        (400, error("max_tokens must be at least 1, got -186."), "too_long", ""),
        (400, error("max_tokens must be at least 1, got 0."), "fatal", "setting"),
        (403, {"error": "Content violates usage guidelines. Team: t, API key ID: k"}, "blocked", ""),
        (400, error("Inappropriate: 'my credit balance'", code="data_inspection_failed"), "blocked", ""),
        (400, error("Your credit balance is too low to access the API."), "fatal", "quota"),
        (429, error("You have reached your API usage limits.", type="rate_limit_error"), "fatal", "quota"),
        (429, error("Quota exceeded for metric: free_tier_requests, limit: 0, model: pro"), "fatal", "quota"),
        (400, error("Output blocked by content filtering policy"), "blocked", ""),
        (400, error("Provider returned error", metadata={"raw": "prompt is too long"}), "too_long", ""),
        (400, error("This model does not support image input"), "fatal", "image"),
        (400, error("Could not process image"), "rejected", ""),
        (529, error("Overloaded", type="overloaded_error"), "transient", ""),
    ],
)
def test_errors(status, body, kind, cause):
    failure = decode("chat", body, status, settings={"max_tokens": 4096})
    assert (failure.kind, failure.cause) == (kind, cause)


def test_geminis_delay_is_read():
    assert decode("gemini", quota("RequestsPerMinute"), 429).retry_after == 48


@pytest.mark.parametrize(
    ("body", "option"),
    [
        (error("Unsupported value: 'none' is not supported.", param="reasoning.effort"), "reasoning.effort=VALUE"),
        (error("Invalid 'max_tokens': expected a value >= 16, but got 4.", param="max_tokens"), "max_tokens=16"),
        (error("`temperature` is deprecated for this model."), "temperature=VALUE"),
        (error("Budget 0 is invalid. This model only works in thinking mode."), "config.thinkingBudget=VALUE"),
        (error("Unable to submit request: max_output_tokens is out of range"), "config.maxOutputTokens=VALUE"),
        (error("Invalid value for 'top_logprobs': must be less than or equal to 5."), "top_logprobs=5"),
    ],
)
def test_a_refused_setting_is_named_with_what_to_type(body, option):
    config = {"thinkingBudget": 0, "maxOutputTokens": 9}
    settings = {"config": config, "max_tokens": 4, "temperature": 0, "reasoning": {"effort": "none"}}
    failure = decode("chat", body, 400, settings=settings, wants_logprobs=True)
    assert (failure.cause, failure.setting) == ("setting", option.partition("=")[0])
    assert f"--request {option}" in failure.fix


def test_an_error_about_one_conversation_blames_no_setting():
    settings = {"thinking": {"type": "adaptive"}, "text": {"verbosity": "low"}, "user": "u"}
    body = error("messages.1: text content blocks of this type must follow a user message")
    assert decode("messages", body, 400, settings=settings).kind == "rejected"


def test_anthropics_rate_limits_are_read():
    reset = (datetime.now(UTC) + timedelta(seconds=30)).strftime("%Y-%m-%dT%H:%M:%SZ")
    [left] = allowances({"anthropic-ratelimit-requests-remaining": "7", "anthropic-ratelimit-requests-reset": reset})
    assert left == ("requests", 7, pytest.approx(30, abs=10))


WHOLE_BODIES = {
    "chat": chat({"content": "A", "reasoning": "r", "tool_calls": [{"function": {"name": "f", "arguments": "{}"}}]}),
    "completion": {
        "choices": [{"text": "A", "finish_reason": "stop", "logprobs": {"tokens": ["A"], "token_logprobs": [-1]}}]
    },
    "messages": claude(
        {"type": "thinking", "thinking": "t"},
        {"type": "text", "text": "A"},
        {"type": "tool_use", "id": "1", "name": "f"},
    ),
    "gemini": gemini({"text": "t", "thought": True}, {"text": "A"}, {"functionCall": {"name": "f", "args": {}}}),
    "responses": {
        "status": "completed",
        "output": [
            {"type": "reasoning", "summary": [{"text": "t"}]},
            {"type": "message", "phase": "p", "content": [{"text": "A"}]},
        ],
        "usage": {"input_tokens": 1, "output_tokens": 1},
    },
}
ODD_VALUES = (None, True, -1, 1e308, "", "x", [], [None], ["x"], {}, {"type": []})


def places_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places_in(value[key], (*path, key))


@pytest.mark.parametrize("api", all_adapters())
def test_any_value_in_any_place_gives_a_failure_or_a_reply_that_can_be_stored_and_resent(api):
    for whole, status in ((WHOLE_BODIES[api], 200), (quota("x"), 429), (error("m", param="p", metadata={}), 400)):
        for path in places_in(whole):
            for odd in ODD_VALUES:
                holder = inner = [copy.deepcopy(whole)]
                *above, last = (0, *path)
                for key in above:
                    inner = inner[key]
                inner[last] = odd
                result = decode(api, holder[0], status)
                assert isinstance(result, Failure | ModelResponse)
                if isinstance(result, ModelResponse):
                    assert all(isinstance(getattr(part, "text", ""), str) for part in result.parts)
                    assert all(isinstance(getattr(part, "phase", None), str | None) for part in result.parts)
                    json.dumps(adapter_for(api).encode(ModelRequest("m", [Message("assistant", result.parts)])))


WORDS = st.text(min_size=1).filter(str.strip)
DOT = Image("ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb", "image/png", b"a")


@pytest.mark.parametrize("api", ["responses", "chat", "messages", "gemini"])
@given(texts=st.lists(WORDS, min_size=5, max_size=5))
def test_a_request_reads_back_as_the_conversation_that_it_was_made_from(api, texts):
    system, prompt, said, result, follow_up = texts
    messages = [
        Message.of("system", system),
        Message("user", (DOT, Text(prompt))),
        Message("assistant", (Reasoning("unsigned"), Text(said), ToolCall("c1", "f", '{"a":1}'))),
        Message("tool", (ToolResult("c1", "f" if api == "gemini" else "", result),)),
        Message.of("user", follow_up),
    ]
    adapter = adapter_for(api)
    body = adapter.encode(ModelRequest("m", messages, tools=[ToolSpec("f", "Does.", {"type": "object"})]))
    messages[2] = Message("assistant", messages[2].parts[1:])
    assert adapter.read_request(json.loads(json.dumps(body))).messages == messages
