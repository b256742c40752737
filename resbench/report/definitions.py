"""A protocol's metrics and design checks in words."""

from __future__ import annotations

from resbench.expressions import Expression
from resbench.protocol.analysis_plan import Metric, RowMetric
from resbench.protocol.design import Check
from resbench.report.document import RichText, Span, code, joined, sentence
from resbench.report.phrases import Phrases

_BOUNDS = {"equals": "exactly", "at_least": "at least", "at_most": "at most"}


def definition(metric: Metric, say: Phrases) -> list[Span]:
    """What the metric is. It follows the metric's name and a colon, and ends with a full stop."""
    rows = f"{metric.row_name}s" if isinstance(metric, RowMetric) else ""
    words: list[RichText] = []
    for piece in metric.measure.describe(rows):
        words.append(say(piece) if isinstance(piece, Expression) else piece)
    if not isinstance(metric, RowMetric):
        return sentence(*words, ".")
    words.append(say.clause(", among those where ", metric.where))
    words.append(say.clause(", weighted by ", metric.weight))
    if metric.by:
        words += [", split by ", joined(" and ", [say(each) for each in metric.by])]
    words.append(".")
    if metric.missing_is_false:
        words.append(f" A {metric.row_name} with a missing reply counts as a no.")
    return sentence(*words)


def claim_of(check: Check, say: Phrases) -> RichText:
    """What a design check claims, as a sentence."""
    if check.note:  # the author's own words for it
        return sentence(f"{check.note.strip()} (", code(check.wording), ")")
    unit = "conversation" if check.over_cells else "scenario"
    claim = say(check.expression)
    if check.kind == "count":
        bounds = " and ".join(f"{_BOUNDS[key]} {bound:,}" for key, bound in check.bounds.items())
        which = None if check.expression.source == "true" else sentence(" where ", claim)
        text = sentence(f"There are {bounds} {unit}s", which)
    elif check.kind == "every":
        text = sentence(f"In every {unit}, ", claim)
    elif check.kind == "unique":
        text = sentence("No value of ", claim, " occurs twice")
    else:
        text = sentence("No value of ", claim, " occurs in ", code(check.source))
    each = " for each combination of " if check.is_crossed else " for each value of "
    return sentence(text, say.clause(each, check.by), say.clause(", among those where ", check.where), ".")
