"""All that a run's reports are written from."""

from __future__ import annotations

from functools import cached_property

from resbench.analysis.cells import conversation_of
from resbench.analysis.scores import Scores
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell
from resbench.report.reported import Analysis
from resbench.report.results import Results
from resbench.report.retried import RetriedReplies
from resbench.store.folder import RunFolder
from resbench.store.opening import reanalyses
from resbench.text import Json


class RunReport:
    """A run's folder and its results. Passing the `scores` that gave them saves scoring the run again."""

    def __init__(self, folder: RunFolder, results: Results, scores: Scores | None = None) -> None:
        self.results = results
        self.plan = folder.plan
        self.replies = folder.ledger.replies
        self.retried = RetriedReplies(folder)
        self.analysis = Analysis(results, folder.plan.protocol)
        self.has_ended = results["status"] != "incomplete"
        self._folder = folder
        self._scores = scores

    def conversation(self, cell: Cell) -> Conversation:
        """The cell as it was recorded."""
        return conversation_of(self.plan, cell, self.replies[cell.number], ended=self.has_ended)

    @cached_property
    def scores(self) -> Scores:
        """The first analysis with its units, as this version of resbench computes it."""
        return self._scores or Scores(self.plan, self.replies)

    @cached_property
    def reanalyses(self) -> list[tuple[Json, Analysis]]:
        """Each later analysis: its entry in results.json, and its scores."""
        changed = iter(reanalyses(self._folder) if self.results["reanalyses"] else ())
        found = []
        for number, entry in enumerate(self.results["reanalyses"], 1):
            plan = self.plan if entry["cause"] == "version" else next(changed)[1]
            found.append((entry, Analysis(entry, plan.protocol, prefix=f"reanalysis-{number}-")))
        return found
