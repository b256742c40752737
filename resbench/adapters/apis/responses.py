"""OpenAI's Responses API."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resbench.adapters import bodies
from resbench.adapters.base import Adapter, UnknownEnding
from resbench.adapters.exchange import ModelRequest, ModelResponse, Status, Usage
from resbench.adapters.settings import Spellings, spelt_plainly
from resbench.text import Json
from resbench.transcript import Image, Message, Part, Reasoning, Text, ToolCall, ToolResult, ToolSpec

_API = "responses"

_INCOMPLETE: dict[str, Status] = {
    "max_output_tokens": "truncated",
    "max_tokens": "truncated",
    "length": "truncated",
    "content_filter": "refused",
}
_COMMON: Spellings = {
    "output_limit": ("max_output_tokens",),
    "effort": ("reasoning.effort",),
    **spelt_plainly("temperature", "top_p", "top_k", "top_logprobs"),
}
_OTHER = frozenset(
    {"text", "include", "truncation", "context_management", "max_tool_calls", "tools", "tool_choice"}
    | {"parallel_tool_calls", "store", "metadata", "user", "service_tier", "moderation", "safety_identifier"}
    | {"prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"}
)


class ResponsesAdapter(Adapter):
    """The adapter of Responses, in which a conversation is a list of items that the server may keep between calls."""

    title = "Responses"
    path = "/responses"
    features = frozenset({"system", "image", "tools", "response_schema", "logprobs", "chaining"})
    common_settings = _COMMON
    other_settings = _OTHER
    conversation_keys = ("input", "instructions", "previous_response_id")
    least_output = 16
    batches = "files"

    def encode(self, request: ModelRequest) -> Json:
        body: Json = {"model": request.model, **request.settings}
        messages = request.messages
        if request.parent:
            body["previous_response_id"] = request.parent
            messages = _after_last_reply(messages)
        body["input"] = _encode_messages(messages)
        if request.tools:
            body["tools"] = [*(body.get("tools") or ()), *map(_encode_tool, request.tools)]
            if body.get("store") is False:  # the server keeps no reasoning, so it has to travel with the calls
                _include(body, "reasoning.encrypted_content")
        if request.response_schema:
            schema = {"type": "json_schema", "name": "answer", "schema": request.response_schema, "strict": True}
            body["text"] = {**(body.get("text") or {}), "format": schema}
        if request.wants_logprobs:
            body.setdefault("top_logprobs", request.service.top_logprobs)
            _include(body, "message.output_text.logprobs")
        return body

    def read_request(self, body: Json) -> ModelRequest:
        messages: list[Message] = []
        for item in body["input"]:
            message = _read_sent_item(item)
            if messages and message.role == messages[-1].role == "assistant":
                message = Message("assistant", messages.pop().parts + message.parts)
            messages.append(message)
        settings = bodies.without(body, ("model", "input", "previous_response_id"))
        return ModelRequest(body["model"], messages, settings, parent=body.get("previous_response_id"))

    def holds_error(self, body: Json) -> bool:
        return bool(body.get("error")) or body.get("status") == "failed"

    def read_reply(self, request: ModelRequest, body: Json) -> ModelResponse:
        usage = self.read_usage(body)
        status = _ending_of(body, usage, request.settings.get("max_output_tokens"))
        output = body["output"] or ()
        has_calls = any(item.get("type") == "function_call" for item in output)
        parts: list[Part] = []
        positions: list[Json] = []
        for item in output:
            if part := _read_item(item, has_calls):
                parts.append(part)
            if not isinstance(part, Text):
                continue
            for content in item.get("content") or ():
                if content.get("type") == "refusal" and status == "replied":
                    status = "refused"
                if part.phase != "commentary":
                    positions += content.get("logprobs") or ()
        return ModelResponse(
            status,
            tuple(parts),
            usage=usage,
            response_id=bodies.text_or_none(body.get("id")),
            resolved_model=bodies.text_or_none(body.get("model")),
            echoed_parent=bodies.text_or_none(body.get("previous_response_id")),
            logprobs=bodies.openai_logprobs(positions),
            body=body,
        )

    def read_usage(self, body: Json) -> Usage | None:
        usage = bodies.openai_usage(body.get("usage"), "input_tokens", "output_tokens")
        for item in body.get("output") or ():
            if item.get("type") == "web_search_call" and usage:
                usage.searches += 1
        return usage


def _ending_of(body: Json, usage: Usage | None, limit: int | None) -> Status:
    status = body.get("status")
    if status == "completed":
        return "replied"
    if status != "incomplete":
        raise UnknownEnding(f"status {status or 'null'}")
    reason = (body.get("incomplete_details") or {}).get("reason")
    if not reason and usage and limit and usage.output >= limit:
        return "truncated"
    if reason not in _INCOMPLETE:
        raise UnknownEnding(f"the reason {reason or 'null'}")
    return _INCOMPLETE[reason]


def _include(body: Json, name: str) -> None:
    included = body.get("include") or []
    if name not in included:
        body["include"] = [*included, name]


def _after_last_reply(messages: Sequence[Message]) -> Sequence[Message]:
    start = len(messages)
    while start and messages[start - 1].role != "assistant":
        start -= 1
    return messages[start:]


def _encode_messages(messages: Sequence[Message]) -> list[Json]:
    items: list[Json] = []
    for message in messages:
        role = message.role
        parts = message.parts
        if role == "assistant":
            items += _encode_reply(parts)
        elif role == "tool":
            for part in parts:
                if type(part) is ToolResult:
                    items.append({"type": "function_call_output", "call_id": part.call_id, "output": part.text})
        elif len(parts) == 1 and type(parts[0]) is Text:
            items.append({"role": role, "content": parts[0].text})
        else:
            items.append({"role": role, "content": list(_encode_content(parts))})
    return items


def _encode_content(parts: tuple[Part, ...]) -> Iterator[Json]:
    for part in parts:
        if isinstance(part, Text):
            yield {"type": "input_text", "text": part.text}
        elif isinstance(part, Image):
            yield {"type": "input_image", "image_url": bodies.data_url(part), "detail": "auto"}


def _encode_reply(parts: tuple[Part, ...]) -> list[Json]:
    items = []
    for part in parts:
        if type(part) is Text:
            items.append(_encode_reply_text(part))
        elif type(part) is ToolCall:
            call = {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": part.arguments}
            call.update(bodies.unseal(_API, part.opaque))
            items.append(call)
        elif type(part) is Reasoning and (item := bodies.unseal(_API, part.opaque)):
            items.append(item)
    return items or [_encode_reply_text(Text(""))]


def _encode_reply_text(text: Text) -> Json:
    # llama.cpp cannot tell what an assistant item is without its type.
    item: Json = {"type": "message", "role": "assistant", "content": text.text}
    if text.opaque and (own_id := bodies.unseal(_API, text.opaque)):
        # With its id, an item must have the form in which it came.
        item.update(own_id, status="completed", content=[{"type": "output_text", "text": text.text, "annotations": []}])
    if text.phase:
        item["phase"] = text.phase
    return item


def _encode_tool(tool: ToolSpec) -> Json:
    # Left to its default, `strict` would rewrite the schema and make every parameter required.
    described = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", **described, "strict": False}


def _read_sent_item(item: Json) -> Message:
    if item.get("type") == "function_call_output":
        return Message("tool", (ToolResult(item["call_id"], "", item["output"]),))
    role = item.get("role", "assistant")
    if role == "assistant":
        part = _read_item(item, has_calls=False)
        return Message(role, (part,) if part else ())
    if isinstance(item["content"], str):
        return Message.of(role, item["content"])
    parts: list[Part] = []
    for content in item["content"]:
        if content["type"] == "input_image":
            parts.append(bodies.read_data_url(content["image_url"]))
        else:
            parts.append(Text(content["text"]))
    return Message(role, tuple(parts))


def _read_item(item: Json, has_calls: bool) -> Part | None:
    """One item of a reply. Reasoning that led to a call must go back, with the ids of the items that follow it."""
    kind = item.get("type", "message")
    own_id = bodies.seal(_API, {"id": item["id"]}) if has_calls and item.get("id") else None
    if kind == "message":
        return Text(_message_text(item), bodies.text_or_none(item.get("phase")) or None, own_id)
    if kind == "reasoning":
        pieces = item.get("content") or item.get("summary") or ()
        text = "\n\n".join(piece["text"] for piece in pieces)
        kept = {key: value for key, value in item.items() if value is not None and key != "status"}
        return Reasoning(text, bodies.seal(_API, kept) if has_calls else None)
    if kind == "function_call":
        name = bodies.required_text(item["name"])
        return ToolCall(str(item["call_id"]), name, bodies.arguments_text(item.get("arguments")), own_id)
    if kind == "custom_tool_call":
        return ToolCall(str(item["call_id"]), bodies.required_text(item["name"]), str(item.get("input", "")))
    if has_calls:  # the work of one of the server's own tools, which a reasoning item may not be parted from
        return Reasoning("", bodies.seal(_API, item))
    return None


def _message_text(item: Json) -> str:
    content = item.get("content") or ()
    if isinstance(content, str):
        return content
    return "".join([piece.get("text") or piece.get("refusal") or "" for piece in content])


ADAPTER = ResponsesAdapter()
