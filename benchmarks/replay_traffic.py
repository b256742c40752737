"""Replays other projects' recordings of real API traffic through the adapters, and lists what does not agree.

    python benchmarks/replay_traffic.py CLONE...

Each CLONE is a git clone of pydantic/pydantic-ai, crmne/ruby_llm, Mirascope/mirascope or braintrustdata/lingua.
Nothing is sent anywhere. Four things are checked:

- each reply is read with the text, tool calls and token total that its body holds;
- each error gets a kind, and the kinds are listed with their messages for a person to read;
- where a reply called a tool and the service then accepted the next request, the reply as resbench would send it back
  has the calls, ids and signatures that the accepted request had;
- a request that uses every feature, through a tool loop with thinking, has no key that no accepted request has.
"""

import base64
import gzip
import json
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from urllib.parse import urlsplit

import yaml

from resbench.adapters import Failure, ModelRequest, RawResponse, adapter_for
from resbench.transcript import Image, Message, Reasoning, Text, ToolCall, ToolResult, ToolSpec

APIS = {
    r"/v1/messages$|anthropic.*:rawPredict$": "messages",
    r":generateContent$": "gemini",
    r"/responses$": "responses",
    r"/chat/completions$": "chat",
}
SNAPSHOT_ADDRESSES = {
    "anthropic": "https://api.anthropic.com/v1/messages",
    "google": "https://generativelanguage.googleapis.com/m:generateContent",
    "responses": "https://api.openai.com/v1/responses",
    "chat-completions": "https://api.openai.com/v1/chat/completions",
}
FREE_FORM = ("chema", ".parameters", ".args", ".response", "[toolUse].input")
# What a service needs to have back, wherever in a message it stands.
HANDED_BACK = ("signature", "thoughtSignature", "encrypted_content", "data", "call_id", "reasoning_content", "name")


@dataclass
class Exchange:
    """One recorded request and its answer."""

    file: str
    url: str
    request: Any
    status: int
    body: Any

    @property
    def api(self):
        """The wire format, or None for a request that asks no model for a reply."""
        return next((api for pattern, api in APIS.items() if re.search(pattern, self.url)), None)


class CassetteLoader(yaml.CSafeLoader):
    """Reads Ruby's tag for binary data, and builds no other tagged object."""


CassetteLoader.add_multi_constructor("", lambda _, tag, node: base64.b64decode(node.value) if "binary" in tag else None)


def files_of(clone, pattern):
    """The name and bytes of each file in a clone's HEAD that matches."""
    listed = subprocess.check_output(["git", "-C", clone, "ls-tree", "-r", "HEAD"], text=True)
    with subprocess.Popen(["git", "-C", clone, "cat-file", "--batch"], stdin=-1, stdout=-1) as git:
        for line in listed.splitlines():
            about, name = line.split("\t")
            if re.search(pattern, name):
                git.stdin.write(about.split()[2].encode() + b"\n")
                git.stdin.flush()
                header = git.stdout.readline().split()
                if header[1] == b"blob":
                    yield name, git.stdout.read(int(header[2]) + 1)


def json_body(side):
    """The JSON body of a cassette's request or response, or None for a stream or a file."""
    if "parsed_body" in side:
        return json.loads(json.dumps(side["parsed_body"], default=str))
    body = side.get("body", side.get("content"))
    if isinstance(body, dict):
        body = base64.b64decode(body["base64_string"]) if "base64_string" in body else body.get("string")
    with suppress(OSError, TypeError):
        body = gzip.decompress(body)
    with suppress(ValueError, TypeError):
        return json.loads(body)
    return None


