"""OpenAI's Files and Batches API."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from resbench.adapters import Failure, RawResponse
from resbench.adapters.settings import value_at
from resbench.providers.base import Attempt, Call, content_of
from resbench.providers.batch.base import Batch
from resbench.providers.batch.remote import NOT_RUN, RemoteBatches
from resbench.text import Json

_OPEN = ("validating", "in_progress", "finalizing", "cancelling")


class FileBatches(RemoteBatches):
    """Batches whose requests are uploaded as a file first. The file's id is the ticket."""

    max_requests = 50_000
    max_bytes = 190_000_000  # of the 200 MB in a file, the rest is for each line's name and address

    @property
    def _path(self) -> str:
        return "/v1" + self._model.adapter.path

    async def prepare(self, contents: Mapping[str, bytes]) -> str:
        lines = []
        for name, content in contents.items():
            head = content_of({"custom_id": name, "method": "POST", "url": self._path})
            lines.append(head[:-1] + b',"body":' + content + b"}\n")
        response = await self._client.upload(b"".join(lines))
        return str(self._json(response, "id")["id"])

    async def create(self, ticket: str, run: str) -> Batch:
        body = {
            "input_file_id": ticket,
            "endpoint": self._model.service.batch_endpoint or self._path,
            "completion_window": "24h",
            "metadata": {"resbench": run},
        }
        return self._batch(self._json(await self._post("/batches", content_of(body)), "id"))

    async def find(self, ticket: str) -> Batch | None:
        async for body in self._listed("/batches", cursor="after"):
            if body.get("input_file_id") == ticket:
                return self._batch(body)
        return None

    async def retrieve(self, batch_id: str) -> Batch:
        return self._batch(self._json(await self._get(f"/batches/{batch_id}"), "id"))

    async def results(self, batch: Batch, ticket: str, names: Iterable[str]) -> dict[str, bytes]:
        lines = {}
        for file in batch.files:
            lines.update(await self._lines_by_id(f"/files/{file}/content"))
        return lines

    def read(self, call: Call, content: bytes) -> Attempt:
        line = self._parse(content)
        if response := line.get("response"):
            headers = {"x-request-id": response.get("request_id") or ""}
            raw = RawResponse(response.get("status_code") or 500, response.get("body"), headers)
            return self._provider.read(call, raw)
        code = (line.get("error") or {}).get("code")
        if code in ("batch_expired", "batch_cancelled"):
            return Attempt(Failure("unreachable", NOT_RUN, code=code))
        return self._provider.read(call, RawResponse(500, line))

    def _batch(self, body: Json) -> Batch:
        error = None
        if listed := value_at(body, "errors.data"):
            error = self._failure(RawResponse(400, listed[0]))
        files = tuple(body[key] for key in ("output_file_id", "error_file_id") if body.get(key))
        status = body.get("status", "validating")
        return Batch(body["id"], status, status in _OPEN, files, error)
