"""A run's figures and tables as files for a paper: one SVG for each figure, and one LaTeX file for each table."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from resbench.report.cells import CellIndex
from resbench.report.charts.figure import file_stem
from resbench.report.definitions import definition
from resbench.report.document import Table, plain_text
from resbench.report.exhibits import Exhibits, source_line
from resbench.report.latex import as_latex
from resbench.report.reported import Analysis, Owner
from resbench.report.run_report import RunReport
from resbench.report.sections import replies, verdicts
from resbench.report.sections.metric_tables import all_rows, caveats, joint_table, notes_on, own_table, rows_of
from resbench.source.files import place_of
from resbench.store.disk import write_text
from resbench.text import listing

_MARKS = ('<svg xmlns="http://www.w3.org/2000/svg" role="img"', "% Written by resbench.")


def write_figures(report: RunReport, folder: Path) -> list[Path]:
    """Writes the files and returns their paths. It replaces only files that it could have written itself."""
    files = {folder / name: text for name, text in _files(report)}
    for path in files:
        if path.exists() and not _is_ours(path):
            raise place_of(path).refuse("this file was not written by resbench", "move it, or choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        write_text(path, [text])
    return list(files)


def _is_ours(path: Path) -> bool:
    return path.read_text(encoding="utf-8", errors="replace").startswith(_MARKS)


def _files(report: RunReport) -> Iterator[tuple[str, str]]:
    source = source_line(report)
    index = CellIndex.of(report.plan, report.replies)
    for number, figure in enumerate(Exhibits(report, index).in_order(), 1):
        yield figure.file_name(number), figure.svg(source) + "\n"
    for number, (name, caption, table) in enumerate(_tables(report), 1):
        stem = f"{number:02}-{file_stem(name)}"
        label = f"{file_stem(report.plan.protocol.id)}-{stem}"
        yield f"table-{stem}.tex", as_latex(table, f"{caption} {source}", label)


def _tables(report: RunReport) -> Iterator[tuple[str, str, Table]]:
    """Each with a name and a caption."""
    analysis = report.analysis
    for table in verdicts.label_tables(analysis):
        yield "labels", "The labels that the decision rules gave.", table
    if hypotheses := report.results["hypotheses"]:
        yield "hypotheses", "The predictions, and whether each held.", verdicts.hypothesis_table(hypotheses)
    for owner in analysis.owners:
        if rows := all_rows(owner):
            yield f"measures {owner.name}", f"Measures, {owner.name}.", joint_table(rows)
    for name, owners in analysis.metrics():
        if rows := rows_of(name, owners):
            yield name, _metric_caption(analysis, name, owners), own_table(rows)
    for owner in analysis.models:
        conditions = owner.scores["conditions"]
        table = replies.condition_table(conditions, with_usage=False)
        yield f"conditions {owner.name}", f"Cells by condition, {owner.name}.", table
        if outcomes := replies.outcome_table(conditions):
            yield f"outcomes {owner.name}", f"Outcomes of each turn, {owner.name}.", outcomes


def _metric_caption(analysis: Analysis, name: str, owners: list[Owner]) -> str:
    reported = owners[0].metrics[name]
    words = plain_text(definition(owners[0].scheme.metrics[name], analysis.say))
    sentences = [f"{name}, {listing(owner.name for owner in owners)}: {words}", *caveats(reported)]
    if reported.get("model_labelled"):
        sentences.append("The values are model-labelled.")
    return " ".join([*sentences, *notes_on(name, owners)])
