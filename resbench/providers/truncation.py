"""Finds the replies that stopped at the output limit although the server calls them complete."""

from __future__ import annotations

from resbench.adapters import ModelResponse
from resbench.providers.base import Call
from resbench.transcript import ToolCall


def was_cut(call: Call, response: ModelResponse, hides_truncation: bool) -> bool:
    """Whether a reply that is said to be complete used its whole limit and has no end of its own."""
    limit = call.output_limit
    usage = response.usage
    if not limit or not usage or usage.output < limit:
        return False
    if any(isinstance(part, ToolCall) for part in response.parts):
        return False
    text = response.text
    if not text:
        return True
    if not hides_truncation or call.model.api != "responses" or usage.output != limit:
        return False
    # A text with fewer characters than tokens was not counted at all.
    is_counted = len(text) >= usage.output - usage.reasoning
    return is_counted and not _is_bare_answer(call, text)


def _is_bare_answer(call: Call, text: str) -> bool:
    """An option or the exact text, and nothing more, is whole even if it just fills the limit."""
    return call.step is not None and call.step.turn.answer.is_whole(text, call.step.space)
