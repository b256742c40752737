"""The calls of one `execute`: from the test calls to the last reply, or to a pause."""

from __future__ import annotations

import asyncio
import logging
import sys
import time
from collections.abc import Iterator, Mapping, Sequence

from resbench.engine.budget import Budget, CostCap, UnaskedLimit
from resbench.engine.client import SessionContext
from resbench.engine.connections import Clients, connect
from resbench.engine.options import RunOptions
from resbench.engine.policy.machine import FailurePolicy
from resbench.engine.preflight import chains_turns
from resbench.engine.probes import Prober
from resbench.engine.progress import ProgressMeter
from resbench.engine.recorder import Recorder
from resbench.engine.runner import CellRunner
from resbench.engine.scheduler import Scheduler
from resbench.engine.simulation import Played, record_played
from resbench.engine.tasks import Tasks
from resbench.providers.base import Pause
from resbench.providers.endpoints import Endpoint
from resbench.store.events import CellsFailing, SessionStarted
from resbench.store.folder import RunFolder
from resbench.store.manifest import current_versions
from resbench.store.records import ParticipantKey

logger = logging.getLogger(__name__)

# Those that send, price or generate a conversation, if the session has loaded them.
_LIBRARIES = ("openai", "anthropic", "aiohttp", "genai_prices", "torch", "transformers")


class Session:
    """Runs some of a folder's cells, given by number."""

    def __init__(
        self,
        folder: RunFolder,
        todo: Sequence[int],
        endpoints: Mapping[str, Endpoint],
        options: RunOptions,
        meter: ProgressMeter,
    ) -> None:
        self.tasks = Tasks()
        self.meter = meter
        self._folder = folder
        self._plan = folder.plan
        self._todo = todo
        self._endpoints = endpoints
        self._options = options

    async def run(self, played: Iterator[Played] | None = None) -> Pause | None:
        """Returns why it stopped with cells still to run, if it did. `played` has the cells, if workers play them."""
        recorder = Recorder(self._folder, self.tasks)
        context = SessionContext(
            tasks=self.tasks,
            policy=self._make_policy(),
            options=self._options,
            budget=self._make_budget(recorder),
            log=recorder.log,
            notify=self.meter.show,
            has_one_participant=len(self._plan.participants) == 1,
        )
        syncing = asyncio.create_task(recorder.sync_regularly())
        try:
            samples = self._plan.protocol.repeats > 1
            async with connect(self._plan.participants, self._endpoints, context, samples) as clients:
                self._set_deadline()
                self.tasks.spawn(self._work(recorder, clients, context, played))
                await self.tasks.join()
        except Pause as pause:
            self.tasks.stop(pause)
        finally:
            syncing.cancel()
            recorder.close()
        logger.info("session ended: %s", self.tasks.pause or "no cell is left")
        return self.tasks.pause

    async def _work(
        self, recorder: Recorder, clients: Clients, context: SessionContext, played: Iterator[Played] | None
    ) -> None:
        self.meter.is_priced = all(client.price for client in clients.values())
        self.meter.show()
        for client in clients.values():
            address = client.endpoint.base_url if client.endpoint else "this process"
            logger.info("%s %s: %s through %s", *client.key, client.model.model, address)
            await client.provider.open(client.model)
        recorder.log(SessionStarted(versions=_loaded_versions()))
        # Every probe comes before the first observation: mending one model may change the whole plan.
        probers = await self._probe(clients)
        runner = CellRunner(recorder, clients, probers, context, self.meter)
        logger.info("%d cells to run", len(self._todo))
        if played:
            await record_played(played, runner)
        elif self._options.batch:
            from resbench.engine.batch.waves import Waves

            await Waves(self._todo, runner).run()
        else:
            limits = (self._options.concurrency, recorder.most_in_flight)
            await Scheduler(self._plan, self._todo, runner, min(filter(None, limits), default=None)).run()
        self.meter.show()
        if runner.suspended:
            raise next(iter(runner.suspended.values()))

    async def _probe(self, clients: Clients) -> dict[ParticipantKey, Prober]:
        concurrency = self._options.concurrency
        one_at_a_time = concurrency is not None and concurrency < 2 * len(clients)
        probers = {key: Prober(client, one_at_a_time) for key, client in clients.items()}
        checks = []
        for key, client in clients.items():
            needs = ("system" in self._plan.needs(client.participant), chains_turns(self._plan, client.participant))
            if probers[key].is_trusted or not any(needs):
                continue
            if one_at_a_time:
                await probers[key].check(*needs)
            else:
                checks.append(probers[key].check(*needs))
        await self.tasks.together(checks)
        return probers

    def _make_policy(self) -> FailurePolicy:
        ledger = self._folder.ledger
        models = len(self._plan.protocol.models)
        failed_before = {cell for event in ledger.journal.of(CellsFailing) for cell in event.cells}
        return FailurePolicy(
            participants=[(each.role, each.name) for each in self._plan.participants],
            models=models,
            cells_per_model=self._plan.count // models,
            patience=self._options.patience,
            proven=ledger.replies.proven,
            failed_before=failed_before,
        )

    def _make_budget(self, recorder: Recorder) -> Budget | None:
        if self._folder.manifest.max_cost is not None:
            return CostCap(recorder, self._folder.manifest.max_cost)
        if self._options.unasked_limit is not None:
            return UnaskedLimit(recorder.ledger.spend, self._options.unasked_limit)
        return None

    def _set_deadline(self) -> None:
        if self._options.deadline is not None:
            pause = Pause("deadline", "the deadline has passed", "give it more time")
            seconds = self._options.deadline - time.monotonic()
            if seconds <= 0:
                raise pause
            asyncio.get_running_loop().call_later(seconds, self.tasks.stop, pause)


def _loaded_versions() -> dict[str, str]:
    versions = current_versions()
    for name in _LIBRARIES:
        if version := getattr(sys.modules.get(name), "__version__", None):
            versions[name] = str(version)
    return versions
