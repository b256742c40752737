"""One `execute` on a folder: what is left to run, under which cap, and at which addresses."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace

from resbench.engine import preflight
from resbench.engine.driver import INTERRUPTED, drive
from resbench.engine.options import RunOptions
from resbench.engine.progress import Progress, ProgressMeter
from resbench.engine.session import Session
from resbench.engine.simulation import is_large_rehearsal, playing
from resbench.plan.plan import Plan, Shard
from resbench.providers.base import Pause
from resbench.providers.endpoints import Endpoint
from resbench.store.events import Moved
from resbench.store.folder import RunFolder


class Execution:
    """Checks that a plan can be run, and then runs whatever a folder still lacks."""

    def __init__(
        self,
        plan: Plan,
        shard: Shard | None,
        options: RunOptions,
        cap: float | None,
        yes: bool,
        confirm: Callable[[str], bool] | None,
    ) -> None:
        self.plan = plan
        self._shard = shard
        self._options = options
        self._cap = cap
        self._yes = yes
        self._confirm = confirm
        self._cells = plan.order if shard is None else array("i", (cell.number for cell in plan.cells(shard)))
        self._endpoints: dict[str, Endpoint] | None = None

    def prepare(self, todo: Sequence[int] | None = None) -> dict[str, Endpoint]:
        """Makes every check that can refuse before a folder is made or a call is sent. Returns the endpoints."""
        if self._endpoints is not None:
            return self._endpoints
        batch = self._options.batch
        if batch:
            preflight.check_batchable(self.plan)
        self._endpoints = preflight.find_endpoints(self.plan)
        if self._cap is not None:
            preflight.check_priced(self.plan, batch)
        elif not self._yes:
            cells = self._cells if todo is None else todo
            if not preflight.obtain_consent(self.plan, cells, batch, self._confirm):
                self._options = replace(self._options, unasked_limit=preflight.UNASKED_LIMIT_DOLLARS)
        return self._endpoints

    def run(self, folder: RunFolder, on_progress: Callable[[Progress], None] | None) -> Pause | None:
        """Makes the calls that are left. Returns why it stopped early, if it did."""
        ledger = folder.ledger
        if ledger.has_ended(self._shard):
            return None
        todo = self._cells
        if folder.records.count:
            todo = array("i", (cell.number for cell in ledger.replies.unfinished(self._shard)))
        if self._cap is None:
            self._cap = folder.manifest.max_cost  # it holds until another is given
        if ledger.journal.open_batches():  # calling directly would draw their cells twice
            self._options = replace(self._options, batch=True)
        endpoints = self.prepare(todo)
        _note_addresses(folder, endpoints)
        folder.manifest.max_cost = self._cap
        folder.manifest.write(folder.path)
        meter = ProgressMeter(ledger.spend, len(self._cells), len(self._cells) - len(todo), on_progress)
        session = Session(folder, todo, endpoints, self._options, meter)
        with playing(ledger, todo) if is_large_rehearsal(self.plan, todo) else nullcontext() as played:
            pause = drive(session.run(played), session.tasks, meter.show)
        if pause and pause.cause != INTERRUPTED and ledger.has_ended(self._shard):
            return None  # the calls in flight at a deadline were the last
        return pause


def _note_addresses(folder: RunFolder, endpoints: Mapping[str, Endpoint]) -> None:
    for name, endpoint in endpoints.items():
        before = folder.manifest.endpoints.get(name, {}).get("base_url", endpoint.base_url)
        if before != endpoint.base_url and folder.ledger.has_observations:
            folder.log(Moved(provider=name, before=before, after=endpoint.base_url))
        folder.manifest.endpoints[name] = {"base_url": endpoint.base_url}


def is_worth_keeping(folder: RunFolder, pause: Pause) -> bool:
    """Whether a new run that paused holds anything that a resume, or the cap, would need."""
    if pause.cause == "failing":  # its fix may be to close the run
        return True
    spend = folder.ledger.spend
    if folder.ledger.has_observations or spend.total.calls > spend.probes.calls:
        return True
    return folder.manifest.max_cost is not None and bool(spend.total.nanodollars or spend.unsettled)
