"""Google's generateContent API."""

import base64
import secrets

from tests.support import faults
from tests.support.apis import call_ids, needs_signature, positions_of, signature_of
from tests.support.calls import Message

KNOWN = {"contents", "systemInstruction", "generationConfig", "tools", "toolConfig", "safetySettings"}
KNOWN_IN_CONFIG = {
    *("maxOutputTokens", "temperature", "topP", "topK", "seed", "stopSequences", "thinkingConfig"),
    *("responseMimeType", "responseJsonSchema", "responseLogprobs", "logprobs"),
}


class Gemini:
    def read(self, call):
        body = call.body
        messages = [Message("system", part["text"]) for part in body.get("systemInstruction", {}).get("parts", ())]
        images = []
        for content in body.get("contents", ()):
            parts = content["parts"]
            responses = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
            results = [Message("tool", *response.values()) for response in responses]
            text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
            messages += results or [Message("assistant" if content["role"] == "model" else "user", text)]
            images += [base64.b64decode(part["inlineData"]["data"]) for part in parts if "inlineData" in part]
        call.sent, call.images = tuple(messages), tuple(images)
        call.tools = tuple(each["name"] for tool in body.get("tools", ()) for each in tool["functionDeclarations"])
        call.schema = _config(call).get("responseJsonSchema")

    def limit(self, call):
        return _config(call).get("maxOutputTokens")

    def objection(self, call):
        complaint = next(_complaints(call), None)
        return complaint and faults.Error(400, complaint, type="INVALID_ARGUMENT")

    def write(self, call, cached):
        reply = call.reply
        parts = [{"text": reply.thinking, "thought": True}] if reply.thinking else []
        if text := reply.refusal or reply.text:
            parts.append({"text": text})
        for call_id, (name, arguments) in zip(call_ids(reply), reply.calls, strict=True):
            signature = {"thoughtSignature": signature_of(call_id)} if needs_signature(call_id) else {}
            parts.append({"functionCall": {"id": call_id, "name": name, "args": arguments}} | signature)
        ending = "SAFETY" if reply.refusal or reply.filtered else "MAX_TOKENS" if reply.truncated else "STOP"
        candidate = {"content": {"role": "model"} | ({"parts": parts} if parts else {}), "finishReason": ending}
        if _config(call).get("responseLogprobs"):
            positions = positions_of(reply, _config(call).get("logprobs"))
            candidate["logprobsResult"] = {
                "chosenCandidates": [_entry(token, logprob) for token, logprob, _ in positions],
                "topCandidates": [{"candidates": [_entry(*pair) for pair in top]} for _, _, top in positions],
            }
        usage = {
            "promptTokenCount": call.input_tokens,
            "cachedContentTokenCount": cached,
            "candidatesTokenCount": call.output_tokens - reply.reasoning,
            "thoughtsTokenCount": reply.reasoning,
            "totalTokenCount": call.input_tokens + call.output_tokens,
        }
        return {
            "candidates": [candidate],
            "usageMetadata": _without_zeros(usage) if reply.usage else {},
            "modelVersion": reply.model or call.model,
            "responseId": secrets.token_hex(12),
        }


def _config(call):
    return call.settings.get("generationConfig", {})


def _entry(token, logprob):
    return _without_zeros({"token": token, "logProbability": logprob})


def _without_zeros(fields):
    return {name: value for name, value in fields.items() if value}


def _complaints(call):
    for name in sorted((call.settings.keys() - KNOWN) | (_config(call).keys() - KNOWN_IN_CONFIG)):
        yield f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.'
    contents = call.body["contents"]
    for number, content in enumerate(contents):
        if not content["parts"] or any(part.get("text") == "" for part in content["parts"]):
            yield f"contents[{number}].parts: contents.parts must not be empty."
        following = [part for each in contents[number + 1 : number + 2] for part in each["parts"]]
        calls = [part for part in content["parts"] if "functionCall" in part]
        if len(calls) != sum("functionResponse" in part for part in following):
            yield "The number of function response parts must equal the number of function call parts."
        for part in calls:
            call_id = part["functionCall"]["id"]
            if needs_signature(call_id) and part.get("thoughtSignature") != signature_of(call_id):
                yield "Function call is missing a thought_signature in functionCall parts."