def exchanges_of(clone):
    """Every recorded POST whose answer is JSON."""
    for name, content in files_of(clone, r"cassettes.*\.ya?ml$"):
        cassette = yaml.load(content, CassetteLoader)
        for each in cassette.get("interactions") or cassette.get("http_interactions") or ():
            if "request" in each and each["request"]["method"].upper() == "POST":
                request, response = each["request"], each["response"]
                status = response.get("status", {}).get("code") or response.get("status_code")
                if (body := json_body(response)) is not None:
                    yield Exchange(name, request["uri"].split("?")[0], json_body(request), status, body)
    snapshots = dict(files_of(clone, r"payloads/snapshots/.*/(followup-)?(request|response)\.json"))
    for name in sorted(snapshots, reverse=True):  # a response before its follow-up
        folder, _, last = name.rpartition("/")
        if last.endswith("response.json") and (url := SNAPSHOT_ADDRESSES.get(folder.rpartition("/")[2])):
            request = json.loads(snapshots.get(name.replace("response.json", "request.json"), "null"))
            yield Exchange(folder, url, request, 200, json.loads(snapshots[name]))


def stated(api, body):
    """A body's text, its calls' names and its total of tokens, read without the adapter."""
    usage = body.get("usage") or {}
    if api == "messages":
        text = [block["text"] for block in body["content"] if block["type"] == "text"]
        calls = [block["name"] for block in body["content"] if block["type"] == "tool_use"]
        steps = usage.get("iterations") or [usage]
        return text, calls, sum(step[name] or 0 for step in steps for name in step if name.endswith("_tokens"))
    if api == "gemini":
        parts = body.get("candidates", [{}])[0].get("content", {}).get("parts", [])
        text = [part["text"] for part in parts if "text" in part and not part.get("thought")]
        calls = [part["functionCall"]["name"] for part in parts if "functionCall" in part]
        return text, calls, body["usageMetadata"].get("totalTokenCount")
    if api == "responses":
        said = [item for item in body["output"] if item["type"] == "message" and item.get("phase") != "commentary"]
        text = [piece.get("text") or piece.get("refusal") or "" for item in said for piece in item["content"]]
        calls = [item["name"] for item in body["output"] if item["type"] in ("function_call", "custom_tool_call")]
        return text, calls, usage.get("total_tokens")
    message = body["choices"][0]["message"]
    content = message.get("content") or message.get("refusal") or ""
    text = [content] if isinstance(content, str) else [piece["text"] for piece in content if piece["type"] == "text"]
    return text, [call["function"]["name"] for call in message.get("tool_calls") or ()], usage.get("total_tokens")


def reply_faults(exchange, response):
    """How a reading differs from what the body states."""
    text, calls, total = stated(exchange.api, exchange.body)
    if "".join(text).replace("\n", "") != response.text.replace("\n", ""):
        yield "the text differs"
    if calls != [part.name for part in response.parts if isinstance(part, ToolCall)]:
        yield "the calls differ"
    counted = response.usage.input + response.usage.output if response.usage else 0
    if counted != (total or 0):
        yield "the total of tokens differs"


def handed_back(value, key=None):
    """Each id, name and signature in a piece of a body."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if name not in ("args", "input", "caller"):
                yield from handed_back(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from handed_back(inner, key)
    elif key in HANDED_BACK and isinstance(value, str) and value:
        yield key, value.replace("-", "+").replace("_", "/")  # Google's SDK rewrites base64


def loop_faults(first, response, second):
    """How the reply, as resbench sends it back, differs from the request that the service accepted next."""
    adapter = adapter_for(first.api)
    key = adapter.conversation_keys[0]
    ours = set(handed_back(adapter.encode(ModelRequest("m", [Message("assistant", response.parts)]))[key]))
    theirs = set(handed_back(second.request.get(key))) & set(handed_back(first.body))
    earlier = set(handed_back((first.request or {}).get(key)))
    for name in sorted({name for name, _ in theirs - earlier - ours}):
        yield f"a tool loop lacks '{name}'"


def shape_of(value, path=""):
    """The path and type of each value in a body, apart from what a user's own schemas and arguments hold."""
    path = re.sub(r"_(.)", lambda match: match[1].upper(), path)  # Google takes both spellings
    yield path, type(value).__name__
    if isinstance(value, list):
        for inner in value:
            kind = inner.get("type", "") if isinstance(inner, dict) else ""
            yield from shape_of(inner, f"{path}[{'' if kind == 'message' else kind}]")
    elif isinstance(value, dict) and not path.endswith(FREE_FORM):
        for name, inner in value.items():
            yield from shape_of(inner, f"{path}.{name}")


