"""The log-probabilities that come with a reply."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

Candidates = tuple[tuple[str, float], ...]  # pieces of text, each with its log-probability


class Token(Struct, frozen=True):
    """A token of a reply, and the likeliest tokens at its place, itself among them."""

    text: str
    candidates: Candidates


class Logprobs(Struct, frozen=True):
    """What a provider says of the replies that the model might have given.

    A service gives `tokens`, in order. A provider that scores whole options gives `options`, in the spelling that it
    was asked for. A record of format 1 has `at_start`, which holds either those or the first token's candidates.
    """

    tokens: tuple[Token, ...] = ()
    options: Candidates = ()
    at_start: Candidates = ()
    stated: tuple[tuple[str, Any], ...] = ()  # readings such as margin, where an imported table has only those

    def to_json(self) -> Any:
        """The form in which a record stores them."""
        if self.tokens:
            return {"tokens": [[token.text, dict(token.candidates)] for token in self.tokens]}
        if self.stated:
            return {"stated": dict(self.stated)}
        if self.options:
            return {"options": dict(self.options)}
        return [list(candidate) for candidate in self.at_start]

    @staticmethod
    def from_json(stored: Any) -> Logprobs | None:
        """Reads what `to_json` gave, or what a record of format 1 holds."""
        if not stored:
            return None
        if not isinstance(stored, dict):
            return Logprobs(at_start=tuple((text, logprob) for text, logprob in stored))
        if "stated" in stored:
            return Logprobs(stated=tuple(stored["stated"].items()))
        if "options" in stored:
            return Logprobs(options=tuple(stored["options"].items()))
        return Logprobs(tuple(Token(text, tuple(listed.items())) for text, listed in stored["tokens"]))
