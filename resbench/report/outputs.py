"""The files that a run's report is made of."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.analysis.scores import Scores
from resbench.report.html.page import DATA_FOLDER as DATA_FOLDER
from resbench.report.html.page import File, page_files
from resbench.report.markdown import as_markdown
from resbench.report.results import Results
from resbench.report.run_report import RunReport
from resbench.report.summary import full_report
from resbench.store.folder import RunFolder


def report_files(folder: RunFolder, results: Results, scores: Scores | None = None) -> Iterator[File]:
    """Each file's path inside the run, and its text in chunks that each end a line.

    Read a file's chunks before taking the next file. `scores` saves scoring the run again.
    """
    report = RunReport(folder, results, scores)
    yield "report.md", [as_markdown(full_report(report))]
    yield from page_files(report)
