"""The analysis plan of a prose preregistration."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.expressions import Expression
from resbench.protocol.analysis_plan import UNDETERMINED, Metric, Rule, Scheme
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.report.document import Block, Bullets, Heading, Line, Paragraph
from resbench.text import counted, listing
from resbench.trail.describe.phrases import Phrases, code, sentence, strong, validity


def describe_analysis(protocol: Protocol) -> Iterator[Block]:
    scoring, say = protocol.scoring, Phrases(protocol)
    yield Heading("How replies are read")
    yield Bullets([_reading(turn, say) for turn in protocol.turns])
    yield Heading("Missing data and exclusions")
    yield Bullets(list(_missing_data(protocol, say)))
    yield Heading("Measures")
    yield Paragraph(
        "Each model is analysed by itself. A set is the matched conversations of one scenario and repeat, one under"
        f" each condition. The unit of inference is the {scoring.unit}. In arithmetic, yes counts as 1 and no as 0."
        + (" Where no turn is named, the reply is a conversation's last." if len(protocol.turns) > 1 else "")
    )
    yield from _metrics(scoring.each_model, say)
    if scoring.holm:
        yield Paragraph(f"The p values of {listing(scoring.holm, 100)} are adjusted as one family by Holm's method.")
    yield Heading("Decision rules")
    if gate := scoring.gate:
        yield Paragraph(sentence("Unless all of these hold, each of a model's labels is ", strong(gate.label), ":"))
        yield Bullets([say(each) for each in gate.require])
        if gate.note:
            yield Paragraph(gate.note)
    if not scoring.each_model.classifications:
        yield Paragraph("No rule gives a single model a label.")
    yield from _rules(scoring.each_model, say)
    if scoring.across_models.metrics or scoring.across_models.classifications:
        yield Heading("Comparison of models")
        yield Paragraph("These are computed once, and only if each model that they read passed the gate.")
        yield from _metrics(scoring.across_models, say)
        yield from _rules(scoring.across_models, say)


def _reading(turn: Turn, say: Phrases) -> Line:
    choice = turn.answer.choice
    return sentence(
        strong(turn.name),
        ": a reply is valid when ",
        validity(turn.answer),
        ".",
        sentence(" The options are ", say(choice), ".") if isinstance(choice, Expression) else None,
        say.clause(" It is correct when its answer is ", turn.ideal, "."),
        " Its margin is the log-probability of the ideal less that of its best rival." if turn.answer.logprobs else "",
    )


def _missing_data(protocol: Protocol, say: Phrases) -> Iterator[Line]:
    retried = "a failed call or an invalid reply" if protocol.retry_invalid else "a failed call"
    yield (
        f"A turn gets up to {counted(protocol.attempts, 'attempt')}, and only {retried} leads to another."
        " Every attempt stays in the record."
    )
    yield "An invalid, refused or truncated reply is not correct, and is left out of a measure that reads its answer."
    yield "A turn that got no reply is missing, not wrong: its unit is left out of each measure that reads that turn."
    for name, reason in protocol.scoring.exclude.items():
        yield sentence("A set is excluded from every measure, as ", code(name), ", where ", say(reason), ".")
    if not protocol.scoring.exclude:
        yield "Nothing else is excluded."


def _metrics(scheme: Scheme, say: Phrases) -> Iterator[Block]:
    if scheme.metrics:
        yield Bullets([_metric(metric, say) for metric in scheme.metrics.values()])


def _metric(metric: Metric, say: Phrases) -> Line:
    return sentence(
        strong(metric.name),
        ": ",
        _definition(metric, say),
        say.clause(", among those where ", metric.where),
        say.clause(", split by ", metric.by),
        ". A unit with a missing reply counts as a no." if metric.missing_is_false else ".",
        _inference(metric),
        f" {metric.note.strip()}",
    )


def _definition(metric: Metric, say: Phrases) -> Line:
    units, first = "conversations" if metric.over_cells else "sets", say(metric.expressions[0])
    if metric.kind in ("count", "rate"):
        return sentence(f"the {'number' if metric.kind == 'count' else 'share'} of {units} where ", first)
    if metric.kind == "mcnemar":
        second = say(metric.expressions[1])
        return sentence(f"the exact McNemar test, over {units}, of whether ", first, " against whether ", second)
    return first if metric.kind == "value" else sentence(f"the {metric.kind}, over {units}, of ", first)


def _inference(metric: Metric) -> str:
    text = ""
    if "low" in metric.gives:
        method = "Student's t" if metric.kind == "mean" else "the Clopper–Pearson method"
        if metric.bootstrap:
            method = f"a percentile bootstrap of {metric.draws:,} draws"
        text = f" Its {100 * metric.level:g}% interval is from {method}."
    if metric.kind == "mean":
        text += " Its p value is against 0."
    return text if metric.alternative == "two-sided" else f"{text} Inference is one-sided ({metric.alternative})."


def _rules(scheme: Scheme, say: Phrases) -> Iterator[Block]:
    for name, rules in scheme.classifications.items():
        yield Paragraph(sentence("The label for ", strong(name), " is the first of these that holds:"))
        yield Bullets([_rule(rule, say) for rule in rules])
    if scheme.classifications:
        yield Paragraph(f"A rule that the data leave undefined gives {UNDETERMINED}, and no later rule is tried.")


def _rule(rule: Rule, say: Phrases) -> Line:
    condition = sentence(" if ", say(rule.when)) if rule.when else " otherwise"
    return sentence(strong(rule.label), condition, f". {rule.note.strip()}")
