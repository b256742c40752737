"""Checks that a model can use a feature. Each makes one or two calls, and raises `Pause` if the server refuses."""

from __future__ import annotations

import io
import json
from collections.abc import Awaitable, Callable

from resbench.adapters.exchange import Feature
from resbench.engine.client import ModelClient
from resbench.engine.doctor.findings import Finding
from resbench.text import sha256, shorten
from resbench.transcript import Image, Message, Text, ToolCall, ToolResult, ToolSpec

_SAY_YES = [Message.of("user", "Reply with the word Yes.")]
_CLOCK = ToolSpec("get_time", "Gives the time.", {"type": "object", "properties": {}})
_COLOUR_SCHEMA = {
    "type": "object",
    "properties": {"colour": {"type": "string"}},
    "required": ["colour"],
    "additionalProperties": False,
}
_ROOM = {"output_limit": 1000}  # so that a short limit, which has its own check, does not fail this one


async def check_logprobs(client: ModelClient) -> Finding:
    """Whether a reply comes with log-probabilities."""
    response = await client.ask(_SAY_YES, wants_logprobs=True, options=("Yes", "No"))
    if response.logprobs:
        return Finding("log-probabilities", "works", "they are returned")
    if not response.text:
        return Finding("log-probabilities", "untested", "the reply had no text")
    fix = "use a model, `api` and settings that return them, or remove `logprobs`"
    return Finding("log-probabilities", "ignored", "the reply came without them", fix)


async def check_tools(client: ModelClient) -> Finding:
    """Whether the model calls a tool when it is told to, and its result can be sent back."""
    messages = [Message.of("user", "Call the tool get_time, and tell me the time.")]
    response = await client.ask(messages, _ROOM, tools=[_CLOCK])
    calls = [part for part in response.parts if isinstance(part, ToolCall)]
    if not calls:
        fix = "use a model and a chat template that can call tools; otherwise it will seem never to choose one"
        return Finding("tools", "ignored", f"told to call one, it wrote {shorten(response.text)!r}", fix)
    results = tuple(ToolResult(call.id, call.name, "12:34") for call in calls)
    await client.ask([*messages, Message("assistant", response.parts), Message("tool", results)], _ROOM, tools=[_CLOCK])
    return Finding("tools", "works", "it called one, and took the result")


async def check_image(client: ModelClient) -> Finding:
    """Whether the model sees an image."""
    question = Text("What colour is the picture? Reply with one word.")
    shown = await client.ask([Message("user", (_red_square(), question))], _ROOM)
    if "red" in shown.text.lower():
        return Finding("images", "works", "it named the colour of one")
    plain = await client.ask([Message("user", (question,))])
    if shown.usage and plain.usage and shown.usage.input > plain.usage.input:
        return Finding("images", "works", f"the server counts one, though it called red {shorten(shown.text)!r}")
    fix = "use a model and a server that can read images"
    detail = f"it called red {shorten(shown.text)!r}, and no tokens were counted for it"
    return Finding("images", "ignored", detail, fix)


async def check_prefill(client: ModelClient) -> Finding:
    """Whether the model continues a reply that was begun for it."""
    messages = [Message.of("user", "Count from one to six in words, and write nothing else.")]
    response = await client.ask(messages, prefill="One, two, three,")
    if "one, two" in response.text.lower():
        fix = "use a model and a server that can continue a reply, or remove `prefill`"
        return Finding("prefill", "ignored", "it began the reply again", fix)
    if not response.text:
        return Finding("prefill", "untested", "the reply had no text")
    return Finding("prefill", "works", f"it went on with {shorten(response.text, 30)!r}")


async def check_response_schema(client: ModelClient) -> Finding:
    """Whether a reply keeps to a schema that the prompt does not mention."""
    response = await client.ask([Message.of("user", "Name a colour.")], _ROOM, response_schema=_COLOUR_SCHEMA)
    try:
        is_kept = "colour" in json.loads(response.text)
    except (ValueError, TypeError):
        is_kept = False
    if is_kept:
        return Finding("response schema", "works", "the reply kept to it")
    fix = "use a model and a server that enforce one, or remove `enforce` and ask for JSON in the prompt"
    return Finding("response schema", "ignored", f"the reply was {shorten(response.text)!r}", fix)


FEATURE_CHECKS: dict[Feature, tuple[str, Callable[[ModelClient], Awaitable[Finding]]]] = {
    "logprobs": ("log-probabilities", check_logprobs),
    "tools": ("tools", check_tools),
    "image": ("images", check_image),
    "prefill": ("prefill", check_prefill),
    "response_schema": ("response schema", check_response_schema),
}


def _red_square() -> Image:
    import PIL.Image

    file = io.BytesIO()
    PIL.Image.new("RGB", (64, 64), "red").save(file, "PNG")
    png = file.getvalue()
    return Image(sha256(png), "image/png", png)
