"""Makes the call that a conversation is waiting for, and checks a stored request against it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from resbench.adapters import ModelRequest
from resbench.adapters.base import MALFORMED
from resbench.adapters.settings import leaves
from resbench.plan.conversation import Conversation
from resbench.providers.base import TOOL_SETTINGS, Call
from resbench.text import Json, canonical_json

# What an adapter adds in order to get log-probabilities or reasoning back. The model sees none of it.
_INCIDENTAL = ("include", "top_logprobs", "logprobs", "generationConfig.logprobs")
_ABSENT = object()


def next_call(conversation: Conversation, resend: bool = False) -> Call:
    """The pending call. With `resend` it holds the whole conversation, even where the model chains its turns."""
    step = conversation.pending
    assert step
    model = conversation.speaker.model
    answer = step.turn.answer
    settings = conversation.request
    if answer.scores_only and not model.carries("option_scores"):
        settings = model.with_settings({"output_limit": model.adapter.least_output}, settings)
    parent = None
    if model.chains and not resend and (earlier := conversation.parent):
        parent = earlier.response_id
    wants_logprobs = bool(answer.logprobs)
    request = ModelRequest(
        model.model,
        conversation.view(),
        settings,
        model.service,
        parent=parent,
        wants_logprobs=wants_logprobs,
        tools=conversation.tools,
        prefill=conversation.prefill,
        response_schema=answer.response_schema(step.space),
        options=answer.spellings(step.space) if wants_logprobs else (),
        scores_only=answer.scores_only,
    )
    seed = f"{conversation.plan.protocol.seed}/{conversation.cell.number}/{conversation.call_key}"
    return Call(model, request, step, seed)


def request_fault(conversation: Conversation, body: Json, resent: bool = False) -> str | None:
    """Where a stored body asks something other than the pending call does, as `request/input/3/content`.

    The two are compared by meaning, so that it is no fault if this version writes the same request differently.
    """
    call = next_call(conversation, resent)
    expected = call.body()
    if canonical_json(body) == canonical_json(expected):
        return None
    adapter = call.model.adapter
    wanted = adapter.read_request(expected)
    try:
        sent = adapter.read_request(body)
        is_alike = (sent.model, sent.messages, sent.parent) == (wanted.model, wanted.messages, wanted.parent)
    except MALFORMED:
        is_alike = False
    if is_alike:
        path = _changed_setting(call, sent.settings, wanted.settings)
        return path and "request/" + path.replace(".", "/")
    keys = [key for key in ("model", *adapter.conversation_keys) if body.get(key) != expected.get(key)]
    if not keys:
        return "request"
    return "/".join(["request", keys[0], *_first_difference(body.get(keys[0]), expected.get(keys[0]))])


def _changed_setting(call: Call, sent: Json, wanted: Json) -> str | None:
    """The first setting that differs. One that only this version's adapter adds may be absent."""
    sent_values = dict(leaves(sent))
    wanted_values = dict(leaves(wanted))
    declared = dict(leaves(call.request.settings))
    plain = replace(call.request, tools=(), response_schema=None, prefill="")
    plain_values = dict(leaves(call.model.adapter.encode(plain)))
    for path in {**wanted_values, **sent_values}:
        value = sent_values.get(path, _ABSENT)
        if path in sent_values and path in wanted_values and _is_same(value, wanted_values[path]):
            continue
        if path.startswith(TOOL_SETTINGS) and path in declared and path not in wanted_values:
            continue  # 0.1.0 sent it even with no tools, where it means nothing
        is_adapters_own = path not in declared and path in plain_values
        if not (is_adapters_own and value is _ABSENT) and not (path in _INCIDENTAL and path not in declared):
            return path
    return None


def _is_same(first: Any, second: Any) -> bool:
    """Python holds 1, 1.0 and true equal, and a server need not."""
    return canonical_json(first) == canonical_json(second)


def _first_difference(sent: Any, expected: Any) -> list[str]:
    if isinstance(sent, list) and isinstance(expected, list):
        sent = dict(enumerate(sent))
        expected = dict(enumerate(expected))
    if isinstance(sent, dict) and isinstance(expected, dict):
        for key in {**expected, **sent}:
            if sent.get(key, _ABSENT) != expected.get(key, _ABSENT):
                return [str(key), *_first_difference(sent.get(key), expected.get(key))]
    return []
