"""OpenAI's Files and Batches API."""

from __future__ import annotations

from collections.abc import Awaitable, Iterable, Mapping
from typing import TYPE_CHECKING

import httpx2

from resbench.adapters import Failure, RawResponse
from resbench.adapters.errors import classify
from resbench.model_spec import ModelSpec
from resbench.providers import redaction
from resbench.providers.base import Attempt, Call, content_of
from resbench.providers.batch.base import Batch, BatchApi, BatchError
from resbench.text import Json

if TYPE_CHECKING:
    from resbench.providers.remote import RemoteProvider

_OPEN = ("validating", "in_progress", "finalizing", "cancelling")


class FileBatches(BatchApi):
    """Batches whose requests are uploaded as a file first. The file's id is the ticket."""

    max_requests = 50_000
    max_bytes = 190_000_000  # of the 200 MB in a file, the rest is for each line's name and address

    def __init__(self, provider: RemoteProvider, model: ModelSpec) -> None:
        self._provider = provider
        self._client = provider.client
        self._path = "/v1" + model.adapter.path

    async def prepare(self, contents: Mapping[str, bytes]) -> str:
        lines = []
        for name, content in contents.items():
            head = content_of({"custom_id": name, "method": "POST", "url": self._path})
            lines.append(head[:-1] + b',"body":' + content + b"}\n")
        sending = self._client.post(
            "/files",
            body={"purpose": "batch"},
            files=[("file", ("resbench.jsonl", b"".join(lines)))],
            options={"headers": {"Content-Type": "multipart/form-data"}},
            cast_to=httpx2.Response,
        )
        return str((await self._json(sending, "id"))["id"])

    async def create(self, ticket: str, run: str) -> Batch:
        body = {
            "input_file_id": ticket,
            "endpoint": self._path,
            "completion_window": "24h",
            "metadata": {"resbench": run},
        }
        return self._batch(await self._json(self._client.post("/batches", body=body, cast_to=httpx2.Response), "id"))

    async def find(self, ticket: str) -> Batch | None:
        after = ""
        while True:
            page = await self._json(self._client.get(f"/batches?limit=100{after}", cast_to=httpx2.Response), "data")
            for each in page["data"]:
                if each.get("input_file_id") == ticket:
                    return self._batch(each)
            if not (page.get("has_more") and page["data"]):
                return None
            after = f"&after={page['data'][-1]['id']}"

    async def retrieve(self, batch_id: str) -> Batch:
        return self._batch(await self._json(self._client.get(f"/batches/{batch_id}", cast_to=httpx2.Response), "id"))

    async def results(self, batch: Batch, ticket: str, names: Iterable[str]) -> dict[str, Json]:
        lines = {}
        for file in batch.files:
            response = await self._checked(self._client.get(f"/files/{file}/content", cast_to=httpx2.Response))
            for content in filter(bytes.strip, response.content.split(b"\n")):
                line = redaction.read_body(content, self._provider.endpoint.key)
                if not isinstance(line, dict):
                    raise BatchError(Failure("transient", "a batch's output is not JSON lines"))
                lines[line.get("custom_id", "")] = line
        return lines

    def read(self, call: Call, line: Json) -> Attempt:
        if response := line.get("response"):
            headers = {"x-request-id": response.get("request_id") or ""}
            raw = RawResponse(response.get("status_code") or 500, response.get("body"), headers)
            return self._provider.read(call, raw)
        code = (line.get("error") or {}).get("code")
        if code in ("batch_expired", "batch_cancelled"):
            return Attempt(Failure("unreachable", "the batch ended before this request ran", code=code))
        return self._provider.read(call, RawResponse(500, line))

    async def _checked(self, sending: Awaitable[httpx2.Response]) -> httpx2.Response:
        response = await self._provider.exchange(sending)
        if isinstance(response, Failure):
            raise BatchError(response)
        if not response.is_success:  # Azure answers 201 to a new file or batch
            raise BatchError(self._failure(self._provider.raw(response)))
        return response

    async def _json(self, sending: Awaitable[httpx2.Response], key: str) -> Json:
        body = self._provider.raw(await self._checked(sending)).body
        if not isinstance(body, dict) or key not in body:
            raise BatchError(Failure("transient", "the answer is not from a Batch API"))
        return body

    def _failure(self, raw: RawResponse) -> Failure:
        return self._provider.explained(classify(None, raw), raw)

    def _batch(self, body: Json) -> Batch:
        listed = (body.get("errors") or {}).get("data") or ()
        errors = tuple(self._failure(RawResponse(400, each)) for each in listed)
        files = tuple(body[key] for key in ("output_file_id", "error_file_id") if body.get(key))
        status = body.get("status", "validating")
        return Batch(body["id"], status, status in _OPEN, files, errors)
