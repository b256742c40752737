"""The calls of one sitting: from the probes to the last reply, or to a pause."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from resbench.adapters.services import service_of
from resbench.engine.budget import Budget
from resbench.engine.control import Control
from resbench.engine.doubts import Doubts
from resbench.engine.lane import Lane, Shared
from resbench.engine.pacing import Pacer
from resbench.engine.preflight import CONSENT
from resbench.engine.probes import Prober
from resbench.engine.recorder import Recorder
from resbench.engine.scheduler import Scheduler
from resbench.engine.settings import Settings
from resbench.engine.turns import CellRunner, LaneKey
from resbench.model_spec import ModelSpec
from resbench.providers.calls import Pause, Provider
from resbench.providers.endpoints import Endpoint
from resbench.providers.local.provider import BATCH, Local
from resbench.providers.prices import price_of
from resbench.providers.simulated import Simulated
from resbench.store.folder import RunFolder
from resbench.store.spend import NANO
from resbench.text import dollars


@dataclass(frozen=True)
class Progress:
    """All that is shown while a run is under way. It has no result in it, so it cannot tempt anyone to stop."""

    cells: int
    finished: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    notice: str = ""


class Session:
    def __init__(
        self,
        folder: RunFolder,
        todo: Sequence[int],
        cells: int,
        endpoints: Mapping[str, Endpoint],
        settings: Settings,
        on_progress: Callable[[Progress], None] | None,
    ) -> None:
        self.control = Control()
        self._folder, self._plan, self._todo, self._cells = folder, folder.plan, todo, cells
        self._endpoints, self._settings, self._on_progress = endpoints, settings, on_progress
        self._finished = cells - len(todo)
        self._spent_before = folder.ledger.spend.total.nanodollars
        self._is_priced = True
        self._shown_at = 0.0
        self._providers: dict[str, Provider] = {}

    async def run(self) -> Pause | None:
        control, settings = self.control, self._settings
        recorder = Recorder(self._folder, control)
        cap = self._folder.manifest.max_cost
        shared = Shared(control, recorder, None if cap is None else Budget(recorder, cap), settings, self.notice)
        doubts = Doubts(recorder)
        syncing = asyncio.create_task(recorder.sync_regularly())
        if settings.deadline is not None:
            pause = Pause("deadline", "the deadline has passed", "give it more time")
            asyncio.get_running_loop().call_later(settings.deadline - time.monotonic(), control.stop, pause)
        try:
            control.spawn(self._work(shared, doubts))
            await control.drain()
            return control.pause
        finally:
            syncing.cancel()
            for provider in self._providers.values():
                await provider.close()
            recorder.close()

    def notice(self, text: str = "") -> None:
        self._shown_at = time.monotonic()
        if self._on_progress:
            total = self._folder.ledger.spend.total
            cost = total.cost if self._is_priced else None
            self._on_progress(
                Progress(self._cells, self._finished, total.input_tokens, total.output_tokens, cost, text)
            )

    def _check_unasked_spend(self) -> None:
        spent = (self._folder.ledger.spend.total.nanodollars - self._spent_before) / NANO
        if (limit := self._settings.unasked_limit) and spent > limit:
            self.control.stop(Pause("consent", f"it has cost {dollars(spent)}, far more than was estimated", CONSENT))

    def _cell_finished(self) -> None:
        self._finished += 1
        self._check_unasked_spend()
        if time.monotonic() - self._shown_at > 0.1:
            self.notice()

    async def _work(self, shared: Shared, doubts: Doubts) -> None:
        lanes = self._lanes(shared)
        self._is_priced = all(lane.price for lane in lanes.values())
        self.notice()
        for lane in lanes.values():
            await lane.provider.open(lane.model)
        # Every probe comes before the first observation: mending one model may change the whole plan.
        if self._settings.concurrency is not None and self._settings.concurrency < 2 * len(lanes):
            for (is_judge, _), lane in lanes.items():
                await self._probe(lane, is_judge, one_at_a_time=True)
        else:
            await self.control.together(self._probe(lane, is_judge, False) for (is_judge, _), lane in lanes.items())
        runner = CellRunner(shared.recorder, lanes, doubts)
        if self._settings.batch:
            from resbench.engine.batch.waves import run_waves

            await run_waves(lanes, self._todo, runner, doubts, self._recount)
        else:
            pacers = [lanes[False, model.name].pacer for model in self._plan.protocol.models]
            limits = self._settings.concurrency, shared.recorder.most_in_flight
            concurrency = min(filter(None, limits), default=None)
            await Scheduler(
                self._plan, self._todo, pacers, runner, doubts, self.control, concurrency, self._cell_finished
            ).run()
        self.notice()

    def _recount(self) -> None:
        ledger = self._folder.ledger
        self._finished = self._cells - sum(not ledger.is_finished(self._plan.cell(number)) for number in self._todo)
        self._check_unasked_spend()
        self.notice()

    def _lanes(self, shared: Shared) -> dict[LaneKey, Lane]:
        lanes, subjects = {}, len(self._plan.protocol.models)
        pacers: dict[tuple[str, str], Pacer] = {}
        for number, model in enumerate(self._plan.speakers):
            pacer = pacers.setdefault((model.provider, model.model), self._pacer(model))
            endpoint = self._endpoints.get(model.provider)
            lanes[number >= subjects, model.name] = Lane(
                model, self._provider(model), endpoint, price_of(model), pacer, shared
            )
        return lanes

    def _pacer(self, model: ModelSpec) -> Pacer:
        if fixed := self._settings.concurrency or (BATCH if model.provider == "local" else None):
            return Pacer(fixed, fixed)
        service = service_of(model.provider)
        return Pacer(service.first_window, service.max_window)

    def _provider(self, model: ModelSpec) -> Provider:
        name = model.provider
        if name not in self._providers:
            if name == "simulated":
                self._providers[name] = Simulated()
            elif name == "local":
                self._providers[name] = Local(samples=self._plan.protocol.repeats > 1)
            else:
                from resbench.providers.hosted import Hosted

                self._providers[name] = Hosted(self._endpoints[name])
        return self._providers[name]

    async def _probe(self, lane: Lane, is_judge: bool, one_at_a_time: bool) -> None:
        protocol = self._plan.protocol
        has_system = protocol.system is not None and not is_judge
        chains = lane.model.chains and sum(turn.judge is None for turn in protocol.turns) > 1
        if lane.endpoint and not lane.endpoint.is_openai and (has_system or chains):
            await Prober(lane, one_at_a_time).check(has_system, chains)
