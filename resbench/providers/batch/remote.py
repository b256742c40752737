"""What the Batch APIs have in common on the wire."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from resbench.adapters import Failure, RawResponse
from resbench.adapters.errors import classify
from resbench.model_spec import ModelSpec
from resbench.providers import redaction
from resbench.providers.batch.base import BatchApi, BatchError
from resbench.providers.client import Client
from resbench.providers.connection import Answer
from resbench.text import Json

if TYPE_CHECKING:
    from resbench.providers.remote import RemoteProvider

NOT_RUN = "the batch ended before this request ran"


class RemoteBatches(BatchApi):
    """Reads a Batch API's answers, and raises `BatchError` for any that is not a success."""

    def __init__(self, provider: RemoteProvider, client: Client, model: ModelSpec) -> None:
        self._provider = provider
        self._client = client
        self._model = model

    async def _get(self, path: str) -> Answer | Failure:
        return await self._client.get(self._provider.endpoint.base_url + path)

    async def _post(self, path: str, content: bytes) -> Answer | Failure:
        return await self._client.post_json(self._provider.endpoint.base_url + path, content)

    async def _listed(self, path: str, cursor: str) -> AsyncIterator[Json]:
        """The account's batches, newest first. `cursor` is the parameter that asks for a later page."""
        after = ""
        while True:
            page = self._json(await self._get(f"{path}?limit=100{after}"), "data")
            for body in page["data"] or ():
                yield body
            if not (page.get("has_more") and page["data"]):
                return
            after = f"&{cursor}={page['data'][-1]['id']}"

    def _checked(self, response: Answer | Failure) -> Answer:
        if isinstance(response, Failure):
            raise BatchError(response)
        if not 200 <= response.status < 300:  # Azure answers 201 to a new file or batch
            raise BatchError(self._failure(self._provider.raw(response)))
        return response

    def _json(self, response: Answer | Failure, key: str) -> Json:
        """The object in an answer, which must have this key."""
        body = self._provider.raw(self._checked(response)).body
        if not isinstance(body, dict) or key not in body:
            raise BatchError(Failure("transient", "the answer is not from a Batch API"))
        return body

    async def _lines_by_id(self, path: str) -> dict[str, bytes]:
        """The lines of a file of results."""
        answer = self._checked(await self._get(path))
        lines = {}
        for content in filter(bytes.strip, answer.content.split(b"\n")):
            lines[str(self._parse(content).get("custom_id"))] = content
        return lines

    def _parse(self, content: bytes) -> Json:
        line = redaction.read_body(content, self._provider.endpoint.key)
        if not isinstance(line, dict):
            raise BatchError(Failure("transient", "a batch's output is not JSON lines"))
        return line

    def _failure(self, raw: RawResponse) -> Failure:
        return self._provider.explained(classify(None, raw), raw)
