"""One call of `execute` on a folder: what is left to run, under which cap, and at which addresses."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from dataclasses import replace

from resbench.engine import preflight
from resbench.engine.driver import INTERRUPTED, drive
from resbench.engine.session import Progress, Session
from resbench.engine.settings import Settings
from resbench.plan.plan import Plan, Shard
from resbench.providers.calls import Pause
from resbench.providers.endpoints import Endpoint
from resbench.store.folder import RunFolder


class Sitting:
    def __init__(
        self,
        plan: Plan,
        shard: Shard | None,
        settings: Settings,
        cap: float | None,
        yes: bool,
        confirm: Callable[[str], bool] | None,
    ) -> None:
        self.plan, self._shard, self._settings = plan, shard, settings
        self._cap, self._yes, self._confirm = cap, yes, confirm
        self._own = plan.order if shard is None else array("i", (cell.number for cell in plan.cells(shard)))
        self._endpoints: dict[str, Endpoint] | None = None

    def prepare(self, todo: Sequence[int] | None = None) -> dict[str, Endpoint]:
        """Everything that can refuse before a folder is made or a call is sent."""
        if self._endpoints is None:
            plan, batch = self.plan, self._settings.batch
            if batch:
                preflight.check_batchable(plan)
            self._endpoints = preflight.find_endpoints(plan)
            if self._cap is not None:
                preflight.check_priced(plan, batch)
            elif not self._yes:
                cells = self._own if todo is None else todo
                if not preflight.obtain_consent(plan, cells, batch, self._confirm):
                    self._settings = replace(self._settings, unasked_limit=preflight.UNASKED_LIMIT_DOLLARS)
        return self._endpoints

    def carry_out(self, folder: RunFolder, on_progress: Callable[[Progress], None] | None) -> Pause | None:
        ledger, manifest = folder.ledger, folder.manifest
        if ledger.is_closed:
            return None
        if not (todo := array("i", (cell.number for cell in ledger.unfinished(self._shard)))):
            return None
        if self._cap is None:
            self._cap = manifest.max_cost  # it holds until another is given
        if ledger.open_batches():  # calling directly would draw their cells twice
            self._settings = replace(self._settings, batch=True)
        endpoints = self.prepare(todo)
        for name, endpoint in endpoints.items():
            before = manifest.endpoints.get(name, {}).get("base_url", endpoint.base_url)
            if before != endpoint.base_url and ledger.has_observations:
                folder.log("moved", provider=name, before=before, after=endpoint.base_url)
            manifest.endpoints[name] = {"base_url": endpoint.base_url}
        manifest.max_cost = self._cap
        manifest.write(folder.path)
        pause = drive(Session(folder, todo, len(self._own), endpoints, self._settings, on_progress))
        # The calls in flight at a deadline may have been the last.
        return None if pause and pause.cause != INTERRUPTED and ledger.has_ended(self._shard) else pause


def is_worth_keeping(folder: RunFolder, pause: Pause) -> bool:
    if pause.cause == "failing":  # its fix may be to close the run
        return True
    ledger = folder.ledger
    counts_against_cap = folder.manifest.max_cost is not None and (
        ledger.spend.total.nanodollars or ledger.spend.unsettled
    )
    return bool(ledger.has_observations or ledger.spend.total.calls > ledger.spend.probes.calls or counts_against_cap)
