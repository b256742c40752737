"""Google's `generateContent` API."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from resbench.adapters import bodies
from resbench.adapters.base import Adapter, UnknownEnding
from resbench.adapters.exchange import ModelRequest, ModelResponse, Status, Usage
from resbench.adapters.service import Service
from resbench.adapters.settings import SettingProblem, Spellings, value_at, with_value
from resbench.logprobs import Logprobs
from resbench.text import Json
from resbench.transcript import Image, Message, Part, Reasoning, Role, Text, ToolCall, ToolResult, ToolSpec

_API = "gemini"
_CONFIG = "generationConfig"
_NO_ID = "call_without_id_"  # older models give their calls no ids, and take none back

_FILTERS = (
    *("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "ESCALATION"),
    *("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"),
)
_ENDINGS: dict[str, Status] = {
    "STOP": "replied",
    # A bad call is the model's own doing. To ask again would keep only its better tries.
    "UNEXPECTED_TOOL_CALL": "replied",
    "MALFORMED_FUNCTION_CALL": "replied",
    "MAX_TOKENS": "truncated",
    "CONTINUATION": "truncated",
    "TOO_MANY_TOOL_CALLS": "truncated",
    **dict.fromkeys(_FILTERS, "refused"),
}
_COMMON: Spellings = {
    "output_limit": (f"{_CONFIG}.maxOutputTokens",),
    "effort": (f"{_CONFIG}.thinkingConfig.thinkingLevel",),
    "temperature": (f"{_CONFIG}.temperature",),
    "top_p": (f"{_CONFIG}.topP",),
    "top_k": (f"{_CONFIG}.topK",),
    "seed": (f"{_CONFIG}.seed",),
    "stop": (f"{_CONFIG}.stopSequences",),
    "frequency_penalty": (f"{_CONFIG}.frequencyPenalty",),
    "presence_penalty": (f"{_CONFIG}.presencePenalty",),
    "top_logprobs": (f"{_CONFIG}.logprobs",),
}
_SERVICES = {
    "google": Service(
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",  # this API is one level up
        url_variable="GOOGLE_GEMINI_BASE_URL",
        url_suffix="/v1beta/openai",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        needs_key=True,
        api=_API,
        apis=(_API, "chat"),
        accepts=(),
        rejects=("frequency_penalty", "logprobs", "seed", "store", "top_logprobs"),
        price_id="google",
        first_window=16,
    )
}


class GeminiAdapter(Adapter):
    """The adapter of Gemini, which names the model in the address and has most settings in `generationConfig`."""

    title = "Gemini"
    path = ":generateContent"
    features = frozenset({"system", "image", "tools", "prefill", "response_schema", "logprobs"})
    common_settings = _COMMON
    other_settings = frozenset({"safetySettings", "tools", "toolConfig", "serviceTier", "labels", "store"})
    conversation_keys = ("contents", "systemInstruction", "cachedContent")
    services = _SERVICES

    def url(self, base_url: str, model: str) -> str:
        name = quote(model.removeprefix("models/"), safe="")
        return f"{base_url.removesuffix('/openai')}/models/{name}{self.path}"

    def headers(self, key: str, service: Service) -> dict[str, str]:
        return {"x-goog-api-key": key}

    def with_effort(self, settings: Json, path: str, effort: str | None) -> Json:
        budget = f"{_CONFIG}.thinkingConfig.thinkingBudget"  # which cannot stand beside a level
        if effort == "none":
            settings = with_value(settings, path, None)
            return with_value(settings, budget, 0)
        settings = with_value(settings, budget, None)
        level = "high" if effort in ("xhigh", "max") else effort
        return with_value(settings, path, level)

    def setting_problems(self, settings: Json) -> Iterator[SettingProblem]:
        # Google takes snake_case too, but a setting under two spellings would escape every check.
        for key in settings:
            if "_" in key:
                yield SettingProblem(key, f"the Gemini API has no setting '{key}'", f"write {_camel_case(key)}")
        config = settings.get(_CONFIG, {})
        if not isinstance(config, dict):
            yield SettingProblem(_CONFIG, f"{_CONFIG} is not a mapping", "write it as {maxOutputTokens: 1024}")
            return
        keys = list(config)
        if isinstance(config.get("thinkingConfig"), dict):
            keys += config["thinkingConfig"]
        for key in keys:
            if "_" in key:
                yield SettingProblem(_CONFIG, f"{_CONFIG} has no setting '{key}'", f"write {_camel_case(key)}")
        if config.get("candidateCount", 1) != 1:
            yield SettingProblem(_CONFIG, "only one candidate of a call is read", "use `repeats`, not candidateCount")

    def encode(self, request: ModelRequest) -> Json:
        body = dict(request.settings)
        system, conversation = bodies.split_system(request.messages)
        if system:
            body["systemInstruction"] = {"parts": [{"text": text} for text in system]}
        contents = list(_encode_messages(conversation))
        if request.prefill:
            contents.append({"role": "model", "parts": [{"text": request.prefill}]})
        body["contents"] = contents
        if request.tools:
            declared = {"functionDeclarations": [_encode_tool(tool) for tool in request.tools]}
            body["tools"] = [*(body.get("tools") or ()), declared]
        if request.response_schema:
            body = with_value(body, f"{_CONFIG}.responseMimeType", "application/json")
            body = with_value(body, f"{_CONFIG}.responseJsonSchema", request.response_schema)
        if request.wants_logprobs:
            body = with_value(body, f"{_CONFIG}.responseLogprobs", True)
            body[_CONFIG].setdefault("logprobs", request.service.top_logprobs)
        return body

    def read_request(self, body: Json) -> ModelRequest:
        messages = []
        if system := body.get("systemInstruction"):
            messages.append(Message("system", _read_parts(system["parts"])))
        for content in body["contents"]:
            parts = _read_parts(content["parts"])
            role: Role = "assistant" if content.get("role") == "model" else "user"
            if any(isinstance(part, ToolResult) for part in parts):
                role = "tool"
            messages.append(Message(role, parts))
        return ModelRequest("", messages, bodies.without(body, ("contents", "systemInstruction")))

    def read_reply(self, request: ModelRequest, body: Json) -> ModelResponse:
        if value_at(body, "promptFeedback.blockReason"):
            candidate = {"finishReason": "SAFETY"}
        else:
            candidate = body["candidates"][0]
        reason = candidate.get("finishReason")
        if reason not in _ENDINGS:
            raise UnknownEnding(f"finishReason {reason or 'null'}")
        return ModelResponse(
            _ENDINGS[reason],
            _read_parts(value_at(candidate, "content.parts") or ()),
            usage=self.read_usage(body),
            response_id=bodies.text_or_none(body.get("responseId")),
            resolved_model=bodies.text_or_none(body.get("modelVersion")),
            logprobs=_read_logprobs(candidate),
            body=body,
        )

    def read_usage(self, body: Json) -> Usage | None:
        usage = body.get("usageMetadata") or {}  # a count of 0 is left out
        thinking = int(usage.get("thoughtsTokenCount") or 0)
        counted = Usage(
            input=int(usage.get("promptTokenCount") or 0) + int(usage.get("toolUsePromptTokenCount") or 0),
            output=int(usage.get("candidatesTokenCount") or 0) + thinking,
            cached=int(usage.get("cachedContentTokenCount") or 0),
            reasoning=thinking,
            searches=_billed_searches(body),
        )
        return bodies.checked_usage(counted)


def _billed_searches(body: Json) -> int:
    """Gemini 2 bills a call that searched, and later models bill each query."""
    candidates = body.get("candidates") or [{}]
    queries = len(value_at(candidates[0], "groundingMetadata.webSearchQueries") or ())
    if str(body.get("modelVersion")).startswith("gemini-2"):
        return min(queries, 1)
    return queries


def _camel_case(name: str) -> str:
    return re.sub(r"_+(.?)", lambda match: match[1].upper(), name)


def _encode_messages(messages: Sequence[Message]) -> Iterator[Json]:
    for message in messages:
        parts = list(_encode_parts(message.parts))
        if message.role != "assistant":
            yield {"role": "user", "parts": parts}
        elif parts:  # the API refuses an empty reply, and any text in its place would be ours
            yield {"role": "model", "parts": parts}


def _encode_parts(parts: tuple[Part, ...]) -> Iterator[Json]:
    for part in parts:
        if isinstance(part, Text):
            if part.text and part.phase != "commentary":
                yield {"text": part.text, **bodies.unseal(_API, part.opaque)}
        elif isinstance(part, Image):
            yield {"inlineData": {"mimeType": part.media_type, "data": bodies.base64_of(part)}}
        elif isinstance(part, ToolCall):
            call = {**_id_of(part.id), "name": part.name, "args": bodies.arguments_object(part.arguments)}
            yield {"functionCall": call, **bodies.unseal(_API, part.opaque)}
        elif isinstance(part, ToolResult):
            response = {"error" if part.is_error else "output": part.text}
            yield {"functionResponse": {**_id_of(part.call_id), "name": part.name, "response": response}}
        elif kept := bodies.unseal(_API, part.opaque):
            yield kept


def _id_of(call_id: str) -> Json:
    return {} if call_id.startswith(_NO_ID) else {"id": call_id}


def _encode_tool(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}


def _read_parts(items: Sequence[Json]) -> tuple[Part, ...]:
    """In a reply that calls a tool, each signature has to go back on the part that it came with."""
    has_calls = any("functionCall" in item for item in items)
    parts: list[Part] = []
    follows_text = False
    for number, item in enumerate(items):
        signature = None
        if has_calls and "thoughtSignature" in item:
            signature = bodies.seal(_API, {"thoughtSignature": item["thoughtSignature"]})
        is_text = "text" in item and not item.get("thought")
        if is_text:
            text = bodies.required_text(item["text"])
            if follows_text and not has_calls and isinstance(last := parts.pop(), Text):
                text = last.text + text
            parts.append(Text(text, opaque=signature))
        elif call := item.get("functionCall"):
            call_id = str(call.get("id") or f"{_NO_ID}{number}")
            name = bodies.required_text(call["name"])
            parts.append(ToolCall(call_id, name, bodies.arguments_text(call.get("args")), signature))
        elif result := item.get("functionResponse"):
            parts.append(_read_result(result, number))
        elif value_at(item, "inlineData.mimeType") in bodies.IMAGE_TYPES:
            parts.append(bodies.read_image(item["inlineData"]["mimeType"], item["inlineData"]["data"]))
        elif item.get("thought"):
            thought = bodies.required_text(item.get("text", ""))
            parts.append(Reasoning(thought, bodies.seal(_API, item) if signature else None))
        elif has_calls:  # the work of one of Google's own tools
            parts.append(Reasoning("", bodies.seal(_API, item)))
        follows_text = is_text
    return tuple(parts)


def _read_result(result: Json, number: int) -> ToolResult:
    response = result["response"]
    text = response.get("error", response.get("output"))
    return ToolResult(result.get("id") or f"{_NO_ID}{number}", result["name"], text, "error" in response)


def _read_logprobs(candidate: Json) -> Logprobs | None:
    chosen = value_at(candidate, "logprobsResult.chosenCandidates") or ()
    top = value_at(candidate, "logprobsResult.topCandidates") or ()
    tokens = []
    for position, token in enumerate(chosen):
        others = top[position].get("candidates", ()) if position < len(top) else ()
        # A field is left out when it is empty or 0, as the log-probability of a certain token is.
        listed = [(each.get("token", ""), each.get("logProbability", 0.0)) for each in (token, *others)]
        tokens.append(bodies.token_of(token.get("token", ""), listed))
    return Logprobs(tuple(tokens)) if tokens else None


ADAPTER = GeminiAdapter()
