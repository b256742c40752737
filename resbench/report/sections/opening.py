"""The top of a report: what the study asked, and whether it was preregistered."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.protocol.model import Protocol
from resbench.report import wording
from resbench.report.document import Block, Box, Paragraph, RichText, dim, joined, link, sentence, strong
from resbench.report.results import Results
from resbench.text import counted


def facts(results: Results, protocol: Protocol) -> Paragraph:
    """The study's id, size and date."""
    sizes = [
        counted(len(protocol.models), "model"),
        counted(len(protocol.conditions), "condition"),
        counted(len(protocol.scenarios.ids), "scenario"),
    ]
    if protocol.repeats > 1:
        sizes.append(counted(protocol.repeats, "repeat"))
    day = results["provenance"]["started"][:10]
    date = f"run on {day}"
    if results["usage"]["includes_imported"]:
        date = f"replies of unknown date, imported on {day}"
    cells = counted(results["progress"]["planned"], "cell")
    return Paragraph(dim(f"{protocol.id} · {' × '.join(sizes)} · {cells} · {date}"))


def preregistration(results: Results) -> Box:
    """Whether the run is preregistered, yes or no, and why."""
    standing = results["standing"]
    is_preregistered = results["preregistration"]["is_preregistered"]
    answer = "yes" if is_preregistered else "no"
    why = results["preregistration"]["why"]
    blocks = [Paragraph(sentence(strong(f"Preregistered: {answer}."), f" Standing: {standing}. {why}"))]
    if results["status"] == "closed":
        blocks.append(Paragraph("The run was closed before it had finished. Its unfinished cells count as failed."))
    if listed := list(_listed_below(results)):
        blocks.append(Paragraph(sentence("Listed below: ", joined(", ", listed), ".")))
    return Box(answer, blocks, "preregistration")


def _listed_below(results: Results) -> Iterator[RichText]:
    if deviations := results["deviations"]:
        yield link(counted(len(deviations), "deviation"), "deviations")
    if amendments := results["amendments"]:
        yield link(counted(len(amendments), "amendment"), "amendments")
    if earlier := results["provenance"]["earlier_runs"]:
        text = counted(len(earlier), "earlier run")
        if seen := max(run.get("cells_seen", 0) for run in earlier):
            text += f" (with up to {wording.rough_share(seen)} of these cells)"
        yield link(text, "earlier-runs")
    if later := results["reanalyses"]:
        yield link(counted(len(later), "reanalysis", "reanalyses"), "reanalysis-1")
    if changed := results["changed_methods"]:
        yield link(counted(len(changed), "changed method"), "changed-methods")


def claim_ceiling(text: str) -> Iterator[Block]:
    """The authors' own limit on what the results can show."""
    if text:
        yield Box("ceiling", [Paragraph(sentence(strong("Claim ceiling."), f" {text}"))])
