"""The loopback server's /files, /batches and Anthropic's /messages/batches, reached as `server.batches`.

A batch waits until the test ends it, or until it has been polled `finish_after_polls` times:

    server.wait_until(lambda: server.batches.waiting)
    first, *others = server.batches.waiting
    first.work(10)  # ten lines are sampled and billed
    first.expire()  # or .finish(), or .fail()

Each line goes through the same responder, faults and log as a direct call.
"""

import json
import random
import re
import secrets
import time
from dataclasses import dataclass, field

from tests.support import faults
from tests.support.calls import CHAT, MESSAGES, RESPONSES, Answer, Call, count_input

OPEN = ("validating", "in_progress", "finalizing", "cancelling")
PATHS = (f"/v1{RESPONSES}", f"/v1{CHAT}")


@dataclass
class Batch:
    api: "BatchApi" = field(repr=False)
    request: dict
    id: str = field(default_factory=lambda: f"batch_{secrets.token_hex(16)}")
    created_at: int = field(default_factory=lambda: int(time.time()))
    status: str = "validating"
    lines: list[dict] = field(default_factory=list, repr=False)
    tokens: int = 0  # what it takes of the queued-token cap
    polls: int = 0
    errors: dict | None = None
    _results: list[dict] = field(default_factory=list, repr=False)
    _files: dict = field(default_factory=lambda: {"output_file_id": None, "error_file_id": None})

    def work(self, count=None):
        """Run the next `count` lines, or all that are left."""
        with self.api.lock:
            assert self.status in OPEN, f"{self.id} is already {self.status}"
            for line in self.lines[len(self._results) :][:count]:
                call = Call("POST", line["url"], {}, line["body"], batch=self.id)
                answer = self.api.process(call)
                if answer.delivery != "whole" or isinstance(answer.body, bytes):
                    answer = faults.SERVER_ERROR(call)  # a line has no connection of its own to lose
                call.answer, call.status = answer, answer.status
                response = {"status_code": answer.status, "request_id": secrets.token_hex(16), "body": answer.body}
                self._results.append(_result(line, response, None))

    def finish(self):
        with self.api.lock:
            self.work()
            self._end("completed")

    def expire(self):
        """Return the lines that `work` has run, and `batch_expired` for the rest."""
        self._end("expired")

    def fail(self, code="token_limit_exceeded", message="Enqueued token limit reached."):
        """Fail validation: nothing is run, and there are no files."""
        error = {"code": code, "message": message, "param": None, "line": None}
        self.errors, self.status = {"object": "list", "data": [error]}, "failed"

    def poll(self):
        self.polls += 1
        due = self.api.finish_after_polls
        if self.status == "cancelling":
            self._end("cancelled")
        elif self.status == "in_progress" and due is not None and self.polls >= due:
            self.finish()
        return self.describe()

    def describe(self):
        completed = sum(map(_succeeded, self._results))
        total = 0 if self.status in ("validating", "failed") else len(self.lines)
        return {
            "id": self.id,
            "object": "batch",
            "status": self.status,
            "errors": self.errors,
            "created_at": self.created_at,
            "expires_at": self.created_at + 24 * 3600,
            "request_counts": {"total": total, "completed": completed, "failed": len(self._results) - completed},
            **{name: self.request.get(name) for name in ("endpoint", "input_file_id", "completion_window", "metadata")},
            **self._files,
        }

    def _end(self, status):
        with self.api.lock:
            assert self.status in OPEN, f"{self.id} is already {self.status}"
            error = {"code": f"batch_{status}", "message": f"The batch was {status} before this request ran."}
            self._results += [_result(line, None, error) for line in self.lines[len(self._results) :]]
            shuffled = random.Random(0).sample(self._results, len(self._results))
            for name, succeeded in (("output_file_id", True), ("error_file_id", False)):
                if rows := [json.dumps(row) + "\n" for row in shuffled if _succeeded(row) == succeeded]:
                    self._files[name] = self.api.add_file("".join(rows).encode(), "batch_output")["id"]
            self.status = status


