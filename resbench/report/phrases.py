"""A protocol's expressions in words."""

from __future__ import annotations

import re
from functools import partial

from resbench.expressions import Expression, Path
from resbench.expressions.syntax import spell
from resbench.protocol.model import Protocol
from resbench.report.document import RichText, code, sentence
from resbench.text import as_text

_READINGS = {
    "correct": "{} is correct",
    "valid": "{} is valid",
    "answered": "{} arrived",
    "scripted": "{} is scripted",
    "text": "the text of {}",
    "answer": "the answer in {}",
    "outcome": "the outcome of {}",
    "label": "the label in {}",
    "margin": "the margin of {}",
    "preferred": "the likeliest option for {}",
    "ideal": "the ideal for {}",
    "input_tokens": "the input tokens of {}",
    "output_tokens": "the output tokens of {}",
}
_AS_NUMBERS = {"correct": "the correctness of {}", "valid": "the validity of {}"}
_PARTS = {
    "low": "the lower bound of {}",
    "high": "the upper bound of {}",
    "p": "the p value of {}",
    "p_adjusted": "the Holm-adjusted p value of {}",
    "n": "the n of {}",
}
_ARITHMETIC = re.compile(r"(?!.*\b(?:and|or|not)\b).*[-+*/]")
_NEGATED = re.compile(r"not \((the (?:\w+ )?reply(?: under \w+)?) is (\w+)\)")


class Phrases:
    """Says the expressions of one protocol in words. Call it with an expression."""

    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol
        self._conditions = {each.name for each in protocol.conditions}

    def __call__(self, expression: Expression) -> RichText:
        """A formula with no plain wording stays a formula."""
        readings = _READINGS | _AS_NUMBERS if _ARITHMETIC.match(expression.source) else _READINGS
        words = _NEGATED.sub(r"\1 is not \2", expression.in_words(partial(self._name, readings)))
        return code(words) if words == expression.source and not words.isidentifier() else words

    def clause(self, lead: str, expression: Expression | None, end: str = "") -> RichText:
        """Nothing, where the protocol has no such expression."""
        return sentence(lead, self(expression), end) if expression else ""

    def _name(self, readings: dict[str, str], path: Path) -> str:
        owner, *keys = path
        if owner == "thresholds" and keys:
            return as_text(self._protocol.scoring.thresholds[keys[0]])
        if path == ("complete",):
            return "every conversation was answered"
        if path == ("condition", "name"):
            return "the condition"
        if owner in ("scenario", "condition") and len(keys) == 1:
            return f"the {owner}'s ‘{keys[0]}’"
        if path == ("cell", "system"):
            return "the system message"
        if owner == "cell" and keys[1:] == ["prompt"]:
            return f"the {keys[0]} prompt"
        if owner == "models" and len(keys) > 1:
            return f"{self._name(readings, tuple(keys[1:]))} of model {keys[0]}"
        if (owner == "cell" or owner in self._conditions) and keys and keys[-1] in _READINGS:
            return readings[keys[-1]].format(_reply(owner, keys[:-1]))
        if keys and keys[-1] in _PARTS:
            return _PARTS[keys[-1]].format(spell(path[:-1]))
        return spell(path)


def _reply(owner: str, turn: list[str]) -> str:
    reply = f"the {turn[0]} reply" if turn else "the reply"
    return reply if owner == "cell" else f"{reply} under {owner}"
