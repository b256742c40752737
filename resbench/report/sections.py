"""The parts of a report. The terminal, report.md and report.html each choose and order them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resbench.protocol.analysis_plan import UNDETERMINED
from resbench.report import wording
from resbench.report.document import Block, Bullets, Heading, Line, Paragraph, Table
from resbench.report.results import Results
from resbench.report.tables import condition_table, metric_table, turn_table
from resbench.text import Json, counted


def owners(scores: Results | Json) -> dict[str, Json]:
    """Whatever has scores of its own, by the name that reports give it."""
    across = {wording.ACROSS_MODELS: scores["across_models"]} if "across_models" in scores else {}
    return {**scores["models"], **across}


def standing(results: Results) -> Paragraph:
    name = results["standing"]
    text = f" {wording.STANDINGS[name]} {wording.caveats(results)}"
    return Paragraph([("strong", f"Standing: {name}."), ("plain", text.rstrip())])


def labels(scores: Results | Json) -> Iterator[Block]:
    judged = wording.model_labelled(owners(scores).values())
    for owner, own in owners(scores).items():
        for name, verdict in own.get("classifications", {}).items():
            yield Paragraph([("plain", f"{owner}, {name}: "), ("strong", verdict["label"])])
            yield Bullets(list(_grounds(verdict, name in judged)))
        if own.get("errors"):
            yield Paragraph([("strong", f"{owner}: some values are null because they could not be computed.")])
            yield Bullets(own["errors"])


def _grounds(verdict: Json, is_model_labelled: bool) -> Iterator[Line]:
    lead = "This rule came out null: " if verdict["label"] == UNDETERMINED else "Rule: "
    yield [("plain", lead), ("code", verdict["rule"])]
    if verdict["values"]:
        yield f"Values: {wording.values_read(verdict['values'])}"
    if "note" in verdict:
        yield f"Note: {verdict['note']}"
    if is_model_labelled:
        yield wording.MODEL_LABELLED
    yield f"Cells behind it: {wording.cell_counts(verdict['cells'])}."
    if "robust_to_missing" in verdict:
        yield wording.ROBUSTNESS[verdict["robust_to_missing"]]


def reanalyses(results: Results, full: bool) -> Iterator[Block]:
    for number, later in enumerate(results["reanalyses"], 1):
        yield Heading(f"Reanalysis {number} ({later['standing']}, not preregistered)")
        yield Paragraph(f"Changed on {later['at'][:10]}, after replies existed:")
        yield Bullets(later["changes"])
        for owner, scores in owners(later).items():
            if metrics := list(_metrics(scores, full)):
                yield from (Paragraph(f"{owner}, under reanalysis {number}:"), *metrics)
        yield from labels(later)


def tables(name: str, scores: Json, full: bool) -> Iterator[Block]:
    yield Heading(name)
    if conditions := scores.get("conditions"):
        yield condition_table(conditions, full)
        if about := wording.scored_turns([scores]):
            yield Paragraph(f"Correct and Accuracy are about {about}.")
        yield from turn_table(conditions, full)
    if failures := scores.get("failures"):
        yield Paragraph("Why cells failed:")
        yield Bullets([f"{counted(count, 'cell')}: {reason}" for reason, count in failures.items()])
    yield from _metrics(scores, full)
    if scores.get("gate", {}).get("requirements"):
        yield from _gate(scores["gate"], full)


def _metrics(scores: Json, full: bool) -> Iterator[Block]:
    yield from metric_table(scores.get("metrics", {}), full)
    if gated := scores.get("gate", {}).get("not_passed_by"):
        yield Paragraph(wording.gated_sentence(gated))
    if excluded := scores.get("excluded"):
        yield Paragraph("Sets excluded from every metric:")
        yield Bullets([_exclusion(reason, counts) for reason, counts in excluded.items()])


def _exclusion(reason: str, counts: Json) -> str:
    undecided = f"; {counts['undecided']:,} could not be decided, and stay in" if counts["undecided"] else ""
    return f"{reason}: {counts['sets']:,}{undecided}"


def _gate(gate: Json, full: bool) -> Iterator[Block]:
    note = f" {gate['note']}" if full and "note" in gate else ""
    outcome = "passed" if gate["passed"] else "not passed"
    yield Paragraph([("plain", "The gate was "), ("strong", outcome), ("plain", f".{note}")])
    if full or not gate["passed"]:
        yield Bullets([_requirement(each) for each in gate["requirements"]])


def _requirement(requirement: Json) -> Line:
    held, values = wording.figure(requirement["held"]), wording.values_read(requirement["values"])
    return [("code", requirement["require"]), ("plain", f" is {held}: {values}")]


def diagnostics(results: Results) -> Iterator[Block]:
    scored = {name: scores["diagnostics"] for name, scores in owners(results).items() if scores.get("diagnostics")}
    if scored:
        yield Heading("Diagnostics (not preregistered)")
    for name, findings in scored.items():
        if len(results["models"]) > 1:
            yield Paragraph(f"{name}:")
        yield Bullets([each["text"] for each in findings])


def claim_ceiling(text: str) -> Paragraph:
    return Paragraph([("strong", "Claim ceiling."), ("plain", f" {text}")])


def amendments(recorded: Sequence[Json]) -> Iterator[Block]:
    if recorded:
        yield Heading("Amendments")
    for amendment in recorded:
        yield from (Paragraph(wording.amendment_sentence(amendment)), Bullets(amendment["changes"]))


def history(results: Results, full: bool) -> Iterator[Block]:
    provenance = results["provenance"]
    if results["deviations"]:
        yield from (Heading("Deviations"), Bullets(results["deviations"]))
    elif full:
        yield from (Heading("Deviations"), Paragraph("None was recorded."))
    if provenance["unconfirmed"]:
        yield from (Heading("Not confirmed about the server"), Bullets(provenance["unconfirmed"]))
    yield from amendments(results["amendments"])
    if earlier := provenance["earlier_runs"]:
        yield Heading("Earlier runs")
        yield Bullets([wording.earlier_run_sentence(run, provenance["fingerprint"]) for run in earlier])


def cost(results: Results) -> Iterator[Block]:
    yield from (Heading("Cost"), Paragraph(wording.cost_sentence(results["usage"])))


def background(results: Results) -> Iterator[Block]:
    protocol = results["protocol"]
    if protocol["notes"]:
        yield from (Heading("Notes"), Paragraph(protocol["notes"]))
    if protocol["checks"]:
        yield Heading("Design checks, passed before any call")
        yield Bullets([[("code", each["claim"]), ("plain", f" {each['note']}")] for each in protocol["checks"]])
    yield Heading("Provenance")
    yield Table(["Item", "Value"], list(wording.provenance_facts(results["provenance"])), 2)
