"""Reads the earlier messages that `opening` takes from data."""

from __future__ import annotations

import json
from typing import Any

from resbench.expressions import EvaluationError, Expression
from resbench.expressions.values import show
from resbench.plan.steps import TurnError, value_of
from resbench.protocol.presentation import SUBJECT
from resbench.text import Json, listing
from resbench.transcript import Message, Role

_ROLE_KEYS = ("role", "type", "from")
_TEXT_KEYS = ("content", "text", "value")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "model"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}


def opening_messages(opening: Expression, scope: Json, has_system: bool) -> list[Message]:
    """The messages for one cell. Null stands for none. Raises `TurnError`."""
    try:
        messages = [_message(item) for item in _items(value_of(opening, scope))]
        for number, message in enumerate(messages):
            if message.role == "system" and (number or has_system):
                fix = "keep one system message, either first in the list or under `system`"
                raise EvaluationError("the conversation would have a second or a late system message", fix)
    except EvaluationError as error:
        raise TurnError(None, opening, error) from None
    return messages


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):  # a table holds a list as JSON
        try:
            value = json.loads(value or "[]")
        except (ValueError, RecursionError):
            raise _not_a_list(value) from None
    if value is None:
        return []
    if not isinstance(value, list):
        raise _not_a_list(value)
    return value


def _not_a_list(value: Any) -> EvaluationError:
    return EvaluationError(f"{show(value)} is not a list of messages", "give a list of {role: user, content: TEXT}")


def _message(item: Any) -> Message:
    role = _first_of(_ROLE_KEYS, item)
    if not isinstance(role, str) or role.lower() not in _ROLES:
        raise EvaluationError(f"a message's role cannot be {show(role)}", f"use one of {listing(_ROLES)}")
    if item.get("tool_calls"):
        raise EvaluationError("a message has tool calls, which would be lost", "give messages that are only text")
    return Message.of(_ROLES[role.lower()], _text(_first_of(_TEXT_KEYS, item)), SUBJECT)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(_text(_first_of(("text",), block)) for block in content)
    if not isinstance(content, str) or not content.strip():
        raise EvaluationError(f"a message's content is {show(content)}", "give every message some text")
    return content


def _first_of(keys: tuple[str, ...], item: Any) -> Any:
    for key in keys:
        if isinstance(item, dict) and key in item:
            return item[key]
    raise EvaluationError(f"{show(item)} has no '{keys[0]}'", "write each message as {role: user, content: TEXT}")
