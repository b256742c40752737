"""Tells an outage from a cell's own failure, by a test call that holds none of the study's material."""

from __future__ import annotations

import asyncio
import time

from resbench.adapters import ModelResponse
from resbench.engine.client import ModelClient
from resbench.engine.probes import canary


class HealthCheck:
    """The test calls to one participant. Cells that fail together share one."""

    def __init__(self, client: ModelClient) -> None:
        self._client = client
        self._checking = asyncio.Lock()
        self._confirmed_at = {False: 0.0, True: 0.0}  # by whether the test call was chained

    @property
    def is_down(self) -> bool:
        """Whether test calls are failing, so that the study's calls should wait."""
        return self._checking.locked() and self._client.context.policy.is_down(self._client.key)

    async def until_up(self) -> None:
        """Waits for the test calls that are under way."""
        async with self._checking:
            return

    async def confirm(self, since: float, chained: bool) -> None:
        """Returns once a test call that was sent after `since` has had a reply. Raises `Pause` if none does."""
        if self._client.endpoint is None:
            return  # nothing in this process has outages
        async with self._checking:
            if self._confirmed_at[chained] >= since:
                return
            started = time.monotonic()
            response = await self._client.probe(canary(self._client.model))
            if chained and isinstance(response, ModelResponse):
                await self._client.probe(canary(self._client.model, response.response_id))
            self._confirmed_at[chained] = started
