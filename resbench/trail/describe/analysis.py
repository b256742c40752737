"""The analysis plan of a prose preregistration."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.analysis.domains import Domains
from resbench.analysis.readings import reads_replies
from resbench.plan.plan import Plan
from resbench.protocol.analysis_plan import UNDETERMINED, Family, Metric, RowMetric, Rule, Scheme
from resbench.protocol.model import Protocol
from resbench.report.definitions import definition, exclusions, reading_rule, units_of_inference
from resbench.report.document import Block, Bullets, Heading, Paragraph, RichText, joined, sentence, strong
from resbench.report.phrases import Phrases
from resbench.text import counted, listing


def describe_readings(protocol: Protocol) -> Iterator[Block]:
    """When each turn's reply is valid, and when it is correct."""
    say = Phrases(protocol)
    yield Bullets([sentence(strong(turn.name), ": ", reading_rule(turn, say)) for turn in protocol.turns])


def describe_missing_data(protocol: Protocol) -> Iterator[Block]:
    """What becomes of failed and unreadable replies, and what is excluded."""
    yield Bullets(list(_missing_data(protocol, Phrases(protocol))))


def describe_measures(plan: Plan) -> Iterator[Block]:
    """The unit of inference, the metrics and the families of tests."""
    protocol = plan.protocol
    scoring = protocol.scoring
    say = Phrases(protocol)
    domains = Domains(plan, scoring.thresholds)
    has_short_forms = len(protocol.turns) > 1 and not protocol.presentation.is_interactive
    yield Paragraph(
        sentence(
            "Each model is analysed by itself. A set is the matched conversations of one scenario and repeat, one under"
            " each condition. ",
            units_of_inference(scoring.units, say),
            " In arithmetic, yes counts as 1 and no as 0.",
            " Where no turn is named, the reply is a conversation's last." if has_short_forms else "",
        )
    )
    yield from _metrics(scoring.each_model, protocol, domains, say)
    if scoring.across_models.metrics:
        yield Paragraph("These compare models. They are computed once, if each model that they read passed the gate.")
        yield from _metrics(scoring.across_models, protocol, domains, say)
    yield from map(_family, scoring.families)


def describe_rules(protocol: Protocol) -> Iterator[Block]:
    """The gate, and the rules that give labels."""
    scoring = protocol.scoring
    say = Phrases(protocol)
    if gate := scoring.gate:
        yield Paragraph(sentence("Unless all of these hold, each of a model's labels is ", strong(gate.label), ":"))
        yield Bullets([say(each) for each in gate.require])
        if gate.note:
            yield Paragraph(gate.note)
    if not scoring.each_model.classifications:
        yield Paragraph("No rule gives a single model a label.")
    yield from _rules(scoring.each_model, say)
    if scoring.across_models.classifications:
        yield Heading("Comparison of models", 3)
        yield Paragraph("These are given once, and only if each model that they read passed the gate.")
        yield from _rules(scoring.across_models, say)


def _missing_data(protocol: Protocol, say: Phrases) -> Iterator[RichText]:
    retried = "a failed call or an invalid reply" if protocol.retry_invalid else "a failed call"
    yield (
        f"A turn gets up to {counted(protocol.attempts, 'attempt')}, and only {retried} leads to another."
        " Every attempt stays in the record."
    )
    yield "An invalid, refused or truncated reply is not correct, and is left out of a measure that reads its answer."
    yield "A turn that got no reply is missing, not wrong: its unit is left out of each measure that reads that turn."
    if any(turn.judge for turn in protocol.turns):
        yield "A judge's reply that cannot be read is missing too, and does not count against the model."
    if any(turn.when and turn.reacts for turn in protocol.turns):
        yield "Where a turn was not asked, a unit stays in a measure if its value is decided without that turn."
    if protocol.presentation.is_interactive:
        yield "A conversation that stops early has no final state, and the rounds that it lost are missing."
    yield from exclusions(protocol.scoring, say)
    if not protocol.scoring.exclude:
        yield "Nothing else is excluded."


def _metrics(scheme: Scheme, protocol: Protocol, domains: Domains, say: Phrases) -> Iterator[Block]:
    lines = []
    for metric in scheme.metrics.values():
        remarks = _remarks(metric, protocol, domains, say)
        lines.append(sentence(strong(metric.name), ": ", definition(metric, say), " ", joined(" ", remarks)))
    if lines:
        yield Bullets(lines)


def _remarks(metric: Metric, protocol: Protocol, domains: Domains, say: Phrases) -> list[RichText]:
    """The sentences that follow a metric's definition."""
    remarks: list[RichText] = []
    variables = {}
    if isinstance(metric, RowMetric):
        variables = domains.of_variables(metric)
        if metric.is_across_models:
            remarks.append("It runs over the replies of all models.")
        if any(reads_replies(each, protocol) for each in metric.by):
            remarks.append("Its groups follow from the replies, and are not assigned.")
        if metric.own_units or len(metric.units) != len(metric.protocol_units):
            remarks.append(units_of_inference(metric.units, say))
    remarks.append(metric.measure.describe_inference(variables))
    if (alternative := metric.measure.inference.alternative) != "two-sided":
        remarks.append(f"Inference is one-sided ({alternative}).")
    return [remark for remark in (*remarks, metric.note.strip()) if remark]


def _family(family: Family) -> Paragraph:
    members = listing([member.spelling for member in family.members], 100)
    name = f" ({family.name})" if family.name else ""
    reach = ", which spans the models," if family.spans_models else ""
    return Paragraph(f"The p values of {members} are adjusted as one family{name}{reach} by Holm's method.")


def _rules(scheme: Scheme, say: Phrases) -> Iterator[Block]:
    for name, rules in scheme.classifications.items():
        yield Paragraph(sentence("The label for ", strong(name), " is the first of these that holds:"))
        yield Bullets([_rule(rule, say) for rule in rules])
    if scheme.classifications:
        yield Paragraph(f"A rule that the data leave undefined gives {UNDETERMINED}, and no later rule is tried.")


def _rule(rule: Rule, say: Phrases) -> RichText:
    condition = sentence(" if ", say(rule.when)) if rule.when else " otherwise"
    return sentence(strong(rule.label), condition, f". {rule.note.strip()}")
