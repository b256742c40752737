"""Reasoning that a model writes into the text of its reply."""

from __future__ import annotations


def split_reasoning(reply: str) -> tuple[str | None, str]:
    """The reasoning at the start of a reply, if there is any, and the rest."""
    if not reply.lstrip().startswith("<think>"):
        return None, reply
    reasoning, _, rest = reply.lstrip().removeprefix("<think>").partition("</think>")
    return reasoning.strip(), rest.strip()
