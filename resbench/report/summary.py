"""A run's results as a document: in full for report.md and report.html, and in brief for the terminal."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from resbench.report import wording
from resbench.report.document import Block, Box, Bullets, Figures, Heading, Paragraph, link, strong
from resbench.report.run_report import RunReport
from resbench.report.sections import design, highlights, history, measures, opening, replies, verdicts
from resbench.text import Json

if TYPE_CHECKING:
    from resbench.report.exhibits import Exhibits

_READ_TODAY = (
    "These values were stored by an earlier version of resbench. The lists of units, the figures of distributions and"
    " the conversations are read by this version, and so match the recomputed values further down."
)


def full_report(report: RunReport) -> Iterator[Block]:
    """Everything but the figures and conversations."""
    yield from overview(report)
    yield from findings(report, exhibits=None)
    yield from record(report)


def overview(report: RunReport) -> Iterator[Block]:
    """What a reader needs first: whether the run is preregistered, and what it found."""
    results = report.results
    about = results["protocol"]
    yield Heading(about["title"], 1)
    yield opening.preregistration(results)
    yield opening.facts(results, report.plan.protocol)
    if about["question"]:
        yield Box("question", [Paragraph(about["question"])])
    if progress := wording.progress_sentence(results):
        yield Paragraph(strong(progress))
        yield from verdicts.warnings(results, report.analysis)
        return
    yield Heading("Findings")
    yield from verdicts.warnings(results, report.analysis)
    yield from design.unblinded_judges(report.plan.protocol)
    if tables := list(verdicts.label_tables(report.analysis)):
        yield Box("overview", tables)
    else:
        yield Paragraph("This protocol has no decision rules, so its findings are its measures.")
    for number, (entry, later) in enumerate(report.reanalyses, 1):
        title = link(_reanalysis_title(number, entry), f"reanalysis-{number}")
        yield from verdicts.changed_labels(report.analysis, later, title)
    if hypotheses := results["hypotheses"]:
        yield verdicts.hypothesis_table(hypotheses)
    yield from highlights.serious_diagnostics(report.analysis)
    yield from opening.claim_ceiling(about["claim_ceiling"])
    yield from highlights.main_measures(report.analysis, about["primary"])


def findings(report: RunReport, exhibits: Exhibits | None) -> Iterator[Block]:
    """The grounds for the overview. `exhibits` adds what only a page can show."""
    analysis = report.analysis
    if report.has_ended:
        yield from design.design(report, with_stimuli=exhibits is not None)
        if reasons := list(verdicts.reasons(analysis)):
            yield Heading("Why these labels", anchor="labels")
            yield Paragraph("Each label is given by the first of its rules that holds. ✓ holds, and ✗ does not.")
            yield from reasons
        if described := list(measures.measures(analysis, report.results["protocol"]["primary"], exhibits)):
            yield Heading("Measures", anchor="measures")
            if exhibits and any(entry["cause"] == "version" for entry, _ in report.reanalyses):
                yield Box("warning", [Paragraph(_READ_TODAY)])
            yield from measures.method_notes(analysis)
            yield from described
    yield Heading("Replies by condition", anchor="replies")
    if exhibits:
        yield Figures(exhibits.of_replies)
    for owner in analysis.models:
        yield Heading(owner.name, 3)
        yield from replies.reply_tables(owner, with_usage=True)
    yield from replies.diagnostics(analysis)
    for number, (entry, later) in enumerate(report.reanalyses, 1):
        yield from _reanalysis_heading(number, entry)
        yield from verdicts.reasons(later)
        yield from measures.measures(later, primary=(), exhibits=None)


def record(report: RunReport) -> Iterator[Block]:
    """How the run came about."""
    results = report.results
    yield from history.history(results)
    yield from history.design_checks(results, report.analysis)
    yield from history.cost(results)
    yield from history.provenance(results)


def brief_report(report: RunReport) -> Iterator[Block]:
    """For a terminal, where the end of the output is what stays in view: the labels come last."""
    results = report.results
    analysis = report.analysis
    yield Heading(results["protocol"]["title"], 1)
    yield opening.preregistration(results)
    if progress := wording.progress_sentence(results):
        yield Paragraph(strong(progress))
    for owner in analysis.owners:
        yield Heading(owner.name)
        if owner.model is not None:
            yield from replies.reply_tables(owner, with_usage=False)
        yield from measures.brief_measures(owner)
    yield from replies.diagnostics(analysis)
    yield from history.history(results)
    yield from history.cost(results)
    if not report.has_ended:
        yield from verdicts.warnings(results, analysis)
        return
    if reasons := list(verdicts.brief_reasons(analysis)):
        yield Heading(f"Labels (standing: {results['standing']})")
    yield from verdicts.warnings(results, analysis)
    yield from reasons
    yield from verdicts.brief_hypotheses(results["hypotheses"])
    yield from design.unblinded_judges(report.plan.protocol)
    yield from opening.claim_ceiling(results["protocol"]["claim_ceiling"])
    for number, (entry, later) in enumerate(report.reanalyses, 1):
        yield from _reanalysis_heading(number, entry)
        for owner in later.owners:
            if table := list(measures.brief_measures(owner)):
                yield Paragraph(f"{owner.name}, under reanalysis {number}:")
                yield from table
        yield from verdicts.brief_reasons(later)


def _reanalysis_title(number: int, entry: Json) -> str:
    if entry["cause"] == "version":
        return f"Recomputed by resbench {entry['version']}"
    return f"Reanalysis {number} ({entry['standing']}, not preregistered)"


def _reanalysis_heading(number: int, entry: Json) -> Iterator[Block]:
    yield Heading(_reanalysis_title(number, entry), anchor=f"reanalysis-{number}")
    if entry["cause"] == "version":
        yield Paragraph("The labels above were stored by an earlier version, and stay the run's result. Since then:")
    else:
        yield Paragraph(f"Changed on {entry['at'][:10]}, after replies existed:")
    if entry["changes"]:
        yield Bullets(entry["changes"])
