"""The labels: a table of them, the predictions that they decide, and the reasons for each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from resbench.protocol.analysis_plan import UNDETERMINED, Rule
from resbench.report.document import (
    Block,
    Box,
    Bullets,
    Heading,
    Paragraph,
    RichText,
    Span,
    Table,
    dim,
    link,
    sentence,
    strong,
)
from resbench.report.reported import ACROSS_MODELS_TITLE, Analysis, Owner
from resbench.report.results import Results
from resbench.report.rules import SIGNS, RuleExplanation, in_linked_words
from resbench.text import Json, listing

# Each check of a label's robustness: a short name for the cells that it is about, and what it puts in their place.
_ROBUSTNESS = {
    "robust_to_missing": ("failed calls", "answers to the failed cells"),
    "robust_to_unreadable": ("unreadable replies", "answers in place of the invalid, refused and truncated replies"),
}
_UNTRIED = "Not all can be tried where the rules read numbers, text or margins, or where there are very many."
_HELD: dict[bool | None, RichText] = {
    True: [("good", "✓ held")],
    False: [("bad", "✗ did not hold")],
    None: [("odd", "? not decided")],
}


def label_tables(analysis: Analysis) -> Iterator[Table]:
    """A row for each model and a column for each classification, then the same for the labels across models."""
    for owners in (analysis.models, analysis.across):
        if not (owners and owners[0].verdicts):
            continue
        rows = []
        for owner in owners:
            row: list[RichText] = [owner.name]
            for name, verdict in owner.verdicts.items():
                label = link(verdict["label"], analysis.verdict_anchor(owner, name))
                gated = "" if owner.scores["gate"]["passed"] else dim(" (the gate was not passed)")
                judged = dim(" (model-labelled)") if _rests_on_a_judge(analysis, verdict) else ""
                row.append(sentence(label, gated, judged, cautions(verdict)))
            rows.append(row)
        header = ["Model" if owners is analysis.models else "Models", *owners[0].verdicts]
        yield Table(header, rows, text_columns=len(header))


def cautions(verdict: Json) -> list[Span]:
    """In brief, whether cells with no answer could change a label. It is printed wherever the label is."""
    said: list[Span] = []
    for key, (cells, _) in _ROBUSTNESS.items():
        if key not in verdict:
            continue
        if verdict[key]:
            said.append(("dim", f" (robust to {cells})"))
        elif verdict[key] is None:
            said.append(("odd", f" (not known to be robust to {cells})"))
        else:
            said.append(("odd", f" (not robust to {cells})"))
    return said


def changed_labels(first: Analysis, later: Analysis, title: RichText) -> Iterator[Block]:
    """The labels of a later analysis that are not those of the first."""
    given = {(owner.name, name): each["label"] for owner in first.owners for name, each in owner.verdicts.items()}
    changes: list[RichText] = []
    for owner in later.owners:
        for name, verdict in owner.verdicts.items():
            if verdict["label"] != given.get((owner.name, name)):
                changes.append(sentence(f"{owner.name}, {name}: {verdict['label']}", cautions(verdict)))
    if changes:
        lead = sentence(title, ": these labels come out differently. Those above stay the run's result.")
        yield Box("warning", [Paragraph(lead), Bullets(changes)])


def warnings(results: Results, analysis: Analysis) -> Iterator[Block]:
    """What a reader must know before trusting any label."""
    if faults := results["faults"]:
        lead = "This protocol has a fault that resbench now refuses, so its labels may be wrong:"
        yield Box("warning", [Paragraph(strong(lead)), Bullets(faults)])
    for owner in analysis.owners:
        if errors := owner.scores.get("errors"):
            lead = "parts of the protocol could not be computed, so its results may be null or misleading."
            yield Box("warning", [Paragraph(strong(f"{owner.name}: {lead}")), Bullets(errors)])


def hypothesis_table(hypotheses: Sequence[Json]) -> Table:
    """Each prediction, and whether it held."""
    rows = []
    for each in hypotheses:
        owners_by_label: dict[str, list[str]] = {}
        for owner, label in each["labels"].items():
            name = ACROSS_MODELS_TITLE.lower() if owner == "across_models" else owner
            owners_by_label.setdefault(label, []).append(name)
        found = "; ".join(f"{label} ({listing(owners)})" for label, owners in owners_by_label.items())
        rows.append([each["text"], each["predicts"], found, _HELD[each["held"]]])
    return Table(["Hypothesis", "Predicted", "Found", "Prediction"], rows, text_columns=4)


def brief_hypotheses(hypotheses: Sequence[Json]) -> Iterator[Block]:
    """Each prediction and whether it held, in a line."""
    if hypotheses:
        yield Paragraph(strong("Predictions"))
        yield Bullets([sentence(_HELD[each["held"]], f": {each['text']} ({each['predicts']})") for each in hypotheses])


def reasons(analysis: Analysis) -> Iterator[Block]:
    """For each owner its gate, and for each of its labels every rule, with how it came out."""
    for owner in analysis.owners:
        gate = list(_gate(analysis, owner))
        if gate or owner.verdicts:
            yield Heading(owner.name, 3)
        if gate:
            yield Box("verdict", gate)
        for name in owner.verdicts:
            yield _verdict(analysis, owner, name, with_later_rules=True)


def brief_reasons(analysis: Analysis) -> Iterator[Block]:
    """Each label with the rules that were tried, and a gate only if it was not passed."""
    for owner in analysis.owners:
        if not owner.scores["gate"]["passed"]:
            yield from _gate(analysis, owner)
        for name in owner.verdicts:
            yield _verdict(analysis, owner, name, with_later_rules=False)


def _gate(analysis: Analysis, owner: Owner) -> Iterator[Block]:
    """Whether the owner's data met the requirements for any label to be given."""
    gate = owner.scores.get("gate", {})
    if models := gate.get("not_passed_by"):
        yield Paragraph(f"Metrics across models are null, because {listing(models)} did not pass the gate.")
    if not gate.get("requirements"):
        return
    outcome = "passed" if gate["passed"] else "did not pass"
    yield Paragraph(f"{owner.name} {outcome} the gate, which asks for all of these before any rule is tried:")
    items: list[RichText | Bullets] = []
    for requirement, reported in zip(analysis.protocol.scoring.requirements, gate["requirements"], strict=True):
        items += RuleExplanation(requirement, reported["held"], analysis, owner).items()
    yield Bullets(items)
    if "note" in gate:
        yield Paragraph(f"Note: {gate['note']}")


