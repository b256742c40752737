"""The Chat Completions API, which most servers offer."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.adapters import bodies
from resbench.adapters.base import Adapter, UnknownEnding
from resbench.adapters.exchange import Feature, ModelRequest, ModelResponse, Status, Usage
from resbench.adapters.service import Service
from resbench.adapters.settings import Spellings, spelt_plainly, value_at
from resbench.logprobs import Logprobs
from resbench.text import Json
from resbench.transcript import Image, Message, Part, Reasoning, Text, ToolCall, ToolResult, ToolSpec

_API = "chat"

_ENDINGS: dict[str, Status] = {
    "stop": "replied",
    "eos": "replied",
    "eos_token": "replied",
    "end_turn": "replied",
    "stop_sequence": "replied",
    "tool_calls": "replied",
    "function_call": "replied",
    "length": "truncated",
    "max_tokens": "truncated",
    "max_output_tokens": "truncated",
    "model_length": "truncated",
    "content_filter": "refused",
    "refusal": "refused",
    "sensitive": "refused",
}
_NOT_THE_MODELS = ("insufficient_system_resource", "abort", "error", "network_error", "OTHER")
_COMMON: Spellings = {
    "output_limit": ("max_tokens", "max_completion_tokens"),
    "effort": ("reasoning_effort",),
    **spelt_plainly("temperature", "top_p", "top_k", "seed", "stop", "top_logprobs"),
    **spelt_plainly("frequency_penalty", "presence_penalty"),
}
_OTHER = frozenset(
    {"logit_bias", "logprobs", "response_format", "verbosity", "prediction", "web_search_options", "modalities"}
    | {"tools", "tool_choice", "parallel_tool_calls", "store", "metadata", "user", "service_tier", "moderation"}
    | {"safety_identifier", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"}
    | {"thinking", "cache_control", "echo"}  # not OpenAI's, but many compatible servers take them
)
_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")
_SETTING_OF_FEATURE = {"logprobs": "logprobs", "response_schema": "response_format"}


class ChatAdapter(Adapter):
    """The adapter of Chat Completions, in which every call holds the whole conversation."""

    title = "Chat Completions"
    path = "/chat/completions"
    features = frozenset({"system", "image", "tools", "prefill", "response_schema", "logprobs"})
    common_settings = _COMMON
    other_settings = _OTHER
    conversation_keys = ("messages",)
    may_repeat_prefill = True
    batches = "files"

    def spellings(self, service: Service) -> Spellings:
        limits = dict.fromkeys((service.chat_limit, *_COMMON["output_limit"]))
        spellings: Spellings = {**_COMMON, "output_limit": tuple(limits)}
        if "reasoning" in service.accepts:
            return {**spellings, "effort": ("reasoning_effort", "reasoning.effort")}
        return spellings

    def carries(self, feature: Feature, service: Service, settings: Json) -> bool:
        if feature == "prefill":
            return service.chat_prefill is not None
        return feature in self.features and _SETTING_OF_FEATURE.get(feature) not in service.ignores + service.rejects

    def encode(self, request: ModelRequest) -> Json:
        messages: list[Json] = []
        for message in request.messages:
            messages += _encode_message(message)
        body: Json = {"model": request.model, **request.settings, "messages": messages}
        if request.prefill:
            messages.append({"role": "assistant", "content": request.prefill})
            body.update(request.service.chat_prefill or {})
        if request.tools:
            body["tools"] = [*(body.get("tools") or ()), *map(_encode_tool, request.tools)]
        if request.response_schema:
            schema = {"name": "answer", "schema": request.response_schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.wants_logprobs:
            body.setdefault("top_logprobs", request.service.top_logprobs)
            body["logprobs"] = True
        return body

    def read_request(self, body: Json) -> ModelRequest:
        messages = [_read_sent_message(message) for message in body["messages"]]
        return ModelRequest(body["model"], messages, bodies.without(body, ("model", "messages")))

    def read_reply(self, request: ModelRequest, body: Json) -> ModelResponse:
        choice = body["choices"][0]
        status = ending_of(choice)
        message = choice.get("message") or {}
        if not message and status != "refused":
            raise ValueError("no message")
        if message.get("refusal"):
            status = "refused"
        logprobs = bodies.openai_logprobs((choice.get("logprobs") or {}).get("content"))
        return response_in(body, status, tuple(_reply_parts(message)), logprobs)

    def read_usage(self, body: Json) -> Usage | None:
        return usage_in(body)


def response_in(body: Json, status: Status, parts: tuple[Part, ...], logprobs: Logprobs | None) -> ModelResponse:
    """A reply, with the fields around it that the Completions API has too."""
    return ModelResponse(
        status,
        parts,
        usage=usage_in(body),
        response_id=bodies.text_or_none(body.get("id")),
        resolved_model=bodies.text_or_none(body.get("model")),
        system_fingerprint=bodies.text_or_none(body.get("system_fingerprint")),
        host=bodies.text_or_none(body.get("provider")),
        logprobs=logprobs,
        body=body,
    )


def usage_in(body: Json) -> Usage | None:
    """The tokens that a body of this API, or of the Completions API, says were billed."""
    return bodies.openai_usage(body.get("usage"), "prompt_tokens", "completion_tokens")


def ending_of(choice: Json) -> Status:
    """How a choice ended. Raises `UnknownEnding` unless the model, the limit or a filter ended it."""
    reason = choice.get("finish_reason")
    name = str(reason).partition(":")[0].lower()  # Gemini writes "content_filter: PROHIBITED_CONTENT"
    if choice.get("error"):
        raise UnknownEnding("an error")
    native = choice.get("native_finish_reason")  # OpenRouter may call any ending of its host's "stop"
    if native in _NOT_THE_MODELS:
        raise UnknownEnding(f"native_finish_reason {native}")
    if name not in _ENDINGS:
        raise UnknownEnding(f"finish_reason {reason or 'null'}")
    if _ENDINGS[name] == "replied":
        return _ENDINGS.get(str(native).lower(), "replied")
    return _ENDINGS[name]


def _encode_message(message: Message) -> list[Json]:
    parts = message.parts
    if len(parts) == 1 and type(parts[0]) is Text and not parts[0].phase:
        return [{"role": message.role, "content": parts[0].text}]
    if message.role == "assistant":
        return [_encode_reply(message)]
    if message.role == "tool":
        return [_encode_result(part) for part in parts if isinstance(part, ToolResult)]
    return [{"role": message.role, "content": list(_encode_content(parts))}]


def _encode_content(parts: tuple[Part, ...]) -> Iterator[Json]:
    for part in parts:
        if isinstance(part, Text):
            yield {"type": "text", "text": part.text}
        elif isinstance(part, Image):
            yield {"type": "image_url", "image_url": {"url": bodies.data_url(part)}}


def _encode_reply(message: Message) -> Json:
    calls = [_encode_call(part) for part in message.parts if isinstance(part, ToolCall)]
    if not calls:
        return {"role": "assistant", "content": message.text}
    encoded: Json = {"role": "assistant", "content": message.text or None, "tool_calls": calls}
    # DeepSeek, OpenRouter and others require the reasoning that led to a call, under the name that they gave it.
    for part in message.parts:
        if isinstance(part, Reasoning):
            encoded.update(bodies.unseal(_API, part.opaque))
    return encoded


def _encode_call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function, **bodies.unseal(_API, call.opaque)}


def _encode_result(result: ToolResult) -> Json:
    return {"role": "tool", "tool_call_id": result.call_id, "content": result.text}


def _encode_tool(tool: ToolSpec) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def _read_sent_message(message: Json) -> Message:
    if message["role"] == "tool":
        return Message("tool", (ToolResult(message["tool_call_id"], "", message["content"]),))
    return Message(message["role"], tuple(_reply_parts(message)))


def _reply_parts(message: Json) -> Iterator[Part]:
    calls = list(_read_calls(message))
    if reasoning := _read_reasoning(message, is_needed_again=bool(calls)):
        yield reasoning
    content = message.get("content") or message.get("refusal") or ""
    if not isinstance(content, str):
        yield from _read_content(content)
    elif content or not calls:
        yield Text(content)
    yield from calls


def _read_content(content: list[Json]) -> Iterator[Part]:
    """Text that comes in several pieces is one text."""
    pieces: list[str] = []
    for item in content:
        if item["type"] == "text":
            pieces.append(item["text"])
        elif item["type"] == "thinking":  # Mistral
            yield Reasoning("".join(piece.get("text", "") for piece in item["thinking"]))
        elif item["type"] == "image_url":
            if pieces:
                yield Text("".join(pieces))
                pieces = []
            yield bodies.read_data_url(item["image_url"]["url"])
    if pieces:
        yield Text("".join(pieces))


def _read_reasoning(message: Json, is_needed_again: bool) -> Reasoning | None:
    fields = {name: message[name] for name in _REASONING_FIELDS if message.get(name)}
    if not fields:
        return None
    text = next((value for value in fields.values() if isinstance(value, str)), None)
    if text is None:
        pieces = [each.get("text") or each.get("summary") for each in fields.get("reasoning_details", ())]
        text = "\n\n".join(filter(None, pieces))
    return Reasoning(text, bodies.seal(_API, fields) if is_needed_again else None)


def _read_calls(message: Json) -> Iterator[ToolCall]:
    calls = message.get("tool_calls") or ()
    if not calls and value_at(message, "function_call.name"):  # Snowflake always sends an empty one
        calls = [{"function": message["function_call"]}]
    for number, call in enumerate(calls):
        function = call.get("function") or call["custom"]
        opaque = None
        if call.get("extra_content"):  # Gemini's thought signature
            opaque = bodies.seal(_API, {"extra_content": call["extra_content"]})
        yield ToolCall(
            id=str(call.get("id") or f"call_{number}"),
            name=bodies.required_text(function["name"]),
            arguments=bodies.arguments_text(function.get("arguments", function.get("input"))),
            opaque=opaque,
        )


ADAPTER = ChatAdapter()
