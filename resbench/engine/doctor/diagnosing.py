"""Checks every participant of a plan. Nothing is written, and no run is touched."""

from __future__ import annotations

from dataclasses import replace

from resbench.adapters.services import IN_PROCESS
from resbench.engine.client import SessionContext
from resbench.engine.connections import connect
from resbench.engine.doctor.checks import ModelChecks
from resbench.engine.doctor.findings import Checkup, Diagnosis, Finding
from resbench.engine.driver import drive
from resbench.engine.options import RunOptions
from resbench.engine.policy.machine import FailurePolicy
from resbench.engine.tasks import Tasks
from resbench.plan.participant import Participant
from resbench.plan.plan import Plan
from resbench.providers.base import Pause
from resbench.providers.endpoints import Endpoint, endpoint_of
from resbench.store.spend import Spend

_PATIENCE = 15.0  # seconds; somebody is waiting for the answer


def diagnose(plan: Plan) -> Diagnosis:
    """Checks every participant's model."""
    tasks = Tasks()
    diagnosis = drive(_diagnose(plan, tasks), tasks, notify=lambda text: None)
    if diagnosis is None:
        raise KeyboardInterrupt
    return diagnosis


async def _diagnose(plan: Plan, tasks: Tasks) -> Diagnosis | None:
    """None if it was interrupted."""
    endpoints: dict[str, Endpoint] = {}
    findings: dict[Participant, list[Finding]] = {}
    for participant in plan.participants:
        provider = participant.model.provider
        if provider == "simulated":
            findings[participant] = [Finding("connection", "works", "a simulated model needs no check")]
        elif provider not in IN_PROCESS:
            try:
                endpoints[provider] = endpoint_of(provider)
            except Pause as pause:
                findings[participant] = [Finding("connection", "fails", pause.message, pause.fix)]
    reachable = [each for each in plan.participants if each not in findings]
    spend = Spend()
    options = RunOptions()
    options = replace(options, patience=min(options.patience, _PATIENCE))
    keys = [(each.role, each.name) for each in reachable]
    context = SessionContext(
        tasks,
        FailurePolicy(keys, models=0, cells_per_model=0, patience=options.patience),
        options,
        budget=None,
        log=spend.add_event,
        notify=lambda text: None,
        has_one_participant=len(plan.participants) == 1,
    )
    async with connect(reachable, endpoints, context, samples=plan.protocol.repeats > 1) as clients:
        running = {each.participant: tasks.spawn(ModelChecks(plan, each).run()) for each in clients.values()}
        await tasks.join()
    if tasks.pause:
        return None
    for participant, task in running.items():
        findings[participant] = task.result()
    checkups = []
    for participant in plan.participants:
        provider = participant.model.provider
        address = endpoints[provider].base_url if provider in endpoints else None
        checkups.append(Checkup(participant.name, participant.role, provider, address, findings[participant]))
    return Diagnosis(checkups, spend.total.calls, spend.total.cost)