class MessageBatch(Batch):
    """The same batch in Anthropic's words."""

    def describe(self):
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        if self.status in OPEN:
            counts["processing"] = len(self.lines)
        else:
            for line in self.results():
                counts[line["result"]["type"]] += 1
        status = "in_progress" if self.status in OPEN else "ended"
        return {"id": self.id, "type": "message_batch", "processing_status": status, "request_counts": counts}

    def results(self):
        for row in reversed(self._results):
            if _succeeded(row):
                result = {"type": "succeeded", "message": row["response"]["body"]}
            elif row["response"]:
                result = {"type": "errored", "error": row["response"]["body"]}
            else:
                result = {"type": "expired" if self.status == "expired" else "canceled"}
            yield {"custom_id": row["custom_id"], "result": result}


class BatchApi:
    # A test lowers these to meet them with a small study.
    max_requests = 50_000
    max_bytes = 200_000_000
    max_queued_tokens = None  # for each model, over the batches that are still open
    max_batches = 2_000
    finish_after_polls = None
    is_azure = False  # answers 201 to a new file or batch, and knows one endpoint

    def __init__(self, read, process, lock):
        self._read, self.process, self.lock = read, process, lock
        self.all = []  # oldest first
        self.files = {}  # id: bytes

    @property
    def waiting(self):
        with self.lock:
            return [batch for batch in self.all if batch.status in OPEN]

    def answer(self, call):
        if call.endpoint.startswith(f"{MESSAGES}/batches"):
            return self._answer_as_anthropic(call)
        answer = self._answer_as_openai(call)
        if self.is_azure and answer.status == 200 and call.endpoint in ("/files", "/batches") and call.method == "POST":
            answer.status = 201
        return answer

    def _answer_as_anthropic(self, call):
        name, action, *_ = [*call.endpoint.split("/")[3:], None, None]
        batch = next((batch for batch in self.all if batch.id == name), None)
        if call.method == "POST":
            ids = [request["custom_id"] for request in call.body["requests"]]
            if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", each) for each in ids):
                return faults.Error(400, "requests.custom_id: String should match pattern")(call)
            lines = [each | {"url": f"/v1{MESSAGES}", "body": each["params"]} for each in call.body["requests"]]
            self.all.append(MessageBatch(self, {}, status="in_progress", lines=lines))
            return Answer(200, self.all[-1].describe())
        if not name:
            for each in self.waiting:  # time passes for a client that only lists them, too
                each.poll()
            return Answer(200, self._page(call.query.get("after_id"), int(call.query.get("limit", 20))))
        if batch and not action:
            return Answer(200, batch.poll())
        if batch and action == "results" and batch.status not in OPEN:
            return Answer(200, "".join(json.dumps(line) + "\n" for line in batch.results()).encode())
        return faults.NOT_FOUND(call)

    def _answer_as_openai(self, call):
        _, kind, name, action, *_ = [*call.endpoint.split("/"), None, None, None]
        batch = next((batch for batch in self.all if batch.id == name), None)
        match call.method, kind, action:
            case "POST", "files", None if not name:
                return Answer(200, self.add_file(call.body["file"], call.body["purpose"]))
            case "GET", "files", "content" if name in self.files:
                return Answer(200, self.files[name], {"Content-Type": "application/octet-stream"})
            case "DELETE", "files", None if name in self.files:
                del self.files[name]
                return Answer(200, {"id": name, "object": "file", "deleted": True})
            case "POST", "batches", None if not name:
                return self._create(call)
            case "GET", "batches", None if not name:
                return Answer(200, self._page(call.query.get("after"), min(int(call.query.get("limit", 20)), 100)))
            case "GET", "batches", None if batch:
                return Answer(200, batch.poll())
            case "POST", "batches", "cancel" if batch:
                if batch.status not in OPEN:
                    return faults.Error(409, f"A batch that is {batch.status} cannot be cancelled.")(call)
                batch.status = "cancelling"
                return Answer(200, batch.describe())
        return faults.NOT_FOUND(call)

    def add_file(self, content, purpose):
        name = f"file-{secrets.token_hex(12)}"
        self.files[name] = content
        return {
            "id": name,
            "object": "file",
            "bytes": len(content),
            "created_at": int(time.time()),
            "filename": f"{purpose}.jsonl",
            "purpose": purpose,
            "status": "processed",
        }

    def _create(self, call):
        body = call.body
        metadata = body.get("metadata") or {}
        valid = {
            "input_file_id": body.get("input_file_id") in self.files,
            "endpoint": body.get("endpoint") in ((CHAT,) if self.is_azure else PATHS),
            "completion_window": body.get("completion_window") == "24h",
            "metadata": len(metadata) <= 16
            and all(len(key) <= 64 and isinstance(value, str) and len(value) <= 512 for key, value in metadata.items()),
        }
        for name, passed in valid.items():
            if not passed:
                return faults.Error(400, f"Invalid value for '{name}'.", "invalid_value", param=name)(call)
        if len(self.all) >= self.max_batches:
            return faults.RATE_LIMITED(call)
        batch = Batch(self, body)
        created = batch.describe()  # as at OpenAI, a bad file shows only when the batch is next looked at
        if problem := self._validate(batch, self.files[body["input_file_id"]]):
            batch.fail(*problem)
        else:
            batch.status = "in_progress"
        self.all.append(batch)
        return Answer(200, created)

    def _validate(self, batch, content):
        if len(content) > self.max_bytes:
            return "maximum_input_file_size_exceeded", f"The file is larger than {self.max_bytes} bytes."
        try:
            lines = batch.lines = [json.loads(line) for line in content.splitlines()]
            ids = {line["custom_id"] for line in lines}
            targets = {(line["method"], line["url"]) for line in lines}
            models = {line["body"]["model"] for line in lines}
        except (ValueError, KeyError, TypeError):
            return "invalid_json_line", "Each line must be JSON with a custom_id, method, url and body."
        if not lines:
            return "empty_file", "The file has no requests."
        if len(lines) > self.max_requests:
            return "maximum_requests_exceeded", f"The file has more than {self.max_requests} requests."
        if len(ids) < len(lines):
            return "duplicate_custom_id", "Each custom_id must be unique."
        allowed = PATHS if self.is_azure else [batch.request["endpoint"]]
        if not any(targets == {("POST", path)} for path in allowed):
            return "invalid_url", "Each line must POST to the batch's endpoint."
        if len(models) > 1:
            return "mismatched_model", "A batch takes one model."
        return self._enqueue(batch, models.pop())

    def _enqueue(self, batch, model):
        for line in batch.lines:
            self._read(call := Call("POST", line["url"], {}, line["body"]))
            batch.tokens += count_input(call.conversation.messages)
        queued = batch.tokens + sum(other.tokens for other in self.waiting if other.lines[0]["body"]["model"] == model)
        if self.max_queued_tokens is not None and queued > self.max_queued_tokens:
            return "token_limit_exceeded", (
                f"Enqueued token limit reached for {model} in organization org-test. "
                f"Limit: {self.max_queued_tokens:,} enqueued tokens."
            )
        return None

    def _page(self, after, limit):
        newest = self.all[::-1]
        start = [batch.id for batch in newest].index(after) + 1 if after else 0
        page = [batch.describe() for batch in newest[start : start + limit]]
        ends = {"first_id": page[0]["id"] if page else None, "last_id": page[-1]["id"] if page else None}
        return {"object": "list", "data": page, "has_more": start + limit < len(newest), **ends}


def _result(line, response, error):
    name = f"batch_req_{secrets.token_hex(16)}"
    return {"id": name, "custom_id": line["custom_id"], "response": response, "error": error}


def _succeeded(result):
    return result["response"] is not None and result["response"]["status_code"] == 200
