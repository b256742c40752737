"""The parts of a protocol that both a report and a preregistration put into words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resbench.estimators.base import Unit
from resbench.expressions import Expression
from resbench.protocol.analysis_plan import Metric, RowMetric, Scoring
from resbench.protocol.design import Check
from resbench.protocol.presentation import Assignment, Turn
from resbench.report.document import RichText, Span, code, joined, sentence, strong
from resbench.report.phrases import Phrases
from resbench.text import one_line

_BOUNDS = {"equals": "exactly", "at_least": "at least", "at_most": "at most"}
_MARGIN = " Its margin is the log-probability of the ideal less that of its best rival."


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


def reading_rule(turn: Turn, say: Phrases) -> RichText:
    """When a turn's reply is valid, and when it is correct. It follows the turn's name and a colon."""
    return sentence(
        "a reply that calls no tool is valid when " if turn.tools else "a reply is valid when ",
        turn.answer.describe(),
        ".",
        say.clause(" The options are ", turn.answer.computed_options, "."),
        say.clause(" It is correct when its answer is ", turn.ideal, "."),
        _MARGIN if turn.answer.logprobs and turn.ideal else "",
    )


def units_of_inference(units: Sequence[Unit], say: Phrases) -> RichText:
    """What the intervals and tests generalise over, as a sentence or two."""
    names = [say(unit.expression) if unit.expression else f"the {unit.name}" for unit in units]
    if len(units) > 1:
        return sentence(
            "Inference is over crossed samples: ",
            joined(" and ", names),
            ". Bounds and tests allow for each of them; those of a mean or a rate do so by the quasi-F method.",
        )
    if units[0].name == "cell":
        return "The unit of inference is the conversation, so conversations are treated as independent."
    return sentence("The unit of inference is ", names[0], ".")


def exclusions(scoring: Scoring, say: Phrases) -> Iterator[RichText]:
    """A sentence for each reason to exclude a set."""
    for name, reason in scoring.exclude.items():
        yield sentence("A set is excluded from every measure, as ", strong(name), ", where ", say(reason), ".")


def formulas(assignments: Sequence[Assignment]) -> list[RichText]:
    """Each assignment to the state, as code."""
    return [code(one_line(f"{each.variable} = {each.value.source}")) for each in assignments]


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