def _verdict(analysis: Analysis, owner: Owner, name: str, with_later_rules: bool) -> Box:
    verdict = owner.verdicts[name]
    rules = owner.scheme.classifications[name]
    items: list[RichText | Bullets] = []
    tried = 0
    if owner.scores["gate"]["passed"]:
        tried = _deciding_rule(rules, verdict) + 1
    else:
        items.append("The gate was not passed, so no rule was tried.")
    for number, rule in enumerate(rules[:tried], 1):
        items += _tried_rule(analysis, owner, rule, verdict["label"] if number == tried else None)
    if with_later_rules:
        items += [_untried_rule(analysis, owner, rule) for rule in rules[tried:]]
    title = Paragraph(sentence(f"{owner.name}, {name}: ", strong(verdict["label"]), cautions(verdict)))
    if "note" in verdict:
        items.append(f"Note: {verdict['note']}")
    if with_later_rules:
        others = [rule for rule in rules if rule.note and rule.note != verdict.get("note")]
        items += [sentence(dim(f"Note on {rule.label}: "), rule.note) for rule in others]
    items.append(sentence(*_basis(analysis, verdict)))
    return Box("verdict", [title, Bullets(items)], analysis.verdict_anchor(owner, name))


def _deciding_rule(rules: Sequence[Rule], verdict: Json) -> int:
    sources = [rule.when.source if rule.when else "otherwise" for rule in rules]
    return sources.index(verdict["rule"])


def _tried_rule(analysis: Analysis, owner: Owner, rule: Rule, label: str | None) -> list[RichText | Bullets]:
    """`label` is the one given, if this rule decided it."""
    if rule.when is None:
        return [sentence(SIGNS[True], strong(rule.label), " otherwise: no rule above held.")]
    is_undecided = label == UNDETERMINED
    held = None if is_undecided else label is not None
    items = RuleExplanation(rule.when, held, analysis, owner).items(sentence(strong(rule.label), " if "))
    if is_undecided:
        items.append("This rule came out null: a value that it needs is undefined. No later rule is tried.")
    return items


def _untried_rule(analysis: Analysis, owner: Owner, rule: Rule) -> RichText:
    condition = sentence(" if ", in_linked_words(rule.when, analysis, owner)) if rule.when else " otherwise"
    return sentence(dim("Not reached: "), rule.label, condition, ".")


def _basis(analysis: Analysis, verdict: Json) -> Iterator[RichText]:
    """What the label rests on, and whether cells with no answer could change it."""
    troubles = [f"{count:,} {kind.replace('_', ' ')}" for kind, count in verdict["cells"].items() if count]
    yield dim(f"Cells behind it: {', '.join(troubles) or 'none invalid, refused, truncated or failed'}.")
    for key, (_, answers) in _ROBUSTNESS.items():
        if key not in verdict:
            continue
        if verdict[key]:
            yield dim(f" No {answers} could have changed this label.")
        elif verdict[key] is None:
            yield [("odd", f" It is not known whether {answers} could have changed this label. {_UNTRIED}")]
        else:
            yield [("odd", f" {answers.capitalize()} could have changed this label.")]
    if _rests_on_a_judge(analysis, verdict):
        yield " It rests on model-labelled scores: a judge model gave them, not a person."


def _rests_on_a_judge(analysis: Analysis, verdict: Json) -> bool:
    """Whether the label reads a judge's metric, or another label that does."""
    judged: set[str] = set()
    for owner in analysis.owners:
        judged.update(name for name, metric in owner.metrics.items() if metric.get("model_labelled"))
        for name, other in owner.verdicts.items():
            if judged & _names_read(other):
                judged.add(name)
    return bool(judged & _names_read(verdict))


def _names_read(verdict: Json) -> set[str]:
    return set(re.findall(r"\w+", " ".join(verdict["values"])))
