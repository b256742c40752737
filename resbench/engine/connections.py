"""Gives each participant a client. Those of one provider share its connection, and those of one model its pacer."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from resbench.engine.client import Connection, ModelClient, SessionContext
from resbench.engine.options import RunOptions
from resbench.engine.pacing import Pacer
from resbench.engine.timeouts import Watchdog
from resbench.model_spec import ModelSpec
from resbench.plan.participant import Participant
from resbench.providers.endpoints import Endpoint
from resbench.providers.registry import make_provider
from resbench.store.records import ParticipantKey

Clients = Mapping[ParticipantKey, ModelClient]

_LOCAL_WINDOW = 64  # calls that a model in this process may batch
_FILES_FOR_SOCKETS = 0.75  # the share of `ulimit -n`; the rest is for files, and for sockets that are closing


@asynccontextmanager
async def connect(
    participants: Sequence[Participant], endpoints: Mapping[str, Endpoint], context: SessionContext, samples: bool
) -> AsyncIterator[Clients]:
    """The client of each participant. No model is loaded or called yet. `samples` says that cells are repeated."""
    connections: dict[str, Connection] = {}
    pacers = _make_pacers(participants, endpoints, context.options)
    clients = {}
    try:
        for participant in participants:
            name = participant.model.provider
            if name not in connections:
                endpoint = endpoints.get(name)
                provider = make_provider(name, endpoint, samples)
                connections[name] = Connection(provider, endpoint, Watchdog() if endpoint else None)
            client = ModelClient(participant, connections[name], pacers[name, participant.model.model], context)
            clients[client.key] = client
        yield clients
    finally:
        for connection in connections.values():
            await connection.provider.close()


def _make_pacers(
    participants: Sequence[Participant], endpoints: Mapping[str, Endpoint], options: RunOptions
) -> dict[tuple[str, str], Pacer]:
    models = {(each.model.provider, each.model.model): each.model for each in participants}
    remote = sum(provider in endpoints for provider, _ in models)
    sockets = max(1, _most_sockets() // max(remote, 1))
    return {key: _make_pacer(model, options, sockets) for key, model in models.items()}


def _make_pacer(model: ModelSpec, options: RunOptions, sockets: int) -> Pacer:
    concurrency = options.concurrency
    if model.provider == "local":
        window = concurrency or _LOCAL_WINDOW
        return Pacer(window, window)
    first = concurrency or model.service.first_window
    most = concurrency or model.service.max_window
    return Pacer(first, min(most, sockets), options.patience)


def _most_sockets() -> int:
    files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    if files < 0:
        return 2**16
    return int(files * _FILES_FOR_SOCKETS) - 16
