"""The labels at the top of the page, each with its rule and values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from resbench.protocol.analysis_plan import UNDETERMINED, Rule, Scoring
from resbench.report import wording
from resbench.report.html.markup import as_markup, element
from resbench.report.results import Results
from resbench.text import Json


def label_cards(results: Results, scoring: Scoring) -> Iterator[Markup]:
    owners = [(name, scores, scoring.each_model) for name, scores in results["models"].items()]
    if "across_models" in results:
        owners.append((wording.ACROSS_MODELS, results["across_models"], scoring.across_models))
    judged = wording.model_labelled(scores for _, scores, _ in owners)
    for owner, scores, scheme in owners:
        verdicts = scores["classifications"]
        if not (verdicts or scores["gate"]["requirements"] or scores["errors"]):
            continue
        remarks = [_gate(scores), *(f"Null, because it could not be computed: {each}." for each in scores["errors"])]
        yield element(
            "article",
            element("header", element("h3", owner), element("p", " ".join(filter(None, remarks)))),
            *(
                _verdict(name, each, scheme.classifications[name], scores, name in judged)
                for name, each in verdicts.items()
            ),
            class_="card",
        )


def _gate(scores: Json) -> str:
    if gated := scores["gate"].get("not_passed_by"):
        return f"✗ {wording.gated_sentence(gated)}"
    if not scores["gate"]["passed"]:
        return "✗ The gate was not passed."
    return "✓ The gate was passed." if scores["gate"]["requirements"] else ""


def _breakable(label: str) -> Markup:
    """A narrow screen may break a label after an underscore."""
    return Markup("_<wbr>").join(map(as_markup, label.split("_")))


def _verdict(name: str, verdict: Json, rules: Sequence[Rule], scores: Json, is_model_labelled: bool) -> Markup:
    facts: list[tuple[str, object]] = []
    if not scores["gate"]["passed"]:
        unmet = [each["require"] for each in scores["gate"]["requirements"] if not each["held"]]
        facts += [("Unmet", element("code", each)) for each in unmet] or [("Rule", verdict["rule"])]
    elif verdict["rule"] == "otherwise":
        facts.append(("Rule", Markup("<code>otherwise</code>: no earlier rule held")))
    else:
        facts.append(("Null rule" if verdict["label"] == UNDETERMINED else "Rule", element("code", verdict["rule"])))
    if verdict["values"]:
        facts.append(("Values", Markup(" ").join(_value(*each) for each in verdict["values"].items())))
    if "note" in verdict:
        facts.append(("Note", verdict["note"]))
    if is_model_labelled:
        facts.append(("Scores", wording.MODEL_LABELLED))
    facts.append(("Cells", wording.cell_counts(verdict["cells"])))
    if "robust_to_missing" in verdict:
        facts.append(("Missing", wording.ROBUSTNESS[verdict["robust_to_missing"]]))
    return element(
        "div",
        element("p", element("span", name), " ", element("strong", _breakable(verdict["label"])), class_="label"),
        element("dl", *(element("dt", term) + element("dd", fact) for term, fact in facts)),
        element("details", element("summary", "All rules, in order"), element("ol", *map(_rule, rules))),
        class_="verdict",
    )


def _value(name: str, value: object) -> Markup:
    kind = "threshold" if name.startswith("thresholds") else "value"
    return element("span", f"{name} = ", element("b", wording.exact_figure(value)), class_=kind)


def _rule(rule: Rule) -> Markup:
    when = (" when ", element("code", rule.when.source)) if rule.when else (" otherwise",)
    return element("li", element("b", _breakable(rule.label)), *when)
