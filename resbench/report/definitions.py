"""A metric's definition: in words, and as the protocol writes it."""

from __future__ import annotations

from resbench.expressions import Expression
from resbench.protocol.analysis_plan import Metric, RowMetric
from resbench.report.document import RichText, Span, joined, sentence
from resbench.report.phrases import Phrases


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
