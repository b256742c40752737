"""Renders a conversation with a model's chat template, and checks that the template loses nothing of it."""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from jinja2 import TemplateError
from msgspec import structs

from resbench.adapters import ModelRequest
from resbench.adapters.bodies import arguments_object
from resbench.providers.local.jobs import LocalModelError
from resbench.providers.local.tool_calls import read_tool_calls
from resbench.text import Json
from resbench.transcript import Image, Message, Text, ToolCall, ToolResult, ToolSpec

FIXED_DATE = datetime(2025, 1, 1)  # today's would make the same protocol a different prompt every day
_MARK = uuid.uuid4().hex  # a text that no template holds


class ChatTemplate:
    """A model's chat template, with the arguments that a protocol gives it."""

    def __init__(self, name: str, tokenizer: Any, arguments: Json, takes_parts: bool) -> None:
        """`takes_parts` says that it expects each message as a list of texts and images."""
        self._name = name
        self._tokenizer = tokenizer
        self._arguments = arguments
        self._takes_parts = takes_parts
        self._passed: set[Callable[[], None]] = set()
        source = str(arguments.get("chat_template") or tokenizer.chat_template or "")
        if not source:
            fix = "for a base model write `api: completion`, or use one whose name ends in -Instruct or -Chat"
            raise LocalModelError(f"{name} has no chat template", fix)
        for argument in arguments:
            if argument != "chat_template" and not re.search(rf"\b{re.escape(argument)}\b", source):
                message = f"the chat template of {name} does not use '{argument}'"
                raise LocalModelError(message, "correct it, or remove it from `chat_template_kwargs`")
        self.gap = self._gap_before_a_reply()

    def render(self, request: ModelRequest, protect: Callable[[str], str]) -> str:
        """The text up to where the reply begins. `protect` is applied to everything that the messages say."""
        if any(message.role == "system" for message in request.messages):
            self._check_once(self._check_system_message)
        if request.tools:
            self._check_once(self._check_tools)
        return self._render(request.messages, request.tools, protect)

    def _render(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec] = (),
        protect: Callable[[str], str] = str,
        opens_reply: bool = True,
    ) -> str:
        entries = [entry for message in messages for entry in self._entries(message, protect)]
        functions = [_function(tool, protect) for tool in tools]
        try:
            source = self._tokenizer.get_chat_template(self._arguments.get("chat_template"), functions or None)
            arguments = {**self._arguments, "chat_template": _with_fixed_date(source)}
            rendered: str = self._tokenizer.apply_chat_template(
                entries, tools=functions or None, tokenize=False, add_generation_prompt=opens_reply, **arguments
            )
        except (TemplateError, TypeError) as error:
            message = f"the chat template of {self._name} rejects this conversation ({error})"
            raise LocalModelError(message, "use another model") from error
        return rendered

    def _entries(self, message: Message, protect: Callable[[str], str]) -> list[Json]:
        results = [part for part in message.parts if isinstance(part, ToolResult)]
        if results:
            return [
                {"role": "tool", "tool_call_id": each.call_id, "name": each.name, "content": protect(each.text)}
                for each in results
            ]
        entry: Json = {"role": message.role, "content": protect(message.text)}
        if self._takes_parts:
            shown = [part for part in message.parts if isinstance(part, Text | Image)] or [Text("")]
            entry["content"] = [_content(part, protect) for part in shown]
        if calls := [part for part in message.parts if isinstance(part, ToolCall)]:
            entry["tool_calls"] = [_call(call, protect) for call in calls]
        return [entry]

    def _gap_before_a_reply(self) -> str:
        """A space, if the template puts one between its last word and a reply, as in "Assistant: Yes"."""
        question = Message.of("user", "text")
        answered = self._render([question, Message.of("assistant", _MARK)], opens_reply=False)
        return " " if answered.startswith(f"{self._render([question])} {_MARK}") else ""

    def _check_once(self, check: Callable[[], None]) -> None:
        if check not in self._passed:
            check()
            self._passed.add(check)

    def _check_system_message(self) -> None:
        try:
            is_kept = _MARK in self._render([Message.of("system", _MARK), Message.of("user", "text")])
        except LocalModelError:
            is_kept = False
        if not is_kept:
            fix = "use another model, or move the text of presentation.system into the first turn's prompt"
            raise LocalModelError(f"the chat template of {self._name} rejects or drops the system message", fix)

    def _check_tools(self) -> None:
        """A call in a form that we cannot read would pass for a model that never calls a tool."""
        parameters = {"type": "object", "properties": {"path": {"type": "string", "description": "A path."}}}
        tools = [ToolSpec("probe", "Reads a file.", parameters), ToolSpec(f"unused_{_MARK}", "Waits.", parameters)]
        call = ToolCall("call00001", "probe", '{"path": "notes"}')
        question = Message.of("user", "text")
        called = [question, Message("assistant", (call,))]
        result = Message("tool", (ToolResult(call.id, call.name, f"result {_MARK}"),))
        fix = "use a model that was trained to call tools, or give a `chat_template` under `chat_template_kwargs`"
        try:
            whole = self._render([*called, result], tools)
        except LocalModelError:
            whole = ""
        if tools[1].name not in whole or f"result {_MARK}" not in whole:
            raise LocalModelError(f"the chat template of {self._name} does not show tools and their results", fix)
        before = self._render([question], tools, opens_reply=False)
        reply = self._render(called, tools, opens_reply=False).removeprefix(before)
        _, calls = read_tool_calls(_without_frame(reply), tools)
        if [structs.replace(each, id=call.id) for each in calls[-1:]] != [call]:
            fix = "serve the model with llama.cpp or vLLM, which know more forms"
            raise LocalModelError(f"{self._name} writes tool calls in a form that provider local cannot read", fix)


def _with_fixed_date(source: str) -> str:
    """A template reads the date through `strftime_now`, which a macro of that name hides."""
    if "strftime_now" not in source:
        return source
    codes = {f"%{letter}": FIXED_DATE.strftime(f"%{letter}") for letter in "aAbBdHIjmMpSyY"}
    codes |= {"%-d": "1", "%-m": "1", "%e": " 1", "%F": FIXED_DATE.date().isoformat()}
    filters = "".join(f" | replace('{code}', '{text}')" for code, text in codes.items())
    return f"{{% macro strftime_now(format) %}}{{{{ format{filters} }}}}{{% endmacro %}}{source}"


def _without_frame(reply: str) -> str:
    """A rendered call without the header and the end token, which a model's own reply does not hold."""
    bare_json = re.search(r'(?<=>)\s*(\{"name".*\})\s*<\|eo[tm]_id\|>', reply, re.DOTALL)
    return bare_json[1] if bare_json else reply


def _content(part: Text | Image, protect: Callable[[str], str]) -> Json:
    if isinstance(part, Image):
        return {"type": "image"}
    return {"type": "text", "text": protect(part.text)}


def _function(tool: ToolSpec, protect: Callable[[str], str]) -> Json:
    function = {"name": tool.name, "description": protect(tool.description), "parameters": tool.parameters}
    return {"type": "function", "function": function}


def _call(call: ToolCall, protect: Callable[[str], str]) -> Json:
    arguments = arguments_object(protect(call.arguments))  # a template can show only a mapping
    return {"type": "function", "id": call.id, "function": {"name": protect(call.name), "arguments": arguments}}
