"""Calls that wait together are generated as one batch."""

from __future__ import annotations

import asyncio
import contextlib
import threading
import zlib
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from resbench.model_spec import ModelSpec
from resbench.plan.answers import spellings
from resbench.providers.calls import Attempt, Call, Failure, Pause
from resbench.text import Json

if TYPE_CHECKING:
    from resbench.providers.local.model import Job, LocalModel

BATCH = 32
DEFAULT_OUTPUT_LIMIT = 512
T = TypeVar("T")


class Local:
    def __init__(self, samples: bool) -> None:
        self._default_temperature = 1.0 if samples else 0.0
        self._models: dict[tuple[str, str | None], LocalModel] = {}
        self._waiting: list[tuple[LocalModel, Job, asyncio.Future[Attempt]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def open(self, model: ModelSpec) -> None:
        if (model.model, model.revision) not in self._models:
            self._models[model.model, model.revision] = await _in_thread(lambda: _load(model))

    async def send(self, call: Call, request: Json) -> Attempt:
        from resbench.providers.local.model import Job

        model, step = call.model, call.step
        temperature = model.request.get("temperature")
        job = Job(
            messages=[{"role": message.role, "content": message.text} for message in call.messages],
            max_tokens=model.output_limit or DEFAULT_OUTPUT_LIMIT,
            temperature=self._default_temperature if temperature is None else temperature,
            top_p=model.request.get("top_p") or 1.0,
            seed=zlib.crc32(call.identity.encode()),
            options=spellings(step.turn.answer, step.options) if step and call.wants_logprobs else (),
        )
        future: asyncio.Future[Attempt] = asyncio.get_running_loop().create_future()
        self._waiting.append((self._models[model.model, model.revision], job, future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await future

    async def _work(self) -> None:
        while self._waiting:
            await asyncio.sleep(0.005)  # lets the cells that just had a reply join this batch
            model = self._waiting[0][0]
            batch = [each for each in self._waiting if each[0] is model][:BATCH]
            self._waiting = [each for each in self._waiting if not any(each is taken for taken in batch)]
            attempts = await _in_thread(partial(_generate, model, [job for _, job, _ in batch]))
            for (_, _, future), attempt in zip(batch, attempts, strict=True):
                if not future.done():
                    future.set_result(attempt)

    async def close(self) -> None:
        if self._worker:
            self._worker.cancel()


def _load(model: ModelSpec) -> LocalModel:
    try:
        from resbench.providers.local.chat import LocalModelError
        from resbench.providers.local.model import LocalModel
    except ImportError as error:
        fix = "install resbench with its extra `local`, as in: pip install '.[local]'"
        raise Pause("model", f"provider local needs the package {error.name}", fix) from None
    try:
        return LocalModel(model.model, model.revision)
    except LocalModelError as error:
        raise Pause("model", str(error), "nothing was run") from None


def _generate(model: LocalModel, jobs: list[Job]) -> list[Attempt]:
    from resbench.providers.local.model import Completion

    try:
        completions = model.generate(jobs)
    except Exception as error:  # out of memory, or a chat template that fails: no cell's own fault
        fix = "mend it, or try a smaller model or a lower --concurrency"
        return [Attempt.failed(Failure("fatal", str(error), cause="model", fix=fix)) for _ in jobs]
    return [
        Attempt(
            "truncated" if each.truncated else "replied",
            each.text,
            resolved_model=model.resolved,
            usage={"input": each.input_tokens, "output": each.output_tokens},
            logprobs=list(each.option_logprobs.items()) if each.option_logprobs else None,
        )
        if isinstance(each, Completion)
        else Attempt.failed(Failure("rejected", each.message, code="context_length_exceeded"))
        for each in completions
    ]


async def _in_thread(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but on a daemon thread, so that a second Ctrl-C need not wait for it."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def finish(setter: Callable[[Any], None], value: Any) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(lambda: None if future.done() else setter(value))

    def run() -> None:
        try:
            finish(future.set_result, work())
        except Exception as error:
            finish(future.set_exception, error)

    threading.Thread(target=run, daemon=True).start()
    return await future
