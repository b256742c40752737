"""Reads an answer's bytes so that the key is in nothing that comes of them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

_MASKED_KEY = re.compile(r"[\w-]*\*{3,}[\w-]*|\bsk-[\w.…-]+")
_ESCAPED_ASCII = re.compile(r"\\(/|u00[2-7])")
_SHORTEST_SECRET = 12  # a shorter key is a placeholder such as 'ollama', which a reply may well contain
_LONGEST_ERROR = 2000

_decode = json.JSONDecoder(parse_constant=lambda _: None).decode  # a record is JSON, which has no NaN


def without_key(text: str, key: str) -> str:
    """A model's words, without the key."""
    if len(key) < _SHORTEST_SECRET:
        return text
    return text.replace(key, "[key]")


def redact(message: str, key: str) -> str:
    """The start of a server's error, without the key or the ends of it that some servers quote."""
    if len(key) >= 4:
        message = message.replace(key, "[key]")
    return _MASKED_KEY.sub("[key]", message[:_LONGEST_ERROR])  # the pattern is slow on a long page


def read_body(content: bytes, key: str) -> Any:
    """The JSON in an answer, or else its text, without the key."""
    text = content.decode(errors="replace")
    try:
        body = _decode(text)
        if len(key) >= _SHORTEST_SECRET and _may_hold(text, key):
            return _each_text(body, lambda each: without_key(each, key))
    except (ValueError, RecursionError):
        return redact(text, key)
    return body


def _may_hold(json_text: str, key: str) -> bool:
    """Whether the key stands in some JSON, or could be hidden there by escapes."""
    if "\\" not in json_text:
        return key in json_text
    return json.dumps(key)[1:-1] in json_text or bool(_ESCAPED_ASCII.search(json_text))


def redact_body(body: Any, key: str) -> Any:
    """An error's body with each text in it redacted."""
    try:
        return _each_text(body, lambda each: redact(each, key))
    except RecursionError:
        return None


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    if isinstance(value, dict):
        return {change(name): _each_text(item, change) for name, item in value.items()}
    return value
