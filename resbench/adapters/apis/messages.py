"""Anthropic's Messages API, which Bedrock, Vertex, Foundry and several open servers offer too."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resbench.adapters import bodies
from resbench.adapters.base import Adapter, UnknownEnding
from resbench.adapters.exchange import Feature, ModelRequest, ModelResponse, Status, Usage
from resbench.adapters.service import Service
from resbench.adapters.settings import SettingProblem, Spellings, spelt_plainly, value_at, with_value
from resbench.text import Json
from resbench.transcript import Image, Message, Part, Reasoning, Text, ToolCall, ToolResult, ToolSpec

_API = "messages"
_THINKING = ("thinking", "redacted_thinking")

_ENDINGS: dict[str, Status] = {
    "end_turn": "replied",
    "stop_sequence": "replied",
    "tool_use": "replied",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "pause_turn": "truncated",  # the server's own tools reached their limit of steps
    "refusal": "refused",
}
_COMMON: Spellings = {
    "output_limit": ("max_tokens",),
    "effort": ("output_config.effort",),
    "stop": ("stop_sequences",),
    **spelt_plainly("temperature", "top_p", "top_k"),
}
_OTHER = frozenset(
    {"thinking", "cache_control", "context_management", "container", "inference_geo", "speed"}
    | {"tools", "tool_choice", "metadata", "service_tier"}
)
_IGNORED_IN_CHAT = (
    *("frequency_penalty", "presence_penalty", "logit_bias", "logprobs", "top_logprobs", "seed"),
    *("reasoning_effort", "response_format", "metadata", "service_tier", "store", "user"),
)


def _cloud(key_variables: tuple[str, ...], price_id: str) -> Service:
    return Service(
        key_variables=key_variables,
        is_cloud=True,
        api=_API,
        repeats_prefill=False,
        price_id=price_id,
        first_window=16,
    )


_SERVICES = {
    "anthropic": Service(
        base_url="https://api.anthropic.com/v1",
        url_variable="ANTHROPIC_BASE_URL",
        url_suffix="/v1",
        key_variables=("ANTHROPIC_API_KEY",),
        needs_key=True,
        api=_API,
        apis=(_API, "chat"),
        accepts=(),
        repeats_prefill=False,
        ignores=_IGNORED_IN_CHAT,
        price_id="anthropic",
        first_window=16,
    ),
    "bedrock": _cloud(("AWS_BEARER_TOKEN_BEDROCK",), "aws"),
    "vertex": _cloud((), "google"),
    "foundry": _cloud(("ANTHROPIC_FOUNDRY_API_KEY",), "azure"),
}


class MessagesAdapter(Adapter):
    """The adapter of Messages, in which the system message stands apart and every other is a list of blocks."""

    title = "Messages"
    path = "/messages"
    features = frozenset({"system", "image", "tools", "prefill", "response_schema"})
    common_settings = _COMMON
    other_settings = _OTHER
    conversation_keys = ("messages", "system")
    may_repeat_prefill = True
    default_output = 4096
    batches = "messages"
    services = _SERVICES

    def headers(self, key: str, service: Service) -> dict[str, str]:
        headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
        if service.api == _API:  # Anthropic may take a bearer for an OAuth token, and refuse it
            return headers
        return headers | super().headers(key, service)  # each of the other servers reads only one of the two

    def carries(self, feature: Feature, service: Service, settings: Json) -> bool:
        if feature == "prefill" and value_at(settings, "thinking.type") in ("enabled", "adaptive"):
            return False
        return super().carries(feature, service, settings)

    def with_effort(self, settings: Json, path: str, effort: str | None) -> Json:
        if effort in (None, "none"):
            settings = with_value(settings, path, None)
            return with_value(settings, "thinking", {"type": "disabled"} if effort else None)
        if value_at(settings, "thinking.type") != "enabled":
            settings = with_value(settings, "thinking.type", "adaptive")
        return with_value(settings, path, "low" if effort == "minimal" else effort)

    def setting_problems(self, settings: Json) -> Iterator[SettingProblem]:
        limit = settings.get("max_tokens")
        budget = value_at(settings, "thinking.budget_tokens")
        if type(limit) is int and type(budget) is int and limit <= budget:
            message = f"`max_tokens` includes the {budget:,} tokens of thinking, so it leaves none for the answer"
            yield SettingProblem("max_tokens", message, "raise it above `budget_tokens`")

    def encode(self, request: ModelRequest) -> Json:
        body: Json = {"model": request.model, **request.settings}
        system, conversation = bodies.split_system(request.messages)
        if system:
            body["system"] = "\n\n".join(system)
        messages = list(_encode_messages(conversation))
        if request.prefill:
            messages.append({"role": "assistant", "content": request.prefill})
        body["messages"] = messages
        if request.tools:
            body["tools"] = [*(body.get("tools") or ()), *map(_encode_tool, request.tools)]
        if request.response_schema:
            body = with_value(body, "output_config.format", {"type": "json_schema", "schema": request.response_schema})
        return body

    def read_request(self, body: Json) -> ModelRequest:
        messages = []
        if body.get("system"):
            messages.append(Message("system", _read_blocks(body["system"])))
        for message in body["messages"]:
            parts = _read_blocks(message["content"])
            has_results = any(isinstance(part, ToolResult) for part in parts)
            messages.append(Message("tool" if has_results else message["role"], parts))
        return ModelRequest(body["model"], messages, bodies.without(body, ("model", *self.conversation_keys)))

    def read_reply(self, request: ModelRequest, body: Json) -> ModelResponse:
        parts = _read_blocks(body["content"])
        reason = body.get("stop_reason")
        if reason not in _ENDINGS:
            raise UnknownEnding(f"stop_reason {reason or 'null'}")
        return ModelResponse(
            _ENDINGS[reason],
            parts,
            usage=self.read_usage(body),
            response_id=bodies.text_or_none(body.get("id")),
            resolved_model=bodies.text_or_none(body.get("model")),
            host=bodies.text_or_none(body.get("provider")),
            body=body,
        )

    def read_usage(self, body: Json) -> Usage | None:
        usage = body.get("usage")
        if not usage:
            return None
        steps = usage.get("iterations") or [usage]  # a compaction is billed, but left out of the counts above it
        cached = _total(steps, "cache_read_input_tokens")
        written = _total(steps, "cache_creation_input_tokens")
        counted = Usage(
            input=_total(steps, "input_tokens") + cached + written,  # `input_tokens` counts only what is not cached
            output=_total(steps, "output_tokens"),
            cached=cached,
            cache_write=written,
            cache_write_1h=_total(steps, "cache_creation.ephemeral_1h_input_tokens"),
            reasoning=_total([usage], "output_tokens_details.thinking_tokens"),
            searches=_total([usage], "server_tool_use.web_search_requests"),
            cost=bodies.stated_cost(usage),
        )
        return bodies.checked_usage(counted)


def _total(usages: list[Json], path: str) -> int:
    return sum(int(value_at(usage, path) or 0) for usage in usages)


def _encode_messages(messages: Sequence[Message]) -> Iterator[Json]:
    """Thinking goes back only within its own turn. It is signed together with the tools, which a turn may change."""
    last_prompt = len(messages) - 1
    while last_prompt > 0 and messages[last_prompt].role != "user":
        last_prompt -= 1
    for number, message in enumerate(messages):
        role = "user" if message.role == "tool" else message.role
        blocks = _encode_blocks(message.parts, with_thinking=number >= last_prompt)
        if not blocks and role == "assistant":
            continue  # the API refuses an empty reply, and any text in its place would be ours
        if len(blocks) == 1 and blocks[0]["type"] == "text":
            yield {"role": role, "content": blocks[0]["text"]}
        else:
            yield {"role": role, "content": blocks}


def _encode_blocks(parts: tuple[Part, ...], with_thinking: bool) -> list[Json]:
    blocks: list[Json] = []
    for part in parts:
        if isinstance(part, Text):
            if part.text.strip() and part.phase != "commentary":
                blocks.append({"type": "text", "text": part.text})
        elif isinstance(part, Image):
            source = {"type": "base64", "media_type": part.media_type, "data": bodies.base64_of(part)}
            blocks.append({"type": "image", "source": source})
        elif isinstance(part, ToolCall):
            arguments = bodies.arguments_object(part.arguments)
            blocks.append({"type": "tool_use", "id": part.id, "name": part.name, "input": arguments})
        elif isinstance(part, ToolResult):
            blocks.append(
                {"type": "tool_result", "tool_use_id": part.call_id, "content": part.text, "is_error": part.is_error}
            )
        elif (block := bodies.unseal(_API, part.opaque)) and (with_thinking or block["type"] not in _THINKING):
            blocks.append(block)
    return blocks


def _encode_tool(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}


def _read_blocks(blocks: str | list[Json]) -> tuple[Part, ...]:
    """In a reply that calls a tool, the thinking and the server's own blocks have to go back unchanged."""
    if isinstance(blocks, str):
        return (Text(blocks),)
    has_calls = any(block["type"] == "tool_use" for block in blocks)
    parts: list[Part] = []
    previous_kind = None
    for block in blocks:
        kind = block["type"]
        if kind == "text":
            text = bodies.required_text(block["text"])
            if previous_kind == "text" and isinstance(last := parts.pop(), Text):  # citations split a sentence
                text = last.text + text
            parts.append(Text(text))
        elif kind == "tool_use":
            name = bodies.required_text(block["name"])
            parts.append(ToolCall(str(block["id"]), name, bodies.arguments_text(block.get("input"))))
        elif kind == "tool_result":
            parts.append(ToolResult(block["tool_use_id"], "", block["content"], bool(block.get("is_error"))))
        elif kind == "image":
            parts.append(bodies.read_image(block["source"]["media_type"], block["source"]["data"]))
        elif has_calls or kind in _THINKING:
            thinking = bodies.required_text(block.get("thinking") or "")
            parts.append(Reasoning(thinking, bodies.seal(_API, block) if has_calls else None))
        previous_kind = kind
    return tuple(parts)


ADAPTER = MessagesAdapter()
