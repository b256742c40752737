"""A run's folder, opened."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from resbench.analysis.rows import TidyRows
from resbench.api.gc_tuning import bulk_work
from resbench.api.study import PathLike
from resbench.plan.plan import Plan
from resbench.problems import InputError, Place, UsageError
from resbench.source.files import display_path, place_of
from resbench.store.events import Closed, Peeked, Reanalysed, Stamped
from resbench.store.folder import RunFolder, holding
from resbench.store.manifest import MANIFEST
from resbench.store.opening import open_folder, reanalyses
from resbench.text import Json, counted

if TYPE_CHECKING:  # scoring loads NumPy and SciPy, which an export does without
    from resbench.report.results import Results, Scored, Status


class Unwritable(InputError):
    """The folder is read-only, or a live run holds it. It can still be read."""


class Run:
    """A run as it was when it was opened. Its results come from its records, unless an earlier version labelled it."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    @property
    def path(self) -> Path:
        """The run's folder."""
        return self._folder.path

    @property
    def results(self) -> Results:
        """What results.json holds."""
        return self._scored.results

    @property
    def status(self) -> Status:
        """Complete, incomplete or closed."""
        return self.results["status"]

    @property
    def standing(self) -> str:
        """How the run stands to its frozen plan, such as preregistered."""
        return self.results["standing"]

    @property
    def labels(self) -> dict[str, dict[str, str]]:
        """By model, then by classification. Empty while the run is incomplete."""
        from resbench.report.results import labels_of

        return labels_of(self.results)

    @property
    def reanalysis_count(self) -> int:
        """How many changed analyses the run keeps."""
        return len(self._folder.ledger.journal.of(Reanalysed))

    @property
    def is_read_differently_today(self) -> bool:
        """Whether an earlier version labelled it, and today's methods, which `rows` follows, give other values."""
        from resbench.report.changed_methods import changed_methods

        if not changed_methods(self._folder):
            return False
        return any(each.get("cause") == "version" for each in self.results["reanalyses"])

    def rows(self, *, peek: bool = False, reanalysis: int | None = None, rounds: bool = False) -> TidyRows:
        """One tidy row for each cell, or for each round, under the first analysis or the numbered reanalysis.

        On an incomplete run this is a look at interim results, and needs `peek`.
        """
        plan = self._folder.plan if reanalysis is None else self._reanalysis(reanalysis)
        if rounds and not plan.protocol.presentation.loops:
            raise UsageError("this protocol has no loop, so it has no rounds; leave out --rounds")
        if peek:
            self._record_peek()
        else:
            self._require_ended("finish it, or add --peek (in Python, peek=True), which is recorded as a deviation")
        folder = self._folder
        return TidyRows(plan, folder.ledger.replies, folder.ledger.is_closed, folder.manifest.own_shard, rounds)

    @bulk_work()
    def export(self, to: PathLike, *, peek: bool = False, reanalysis: int | None = None, rounds: bool = False) -> int:
        """Writes the rows to a .csv or .jsonl file, and returns their number."""
        from resbench.report.export import check_destination, export_rows

        check_destination(Path(to))
        return export_rows(self.rows(peek=peek, reanalysis=reanalysis, rounds=rounds), Path(to))

    def report(self) -> None:
        """Rebuilds results.json, report.md and report.html."""
        with self._changing():
            pass  # leaving it writes the reports

    @bulk_work()
    def figures(self, folder: PathLike) -> list[Path]:
        """Writes each of the report's figures as SVG and each table as LaTeX, and returns their paths."""
        from resbench.report.publication import write_figures
        from resbench.report.run_report import RunReport

        self._require_ended("finish it first")
        return write_figures(RunReport(self._folder, self.results, self._scored.scores), Path(folder))

    def peek(self) -> Results:
        """The metrics so far, without labels. On an incomplete run this is recorded as a deviation."""
        from resbench.report.results import Scored

        self._record_peek()
        return Scored(self._folder, peek=True).results if self._is_interim() else self.results

    def close(self) -> None:
        """Ends a run that cannot be finished, as a deviation. Its unfinished cells count as failed."""
        with self._changing() as folder:
            if folder.manifest.shard:
                raise self._place.refuse("a shard cannot be closed, because it has no label", "resume it, then merge")
            if left := self._unfinished():
                folder.log(Closed(unfinished=left))

    @cached_property
    @bulk_work()
    def _scored(self) -> Scored:
        from resbench.report.results import Scored

        return Scored(self._folder)

    def _stamp(self, url: str) -> None:
        """Gets a timestamp for the last record, unless the run has one from this service."""
        from resbench.trail import stamps

        message = stamps.records_message(self._folder)
        for event in self._folder.ledger.journal.of(Stamped):
            if event.stamp["message"] == message and url.startswith(event.stamp["url"]):
                return
        fix = "the run is finished and safe; check the address, and the same command asks again with no other call"
        with self._changing() as folder:
            folder.log(Stamped(stamp=stamps.get_stamp(url, message, self._place, fix)))

    @property
    def _place(self) -> Place:
        return place_of(self.path / MANIFEST)

    def _unfinished(self) -> int:
        ledger = self._folder.ledger
        return 0 if ledger.is_closed else sum(1 for _ in ledger.replies.unfinished(None))

    def _is_interim(self) -> bool:
        return bool(self._folder.manifest.shard or self._unfinished())

    def _reanalysis(self, number: int) -> Plan:
        if not 1 <= number <= (count := self.reanalysis_count):
            raise UsageError(f"there is no reanalysis {number}; this run has {count or 'none'}")
        return reanalyses(self._folder)[number - 1][1]

    def _record_peek(self) -> None:
        if not self._is_interim():
            return
        with self._changing() as folder:
            if self._is_interim():  # asked again, now that nobody else can write
                planned = folder.plan.count
                folder.log(Peeked(finished=planned - self._unfinished(), planned=planned))

    def _require_ended(self, fix: str) -> None:
        if shard := self._folder.manifest.own_shard:
            raise self._place.refuse(f"this is shard {shard}, not a whole run", "merge the shards first")
        if left := self._unfinished():
            raise self._place.refuse(f"the run has {counted(left, 'cell')} still to run", fix)

    @contextmanager
    def _changing(self) -> Iterator[RunFolder]:
        with bulk_work(), self._held():
            if self._folder.is_stale():
                self._folder = open_folder(self.path, self._folder.plan)
            with closing(self._folder) as folder:
                before = folder.journal.count
                yield folder
                if folder.journal.count != before:
                    folder.checkpoint()
            self._write_reports()

    @contextmanager
    def _held(self) -> Iterator[None]:
        if not os.access(self.path, os.W_OK):
            raise Unwritable([self._place.problem("this folder is read-only", "work on a copy")])
        with ExitStack() as stack:
            try:
                stack.enter_context(holding(self.path))
            except InputError as busy:
                raise Unwritable(busy.problems) from None
            yield

    def _write_reports(self) -> None:
        from resbench.report.files import write_reports

        self.__dict__.pop("_scored", None)
        write_reports(self._scored)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Run {display_path(self.path)}>"


