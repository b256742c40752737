"""Reasoning that a model writes into the text of its reply."""

from __future__ import annotations

import re

_PAIRS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",  # Claude, when a prompt asks it to think
    "[THINK]": "[/THINK]",  # Mistral
    "<seed:think>": "</seed:think>",
    "◁think▷": "◁/think▷",  # Kimi
    "<|channel>thought": "<channel|>",  # Gemma
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",  # gpt-oss
}
OPENING_TAGS = tuple(_PAIRS)
CLOSING_TAGS = tuple(_PAIRS.values())
_TAG = re.compile(f"({'|'.join(map(re.escape, OPENING_TAGS + CLOSING_TAGS))})")


def split_reasoning(reply: str) -> tuple[str | None, str]:
    """The reasoning in a reply, if it has any, and the rest.

    A closing tag alone ends reasoning that the chat template opened. An opening tag alone starts reasoning that was cut
    off, unless other text comes first: then the reply only mentions the tag.
    """
    if "think" not in reply and "THINK" not in reply and "channel" not in reply:
        return None, reply
    thoughts: list[str] = []
    said: list[str] = []
    opened_at = None  # the index in `said` of the tag that is open
    for piece in _TAG.split(reply):
        if piece in CLOSING_TAGS:
            thought = said if opened_at is None else said[opened_at + 1 :]
            thoughts.append("".join(thought).strip())
            del said[opened_at:]
            opened_at = None
            continue
        if piece in OPENING_TAGS and opened_at is None:
            opened_at = len(said)
        said.append(piece)
    if opened_at is not None and not "".join(said[:opened_at]).strip():
        thoughts.append("".join(said[opened_at + 1 :]).strip())
        said = []
    if not thoughts:
        return None, reply
    return "\n\n".join(filter(None, thoughts)), "".join(said).strip()
