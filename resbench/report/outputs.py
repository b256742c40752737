"""The files that a run's report is made of."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from resbench.analysis.scores import Scores
from resbench.report.html.page import html_chunks
from resbench.report.markdown import as_markdown
from resbench.report.results import Results
from resbench.report.summary import summary
from resbench.store.folder import RunFolder

DATA_FOLDER = "report-data"


def report_files(
    folder: RunFolder, results: Results, scores: Scores | None = None
) -> Iterator[tuple[str, Iterable[str]]]:
    """Each file's path inside the run, and its text in chunks that each end a line.

    Read a file's chunks before taking the next file. `scores` saves scoring the run again.
    """
    yield "report.md", [as_markdown(summary(results))]
    yield "report.html", html_chunks(folder, results)
