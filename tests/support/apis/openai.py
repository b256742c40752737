"""OpenAI's three APIs."""

import base64
import secrets
import time

from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming as ChatParams
from openai.types.completion_create_params import CompletionCreateParamsNonStreaming as CompletionParams
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming as ResponseParams

from tests.support import faults
from tests.support.apis import as_json_text, call_ids, needs_signature, positions_of, signature_of
from tests.support.calls import Message, tokens_of

ECHOED = ("previous_response_id", "instructions", "max_output_tokens", "reasoning", "temperature", "top_p")


class Responses:
    def read(self, call):
        body = call.body
        items = body.get("input") or []
        items = [{"role": "user", "content": items}] if isinstance(items, str) else items
        call.sent = messages_in(items)
        if body.get("instructions"):
            call.instructions = (Message("system", body["instructions"]),)
        call.tools = tuple(tool["name"] for tool in body.get("tools", ()) if "name" in tool)
        call.images = tuple(_image(part["image_url"]) for part in _parts(items) if part["type"] == "input_image")
        call.schema = body.get("text", {}).get("format", {}).get("schema")

    def limit(self, call):
        return call.settings.get("max_output_tokens")

    def objection(self, call):
        if self.limit(call) is not None and self.limit(call) < 16:
            return faults.below_minimum()
        items = call.body["input"] if isinstance(call.body["input"], list) else []
        calls = {item["call_id"] for item in items if item.get("type") == "function_call"}
        if calls - {item["call_id"] for item in items if item.get("type") == "function_call_output"}:
            return faults.Error(400, "No tool output found for a function call.", param="input")
        signatures = [item.get("encrypted_content") for item in items]
        if any(needs_signature(each) and signature_of(each) not in signatures for each in calls):
            return faults.Error(400, "A function call was provided without its required item.", param="input")
        return _bad_setting(call, ResponseParams)

    def write(self, call, cached):
        return _response(call, cached)


class Chat:
    def read(self, call):
        body = call.body
        messages = body.get("messages") or []
        call.sent = tuple(Message(each["role"], _text_of(each.get("content"))) for each in messages)
        call.tools = tuple(tool["function"]["name"] for tool in body.get("tools", ()))
        call.images = tuple(_image(part["image_url"]["url"]) for part in _parts(messages) if "image_url" in part)
        call.schema = body.get("response_format", {}).get("json_schema", {}).get("schema")

    def limit(self, call):
        return call.settings.get("max_completion_tokens") or call.settings.get("max_tokens")

    def objection(self, call):
        if call.settings.get("top_logprobs") is not None and not call.settings.get("logprobs"):
            return faults.Error(400, "'top_logprobs' needs 'logprobs' to be true.", param="top_logprobs")
        results = {message.get("tool_call_id") for message in call.body["messages"]}
        for message in call.body["messages"]:
            for each in message.get("tool_calls", ()):
                if each["id"] not in results:
                    return faults.Error(400, "Each tool call must be followed by its result.", param="messages")
                if needs_signature(each["id"]) and not message.get("reasoning_content"):  # as at DeepSeek
                    return faults.Error(400, "The content of thinking mode must be passed back.", param="messages")
        return _bad_setting(call, ChatParams)

    def write(self, call, cached):
        return _chat_completion(call, cached)


class Completion:
    """With `echo` it scores each prompt as vLLM does: a start token, then -0.1 for each letter of a word."""

    def read(self, call):
        prompt = call.body["prompt"]
        call.sent = (Message("user", prompt if isinstance(prompt, str) else prompt[0]),)

    def limit(self, call):
        return call.settings.get("max_tokens", 16)

    def objection(self, call):
        return _bad_setting(call, CompletionParams)

    def write(self, call, cached):
        reply, settings = call.reply, call.settings
        choices = [{"text": reply.text or "", "finish_reason": "length" if reply.truncated else "stop"}]
        if settings.get("echo"):
            choices = [_echoed(prompt) for prompt in settings["prompt"]]
        elif settings.get("logprobs"):
            positions = positions_of(reply, settings["logprobs"])
            choices[0]["logprobs"] = {
                "tokens": [token for token, _, _ in positions],
                "token_logprobs": [logprob for _, logprob, _ in positions],
                "top_logprobs": [dict(top) for _, _, top in positions],
            }
        return {
            "id": f"cmpl-{secrets.token_hex(14)}",
            "object": "text_completion",
            "model": reply.model or call.model,
            "choices": [choice | {"index": index} for index, choice in enumerate(choices)][::-1],
            "usage": _usage(call, cached, "prompt_tokens", "completion_tokens"),
        }


def messages_in(items):
    """The messages among the items of the Responses API. A reply that only calls tools is an empty message."""
    messages = []
    for item in items:
        if "role" in item:
            messages.append(Message(item["role"], _text_of(item.get("content"))))
        elif item.get("type") == "function_call_output":
            messages.append(Message("tool", item["output"]))
        elif item.get("type") == "function_call" and not (messages and messages[-1].role == "assistant"):
            messages.append(Message("assistant", ""))
    return tuple(messages)


