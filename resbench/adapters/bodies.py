"""Pieces of a body that several APIs write alike."""

from __future__ import annotations

import base64
import json
import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from resbench.adapters.exchange import Usage
from resbench.logprobs import Logprobs, Token
from resbench.text import Json, compact_json, sha256
from resbench.transcript import Image, Message, Opaque

IMAGE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")

_TICKS_PER_USD = 10**10
_UNLISTED = -9999  # OpenAI's mark for "not among the likeliest"
_SHORT = 200  # characters, as of an id

_parse_short = lru_cache(maxsize=4096)(json.loads)  # a conversation hands the same ids back with every call


def text_or_none(value: Any) -> str | None:
    """A field that is optional, and is of no use unless it is text."""
    return value if isinstance(value, str) else None


def required_text(value: Any) -> str:
    """A field that must be text."""
    if not isinstance(value, str):
        raise TypeError(value)
    return value


def arguments_text(arguments: Any) -> str:
    """A tool call's arguments as JSON text, whether the service gives text or an object."""
    if isinstance(arguments, str):
        return arguments
    return compact_json({} if arguments is None else arguments)


def arguments_object(arguments: str) -> Json:
    """A tool call's arguments for an API that takes only an object. Malformed ones become an empty one."""
    try:
        parsed = json.loads(arguments)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def split_system(messages: Sequence[Message]) -> tuple[list[str], Sequence[Message]]:
    """The texts of the system messages that open a conversation, and the messages after them."""
    texts = []
    for message in messages:
        if message.role != "system":
            break
        texts.append(message.text)
    return [text for text in texts if text.strip()], messages[len(texts) :]


def seal(api: str, value: Any) -> Opaque:
    """Keeps a piece of a reply, to be handed back unchanged."""
    return Opaque(api, compact_json(value))


def unseal(api: str, opaque: Opaque | None) -> Json:
    """What `seal` kept, or nothing if another API sealed it."""
    if opaque is None or opaque.api != api:
        return {}
    parse = _parse_short if len(opaque.json) < _SHORT else json.loads
    return dict(parse(opaque.json))


def base64_of(image: Image) -> str:
    """An image's bytes as base64 text."""
    return base64.b64encode(image.data).decode()


def data_url(image: Image) -> str:
    """An image as a `data:` address."""
    return f"data:{image.media_type};base64,{base64_of(image)}"


def read_image(media_type: str, encoded: str) -> Image:
    """The image whose bytes are this base64 text."""
    data = base64.b64decode(encoded)
    return Image(sha256(data), media_type, data)


def read_data_url(url: str) -> Image:
    """The image at a `data:` address."""
    media_type, encoded = url.removeprefix("data:").split(";base64,")
    return read_image(media_type, encoded)


def without(body: Json, keys: Iterable[str]) -> Json:
    """A copy that lacks these keys."""
    left_out = frozenset(keys)
    return {key: value for key, value in body.items() if key not in left_out}


def token_of(token: str, listed: Iterable[tuple[str, float | None]]) -> Token:
    """One position of a reply. Tokens that are listed without a real value are left out."""
    top = {}
    for alternative, logprob in listed:
        if logprob is not None and _UNLISTED < logprob < math.inf:
            top[str(alternative)] = logprob
    return Token(str(token), tuple(top.items()))


def openai_logprobs(positions: Iterable[Json] | None) -> Logprobs | None:
    """The positions in a `logprobs` list of the Responses or the Chat Completions API."""
    tokens = []
    for position in positions or ():
        candidates = [position, *(position.get("top_logprobs") or ())]
        tokens.append(token_of(position["token"], [(each["token"], each["logprob"]) for each in candidates]))
    return Logprobs(tuple(tokens)) if tokens else None


def checked_usage(usage: Usage) -> Usage | None:
    """None for counts that cannot be a bill: negative ones, or the zeros of a server that does not count."""
    if min(usage.input, usage.output, usage.cached, usage.cache_write, usage.reasoning, usage.searches) < 0:
        return None
    if usage.input == usage.output == 0 and not usage.cost:
        return None
    return usage


def openai_usage(usage: Json | None, input_name: str, output_name: str) -> Usage | None:
    """The `usage` of OpenAI's APIs, which differ in the names of the two counts."""
    if not usage or usage.get(input_name) is None or usage.get(output_name) is None:
        return None
    input_tokens = int(usage[input_name])
    output_tokens = int(usage[output_name])
    input_details = usage.get(f"{input_name}_details") or {}
    output_details = usage.get(f"{output_name}_details") or {}
    # Gemini and xAI bill thinking as output, but count it in the total alone.
    uncounted = max(int(usage.get("total_tokens") or 0) - input_tokens - output_tokens, 0)
    counted = Usage(
        input=input_tokens,
        output=output_tokens + uncounted,
        cached=int(input_details.get("cached_tokens") or 0),
        cache_write=int(input_details.get("cache_write_tokens") or 0),
        reasoning=int(output_details.get("reasoning_tokens") or uncounted),
        cost=stated_cost(usage),
    )
    return checked_usage(counted)


def stated_cost(usage: Json) -> float | None:
    """What OpenRouter or xAI billed, and with the user's own key for a router's host, what the host billed too."""
    cost = usage.get("cost")
    if isinstance(usage.get("cost_in_usd_ticks"), int):
        cost = usage["cost_in_usd_ticks"] / _TICKS_PER_USD
    if not isinstance(cost, int | float) or not 0 <= cost < math.inf:
        return None
    if usage.get("is_byok"):
        cost += (usage.get("cost_details") or {}).get("upstream_inference_cost") or 0
    return float(cost)
