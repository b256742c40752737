"""Anthropic's Message Batches API."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from resbench.adapters import Failure, RawResponse
from resbench.adapters.settings import value_at
from resbench.providers.base import Attempt, Call, content_of
from resbench.providers.batch.base import Batch, BatchUndecided
from resbench.providers.batch.remote import NOT_RUN, RemoteBatches
from resbench.text import Json, sha256

_PATH = "/messages/batches"
_STATUS_OF_ERROR = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


class _Ticket(NamedTuple):
    """What tells one submission from every other."""

    mark: str  # starts the id of each of its requests
    size: int
    newest_before: str  # the account's newest batch when it was prepared, if there was one

    def __str__(self) -> str:
        return f"{self.mark}/{self.size}/{self.newest_before}"

    @staticmethod
    def read(text: str) -> _Ticket:
        """The ticket that this text was written from."""
        mark, size, newest_before = text.split("/", 2)
        return _Ticket(mark, int(size), newest_before)

    def request_id(self, name: str) -> str:
        """The id of a request at the service, which takes 64 letters, digits and dashes at most."""
        return f"{self.mark}-{sha256(name.encode(errors='replace'))[:32]}"


class MessageBatches(RemoteBatches):
    """Batches whose requests are sent with the call that creates them.

    A batch carries no mark of ours but its requests' ids, which show only in its results. So to find one whose
    creation got no answer, `find` has to wait for each later batch of the same size to end.
    """

    max_requests = 100_000
    max_bytes = 240_000_000  # of the 256 MB in a batch, the rest is for each request's id

    @cached_property
    def _prepared(self) -> dict[str, bytes]:
        """The body of each batch that is not yet created, by its ticket."""
        return {}

    async def prepare(self, contents: Mapping[str, bytes]) -> str:
        newest = self._json(await self._get(f"{_PATH}?limit=1"), "data")["data"]
        ticket = _Ticket(secrets.token_hex(8), len(contents), newest[0]["id"] if newest else "")
        requests = []
        for name, content in contents.items():
            head = content_of({"custom_id": ticket.request_id(name)})
            requests.append(head[:-1] + b',"params":' + content + b"}")
        self._prepared[str(ticket)] = b'{"requests":[' + b",".join(requests) + b"]}"
        return str(ticket)

    def can_create(self, ticket: str) -> bool:
        return ticket in self._prepared

    async def create(self, ticket: str, run: str) -> Batch:
        body = self._json(await self._post(_PATH, self._prepared[ticket]), "id")
        del self._prepared[ticket]
        return _batch(body)

    async def find(self, ticket: str) -> Batch | None:
        wanted = _Ticket.read(ticket)
        is_undecided = False
        async for body in self._listed(_PATH, cursor="after_id"):
            if body["id"] == wanted.newest_before:
                break
            if sum(body["request_counts"].values()) != wanted.size:
                continue
            batch = _batch(body)
            if batch.is_open:
                is_undecided = True
            elif any(name.startswith(wanted.mark) for name in await self._results_by_id(batch)):
                return batch
        if is_undecided:
            raise BatchUndecided
        return None

    async def retrieve(self, batch_id: str) -> Batch:
        return _batch(self._json(await self._get(f"{_PATH}/{batch_id}"), "id"))

    async def results(self, batch: Batch, ticket: str, names: Iterable[str]) -> dict[str, bytes]:
        submitted = _Ticket.read(ticket)
        by_id = await self._results_by_id(batch)
        lines = {}
        for name in names:
            if line := by_id.get(submitted.request_id(name)):
                lines[name] = line
        return lines

    def read(self, call: Call, content: bytes) -> Attempt:
        line = self._parse(content)
        kind = value_at(line, "result.type")
        if kind == "succeeded":
            return self._provider.read(call, RawResponse(200, value_at(line, "result.message")))
        if kind in ("expired", "canceled"):
            return Attempt(Failure("unreachable", NOT_RUN, code=f"batch_{kind}"))
        status = _STATUS_OF_ERROR.get(str(value_at(line, "result.error.error.type")), 500)
        return self._provider.read(call, RawResponse(status, value_at(line, "result.error")))

    async def _results_by_id(self, batch: Batch) -> dict[str, bytes]:
        # Not from the batch's `results_url`: the key goes to the provider's own address only.
        return await self._lines_by_id(f"{_PATH}/{batch.id}/results")


def _batch(body: Json) -> Batch:
    status = body.get("processing_status", "in_progress")
    if status != "ended":
        return Batch(body["id"], status, is_open=True)
    counts = body.get("request_counts") or {}
    ending = "completed"
    if counts.get("canceled"):
        ending = "cancelled"
    elif counts.get("expired"):
        ending = "expired"
    return Batch(body["id"], ending, is_open=False)
