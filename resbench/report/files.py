"""Writes the files that are derived from a run's records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from resbench.report.html.packing import comparable
from resbench.report.outputs import DATA_FOLDER, report_files
from resbench.report.results import Scored
from resbench.store.disk import json_text, write_text
from resbench.store.stored_results import RESULTS, keep_results


def write_reports(scored: Scored) -> None:
    """Writes results.json and the reports, once the results of any other version are safe."""
    folder = scored.folder.path
    keep_results(folder)
    write_text(folder / RESULTS, [json_text(scored.results)])
    stale = set((folder / DATA_FOLDER).glob("*"))
    for name, chunks in report_files(scored.folder, scored.results, scored.scores):
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        write_text(path, chunks)
        stale.discard(path)
    for path in stale:
        path.unlink()


def comparable_lines(chunks: Iterable[str]) -> Iterator[str]:
    """A report's lines, in a form that is the same on every machine. A chunk ends at the end of a line."""
    for chunk in chunks:
        yield from map(comparable, chunk.removesuffix("\n").split("\n"))
