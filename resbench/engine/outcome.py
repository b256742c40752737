"""What came of sending a call once, and the record or event that keeps it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from resbench.adapters import Failure, ModelResponse, Usage
from resbench.providers.base import Call
from resbench.store.events import Probe
from resbench.store.parts import store_parts
from resbench.store.records import REPLY_RECORDS, CallRecord, Failed, ParticipantKey, StoredFailure, Tokens
from resbench.store.requests import request_hash
from resbench.text import Json


@dataclass(slots=True)
class Outcome:
    """One call, as it was sent and answered."""

    call: Call
    body: Json
    content: bytes
    result: ModelResponse | Failure
    request_id: str | None
    cost: float | None
    reserved: float | None  # under --max-cost
    at: str
    sent: float  # on the monotonic clock
    ended: float
    batch: str | None = None
    fault: Failure | None = None  # why a reply must not count

    @property
    def failure(self) -> Failure | None:
        """Why there is no reply that counts."""
        return self.result if isinstance(self.result, Failure) else self.fault

    def as_record(self, place: dict[str, Any]) -> CallRecord:
        """Its record, as yet without the request. `place` has the fields that name the cell, turn and speaker."""
        result = self.result
        record: CallRecord
        if isinstance(result, Failure):
            record = Failed(**place, failure=_stored_failure(result))
        else:
            record = self._record_of_reply(result, place)
            record.response_id = result.response_id
            record.resolved_model = result.resolved_model
            record.system_fingerprint = result.system_fingerprint
            record.host = result.host
        record.usage = _stored_usage(result.usage)
        record.cost = self.cost
        record.reserved = self.reserved
        record.at = self.at
        record.batch = self.batch
        if self.batch is None:
            record.seconds = round(self.ended - self.sent, 3)
        record.request_id = self.request_id
        record.request_hash = request_hash(self.content)
        record.body = result.body
        return record

    def _record_of_reply(self, response: ModelResponse, place: dict[str, Any]) -> CallRecord:
        if self.fault:
            return Failed(**place, failure=_stored_failure(self.fault), text=response.text)
        record = REPLY_RECORDS[response.status](text=response.text, **place)
        if not response.is_plain_text:
            record.parts = store_parts(response.parts)
        if response.logprobs:
            record.logprobs = response.logprobs.to_json()
        return record

    def as_probe(self, participant: ParticipantKey) -> Probe:
        """Its event, if it was a test call."""
        role, name = participant
        event = Probe(
            at=self.at,
            model=name,
            role=role,
            status=Failed.status,
            usage=_stored_usage(self.result.usage),
            cost=self.cost,
            reserved=self.reserved,
            seconds=round(self.ended - self.sent, 3),
            request_id=self.request_id,
            request=self.body,
            body=self.result.body,
        )
        if isinstance(self.result, Failure):
            event.failure = _stored_failure(self.result)
        else:
            event.status = self.result.status
            event.text = self.result.text
        return event


def _stored_usage(usage: Usage | None) -> Tokens | None:
    if usage is None:
        return None
    return Tokens(usage.input, usage.output, usage.cached, usage.cache_write, usage.reasoning)


def _stored_failure(failure: Failure) -> StoredFailure:
    return StoredFailure(failure.kind, failure.message, failure.http, failure.code)
