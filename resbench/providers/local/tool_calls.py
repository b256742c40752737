"""Reads the tool calls that an open model writes into its reply.

The forms are those of Hermes and Qwen (JSON or XML in <tool_call>), Mistral ([TOOL_CALLS]) and Llama (bare JSON).
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from resbench.answers.structured import json_at
from resbench.transcript import ToolCall, ToolSpec

MARKS = ("<tool_call>", "</tool_call>", "[TOOL_CALLS]", "[ARGS]")  # which some tokenizers count as special
_TAGGED = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z|(?=<tool_call>))", re.DOTALL)
_XML_FUNCTION = re.compile(r"\s*<function=([^>\s]+)>")
_XML_PARAMETER = re.compile(r"<parameter=([^>\s]+)>\n?(.*?)\n?(?:</parameter>|\Z)", re.DOTALL)
_NAME = re.compile(r"""["']name["']\s*:\s*["']([^"']*)""")
_BARE = re.compile(r'\s*\{\s*(?:"type":\s*"function",\s*)?"name"\s*:\s*"[^"]*"\s*,\s*"(?:parameters|arguments)"')


def read_tool_calls(reply: str, tools: Sequence[ToolSpec]) -> tuple[str, list[ToolCall]]:
    """The text of a reply, and its calls, which have no ids yet. An attempt with broken JSON is still a call."""
    if "<tool_call>" in reply:
        calls = [_tagged_call(body, tools) for body in _TAGGED.findall(reply)]
        return _TAGGED.sub("", reply).strip(), calls
    if "[TOOL_CALLS]" in reply:
        text, *bodies = reply.split("[TOOL_CALLS]")
        return text.strip(), [call for body in bodies for call in _mistral_calls(body.strip())]
    if _BARE.match(reply):
        return "", [_json_call(reply)]
    return reply, []


def _tagged_call(body: str, tools: Sequence[ToolSpec]) -> ToolCall:
    function = _XML_FUNCTION.match(body)
    if not function:
        return _json_call(body)
    parameters = {tool.name: tool.parameters for tool in tools}.get(function[1], {})
    schemas = parameters.get("properties", {})
    arguments = {}
    for name, text in _XML_PARAMETER.findall(body):
        value = None if schemas.get(name, {}).get("type") == "string" else json_at(text, 0)
        arguments[name] = value[0] if value and value[1] == len(text) else text
    return ToolCall("", function[1], json.dumps(arguments, ensure_ascii=False))


def _mistral_calls(body: str) -> Iterator[ToolCall]:
    name, has_arguments, arguments = body.partition("[ARGS]")
    found = json_at(arguments if has_arguments else body, 0)
    if has_arguments:
        yield ToolCall("", name, arguments[: found[1]] if found else arguments)
    elif found and isinstance(found[0], list):
        yield from (_json_call(json.dumps(item)) for item in found[0])
    else:
        yield _json_call(body)


def _json_call(body: str) -> ToolCall:
    found = json_at(body.strip(), 0)
    value: Any = found[0] if found else None
    if not isinstance(value, dict):
        name = _NAME.search(body)
        return ToolCall("", name[1] if name else "", body.strip())
    arguments = value.get("arguments", value.get("parameters", {}))
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return ToolCall("", str(value.get("name", "")), arguments)