@bulk_work()
def open_run(path: PathLike) -> Run:
    """Opens a run's folder, and checks its hash chain. It writes nothing."""
    return Run(open_folder(Path(path).absolute(), trusts_copy=True))


def as_run(run: Run | PathLike) -> Run:
    """The run itself, or the one in this folder."""
    return run if isinstance(run, Run) else open_run(run)


@bulk_work()
def compare(runs: Sequence[Run | PathLike]) -> Json:
    """Finished runs side by side, with the cells whose answers differ."""
    from resbench.report.compare import compare_runs

    opened = [] if isinstance(runs, str | os.PathLike) else [as_run(run) for run in runs]
    if len(opened) < 2:
        raise UsageError("give two or more runs to compare")
    for run in opened:
        run._require_ended("finish it first")
    return compare_runs([(display_path(run.path), run._folder, run.results) for run in opened])


@bulk_work()
def merge(shards: Sequence[Run | PathLike], out: PathLike) -> Run:
    """Joins all the shards of one run in a new folder. If it was interrupted, the same call completes it."""
    from resbench.trail.merge import merge_shards

    if not shards or isinstance(shards, str | os.PathLike):
        raise UsageError("give a list of the shards to merge")
    run = Run(merge_shards([Path(shard) for shard in shards], Path(out).absolute()))
    run._write_reports()
    return run
