"""A protocol's parsers in words."""

from __future__ import annotations

from resbench.protocol.presentation import Answer
from resbench.report.document import Line, code, sentence, strong
from resbench.report.phrases import Phrases
from resbench.text import listing

__all__ = ["Phrases", "code", "sentence", "strong", "validity"]


def validity(answer: Answer) -> Line:
    """Completes 'a reply is valid when'."""
    any_case = ", in any letter case" if answer.ignore_case else ""
    if answer.kind == "text":
        return "it is not empty"
    if answer.kind == "exact":
        return sentence("it is exactly ", code(answer.text), any_case)
    if answer.kind == "pattern":
        return sentence("it matches ", code(answer.text), any_case, "; the first group is the answer")
    if answer.kind == "number":
        bounds = (("from", answer.minimum), ("up to", answer.maximum))
        what = "number" + "".join(
            f" {word} {getattr(bound, 'source', bound)}" for word, bound in bounds if bound is not None
        )
    elif answer.labels:
        what = f"of the labels {listing(answer.labels, 100)}"
    else:
        what = f"of {listing(answer.choice, 100)}" if isinstance(answer.choice, tuple) else "of the options"
    if answer.anywhere:
        also = " and in any letter case" if answer.ignore_case else ""
        return f"exactly one {what} stands in it, whatever surrounds it{also}"
    return f"it is one {what}{any_case}, with nothing else but punctuation"
