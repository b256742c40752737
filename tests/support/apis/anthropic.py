"""Anthropic's Messages API, also as Bedrock and Vertex offer it."""

import base64
import secrets

from tests.support import faults
from tests.support.apis import call_ids, needs_signature, signature_of
from tests.support.calls import Message

KNOWN = {
    *("model", "messages", "system", "max_tokens", "temperature", "top_p", "top_k", "stop_sequences", "thinking"),
    *("output_config", "tools", "tool_choice", "cache_control", "metadata", "service_tier", "anthropic_version"),
}


class Messages:
    def read(self, call):
        body = call.body
        messages = [Message("system", body["system"])] if "system" in body else []
        images = []
        for message in body.get("messages", ()):
            blocks = _blocks(message)
            results = [Message("tool", block["content"]) for block in blocks if block["type"] == "tool_result"]
            messages += results or [Message(message["role"], "".join(block.get("text", "") for block in blocks))]
            images += [base64.b64decode(block["source"]["data"]) for block in blocks if block["type"] == "image"]
        call.sent, call.images = tuple(messages), tuple(images)
        call.tools = tuple(tool["name"] for tool in body.get("tools", ()))
        call.schema = body.get("output_config", {}).get("format", {}).get("schema")

    def limit(self, call):
        return call.settings.get("max_tokens")

    def objection(self, call):
        complaint = next(_complaints(call), None)
        return complaint and faults.Error(400, complaint)

    def write(self, call, cached):
        reply = call.reply
        ids = call_ids(reply)
        content = []
        if reply.thinking:
            signature = signature_of(ids[0] if ids else "")
            content.append({"type": "thinking", "thinking": reply.thinking, "signature": signature})
        if text := reply.refusal or reply.text:
            content.append({"type": "text", "text": text})
        for call_id, (name, arguments) in zip(ids, reply.calls, strict=True):
            content.append({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
        ending = "max_tokens" if reply.truncated else "tool_use" if reply.calls else "end_turn"
        cached = cached if "cache_control" in call.settings else 0
        usage = {
            "input_tokens": call.input_tokens - cached,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": 0,
            "output_tokens": call.output_tokens,
        }
        return {
            "id": f"msg_{secrets.token_hex(12)}",
            "type": "message",
            "role": "assistant",
            "model": reply.model or call.model,
            "content": content,
            "stop_reason": "refusal" if reply.refusal or reply.filtered else ending,
            "usage": reply.usage and usage,
        }


def _blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _complaints(call):
    settings, messages = call.settings, call.body["messages"]
    if call.batch is None and "anthropic-version" not in call.headers and "anthropic_version" not in settings:
        yield "anthropic-version: header is required"
    if "max_tokens" not in settings:
        yield "max_tokens: Field required"
    for name in sorted(settings.keys() - KNOWN):
        yield f"{name}: Extra inputs are not permitted"
    last_prompt = max(n for n, each in enumerate(messages) if each["role"] == "user" and "tool_use_id" not in str(each))
    for number, message in enumerate(messages):
        blocks = _blocks(message)
        if any(block["type"] == "thinking" for block in blocks) and not call.tools:
            yield f"messages.{number}.content.0: Invalid `signature`. The block is bound to a different conversation."
        if message["role"] not in ("user", "assistant"):
            yield f"messages.{number}.role: Input should be 'user' or 'assistant'"
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            yield f"messages.{number}: all messages must have non-empty content"
        following = [block for each in messages[number + 1 : number + 2] for block in _blocks(each)]
        for call_id in [block["id"] for block in blocks if block["type"] == "tool_use"]:
            if call_id not in [block.get("tool_use_id") for block in following]:
                yield f"messages.{number}: `tool_use` ids were found without `tool_result` blocks immediately after"
            if (
                needs_signature(call_id)
                and number > last_prompt
                and blocks[0].get("signature") != signature_of(call_id)
            ):
                yield f"messages.{number}.content.0.type: Expected `thinking` or `redacted_thinking`"
    if messages[-1]["role"] == "assistant" and call.sent[-1].text != call.sent[-1].text.rstrip():
        yield "messages: final assistant content cannot end with trailing whitespace"