def _echoed(prompt):
    tokens = tokens_of(prompt)
    logprobs = {"tokens": ["<s>", *tokens], "token_logprobs": [None, *(-0.1 * len(each.strip()) for each in tokens)]}
    return {"text": prompt, "finish_reason": "length", "logprobs": logprobs}


def _parts(messages):
    return [part for message in messages if isinstance(message.get("content"), list) for part in message["content"]]


def _image(url):
    return base64.b64decode(url.partition(";base64,")[2])


def _text_of(content):
    if isinstance(content, list):
        return "".join(part.get("text", part.get("refusal", "")) for part in content)
    return content or ""


def _bad_setting(call, params):
    if unknown := sorted(call.settings.keys() - params.__annotations__.keys()):
        return faults.Error(400, f"Unknown parameter: '{unknown[0]}'.", "unknown_parameter", param=unknown[0])
    if not 0 <= (call.settings.get("top_logprobs") or 0) <= 20:
        return faults.Error(400, "'top_logprobs' must be from 0 to 20.", "invalid_value", param="top_logprobs")
    return None


def _logprobs(reply, top):
    def entry(token, logprob):
        return {"token": token, "logprob": logprob, "bytes": list(token.encode(errors="surrogatepass"))}

    return [
        entry(token, logprob) | {"top_logprobs": [entry(*pair) for pair in candidates]}
        for token, logprob, candidates in positions_of(reply, top)
    ]


def _usage(call, cached, incoming, outgoing):
    if call.reply.usage is None:
        return None
    return {
        incoming: call.input_tokens,
        f"{incoming}_details": {"cached_tokens": cached, "cache_write_tokens": 0},
        outgoing: call.output_tokens,
        f"{outgoing}_details": {"reasoning_tokens": call.reply.reasoning},
        "total_tokens": call.input_tokens + call.output_tokens,
    }


def _response(call, cached):
    reply, settings = call.reply, call.settings
    reason = "content_filter" if reply.filtered else "max_output_tokens" if reply.truncated else None
    status = "incomplete" if reason else "completed"

    def message(part, phase):
        item = {"id": f"msg_{secrets.token_hex(24)}", "type": "message", "role": "assistant", "status": status}
        return item | {"content": [part]} | ({"phase": phase} if reply.commentary else {})

    def text_part(text, logprobs):
        return {"type": "output_text", "text": text, "annotations": [], "logprobs": logprobs}

    output = [{"id": f"rs_{secrets.token_hex(24)}", "type": "reasoning", "summary": []}] if reply.reasoning else []
    ids = call_ids(reply)
    if reply.thinking:
        output[0]["summary"] = [{"type": "summary_text", "text": reply.thinking}]
        output[0]["encrypted_content"] = signature_of(ids[0] if ids else "")
    output += [message(text_part(text, []), "commentary") for text in reply.commentary]
    if reply.refusal is not None:
        output.append(message({"type": "refusal", "refusal": reply.refusal}, "final_answer"))
    elif reply.text or (reply.text is not None and not reply.calls):
        wanted = "message.output_text.logprobs" in (settings.get("include") or ())
        logprobs = _logprobs(reply, settings.get("top_logprobs")) if wanted else []
        output.append(message(text_part(reply.text, logprobs), "final_answer"))
    for call_id, (name, arguments) in zip(ids, reply.calls, strict=True):
        item = {"id": f"fc_{secrets.token_hex(8)}", "type": "function_call", "status": status, "call_id": call_id}
        output.append(item | {"name": name, "arguments": as_json_text(arguments)})
    return {
        "id": f"resp_{secrets.token_hex(24)}",
        "object": "response",
        "created_at": int(time.time()),
        "status": status,
        "error": None,
        "incomplete_details": reason and {"reason": reason},
        "model": reply.model or settings["model"],
        "output": output,
        "usage": _usage(call, cached, "input_tokens", "output_tokens"),
        "store": settings.get("store") is not False,
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
    } | {name: settings.get(name) for name in ECHOED}


def _chat_completion(call, cached):
    reply, settings = call.reply, call.settings
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": None if reply.refusal else reply.text, "refusal": reply.refusal},
        "finish_reason": "content_filter" if reply.filtered else "length" if reply.truncated else "stop",
        "logprobs": {"content": _logprobs(reply, settings.get("top_logprobs"))} if settings.get("logprobs") else None,
    }
    if reply.thinking:
        choice["message"]["reasoning_content"] = reply.thinking
    if reply.calls:
        choice["message"]["content"] = reply.text or None
        choice["message"]["tool_calls"] = [
            {"id": call_id, "type": "function", "function": {"name": name, "arguments": as_json_text(arguments)}}
            for call_id, (name, arguments) in zip(call_ids(reply), reply.calls, strict=True)
        ]
        if choice["finish_reason"] == "stop":
            choice["finish_reason"] = "tool_calls"
    return {
        "id": f"chatcmpl-{secrets.token_hex(14)}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": reply.model or settings["model"],
        "system_fingerprint": "fp_loopback",
        "choices": [choice],
        "usage": _usage(call, cached, "prompt_tokens", "completion_tokens"),
    }