def unseen_shapes(api, exchanges):
    """The parts of requests with every feature that are in no request which a service accepted."""
    adapter = adapter_for(api)
    accepted = [each for each in exchanges if each.api == api and each.status == 200]
    seen = {shape for each in accepted for shape in shape_of(each.request)}
    schema = {"type": "object"}
    unseen = set()
    for exchange in accepted:
        reply = adapter.decode(ModelRequest("m", []), RawResponse(200, exchange.body))
        parts = getattr(reply, "parts", ())
        calls = [part for part in parts if isinstance(part, ToolCall)]
        if not calls or not any(isinstance(part, Reasoning) or part.opaque for part in parts):
            continue
        if re.search("server_tool_use|tool_search_call", json.dumps(exchange.body)):
            continue  # the work of a provider's own tools goes back as it came
        messages = [
            Message.of("system", "S"),
            Message.of("user", "U"),
            Message.of("assistant", "A"),
            Message("user", (Image("", "image/png", b"i"), Text("U"))),
            Message("assistant", parts),
            Message("tool", tuple(ToolResult(call.id, call.name, "R") for call in calls)),
        ]
        tools = [ToolSpec("f", "F", schema)]
        request = ModelRequest("m", messages, tools=tools, response_schema=schema, wants_logprobs=True)
        unseen |= set(shape_of(adapter.encode(request))) - seen
    return sorted(unseen)


def main(clones):
    """Prints the counts, the kinds of the errors, and each discrepancy."""
    exchanges = [each for clone in clones for each in exchanges_of(clone) if each.api]
    bodies, loops, errors, faults = Counter(), Counter(), Counter(), {}
    for exchange, following in pairwise([*exchanges, None]):
        host = urlsplit(exchange.url).hostname or "a local server"
        bodies[exchange.api, host] += 1
        settings = exchange.request if isinstance(exchange.request, dict) else {}
        settings = {key: settings[key] for key in settings.keys() - {"model", "input", "messages", "contents"}}
        raw = RawResponse(exchange.status, exchange.body)
        result = adapter_for(exchange.api).decode(ModelRequest("m", [], settings), raw)
        if isinstance(result, Failure):
            errors[exchange.status, result.kind, result.setting or result.cause, result.message[:70]] += 1
            continue
        if exchange.status != 200:
            errors[exchange.status, result.status, "", "a reply that came as an error"] += 1
            continue
        found = list(reply_faults(exchange, result))
        calls_tools = any(isinstance(part, ToolCall) for part in result.parts)
        is_followed = following and (following.file, following.url, following.status) == (
            exchange.file,
            exchange.url,
            200,
        )
        if calls_tools and is_followed and following.request and not following.request.get("previous_response_id"):
            loops[exchange.api, any(getattr(part, "opaque", None) for part in result.parts)] += 1
            found += loop_faults(exchange, result, following)
        for fault in found:
            faults.setdefault((exchange.api, host, fault), []).append(exchange.file)
    for api in sorted(APIS.values()):
        for path, kind in unseen_shapes(api, exchanges):
            faults[api, "any host", f"no accepted request has a {kind} at {path}"] = ["a built request"]
    print(f"{bodies.total():,} bodies")
    for (api, host), count in bodies.most_common():
        print(f"  {count:5} {api} at {host}")
    print(f"{loops.total():,} steps of tool loops")
    for (api, is_signed), count in sorted(loops.items()):
        print(f"  {count:5} {api}{' with reasoning or ids to hand back' if is_signed else ''}")
    print(f"{errors.total():,} errors and unknown endings")
    for error, count in sorted(errors.items()):
        print(f"  {count:5}", *error)
    print(f"{sum(map(len, faults.values())):,} discrepancies")
    for (api, host, fault), files in sorted(faults.items()):
        print(f"  {len(files):5} {api} at {host}: {fault}, as in {files[0]}")


if __name__ == "__main__":
    main(sys.argv[1:])
