"""Runs local models on a thread of their own. Calls that wait together are run as one batch."""

from __future__ import annotations

import asyncio
import contextlib
import queue
import threading
import time
import weakref
from collections import defaultdict
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from resbench.adapters import Failure, ModelResponse
from resbench.answers.probabilities import scoring_point
from resbench.model_spec import ModelSpec
from resbench.providers.base import Attempt, Call, Pause, Provider
from resbench.providers.local.jobs import DEFAULT_OUTPUT_LIMIT, Job, LocalModelError
from resbench.text import Json

if TYPE_CHECKING:
    from resbench.providers.local.model import LocalModel

BATCH = 64
_GATHERING_SECONDS = 0.005  # lets the cells that just had a reply join the next batch


class _Weights(NamedTuple):
    """What is loaded once, however many of a protocol's models use it."""

    name: str
    revision: str | None
    dtype: str | None


class _Task(NamedTuple):
    """A job that waits for the thread. With no job, it only loads the model."""

    weights: _Weights
    job: Job | None
    result: Future[ModelResponse | Failure | None]


class Local(Provider):
    """Provider local. `samples` says that the study repeats its cells, which makes the default temperature 1."""

    def __init__(self, samples: bool) -> None:
        self._default_temperature = 1.0 if samples else 0.0
        self._models: dict[_Weights, LocalModel] = {}
        self._tasks: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        self._submitted: weakref.WeakSet[Future[ModelResponse | Failure | None]] = weakref.WeakSet()
        # A daemon, so that a second Ctrl-C need not wait for a batch.
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    async def open(self, model: ModelSpec) -> None:
        failure = await self._submit(_weights_of(model, model.request), None)
        if isinstance(failure, Failure):
            raise Pause(failure.cause, failure.message, failure.fix)

    async def complete(self, call: Call, content: bytes) -> Attempt:
        result = await self._submit(_weights_of(call.model, call.request.settings), self._job_of(call))
        assert result
        return Attempt(result)

    async def close(self) -> None:
        self._tasks.put(None)
        if all(result.done() for result in self._submitted):
            # If Python ends while the thread is still freeing the models, the process aborts.
            await asyncio.to_thread(self._thread.join)

    def _job_of(self, call: Call) -> Job:
        temperature = call.request.settings.get("temperature")
        job = Job(
            call.request,
            max_tokens=call.output_limit or DEFAULT_OUTPUT_LIMIT,
            temperature=self._default_temperature if temperature is None else temperature,
            seed=call.seed,
            is_plain_text=call.model.api == "completion",
        )
        if call.step is None:
            return job
        return replace(job, scoring_point=partial(scoring_point, call.step.turn.answer, call.step.space))

    async def _submit(self, weights: _Weights, job: Job | None) -> ModelResponse | Failure | None:
        task = _Task(weights, job, Future())
        self._submitted.add(task.result)
        self._tasks.put(task)
        return await asyncio.wrap_future(task.result)

    def _work(self) -> None:
        while True:
            waiting = [self._tasks.get()]
            time.sleep(_GATHERING_SECONDS)
            with contextlib.suppress(queue.Empty):
                while len(waiting) < BATCH:
                    waiting.append(self._tasks.get_nowait())
            if None in waiting:
                self._models.clear()
                return
            batches: defaultdict[_Weights, list[_Task]] = defaultdict(list)
            for task in filter(None, waiting):
                if task.result.set_running_or_notify_cancel():
                    batches[task.weights].append(task)
            for weights, tasks in batches.items():
                self._run(weights, tasks)

    def _run(self, weights: _Weights, tasks: list[_Task]) -> None:
        failure = None
        try:
            if weights not in self._models:
                self._models[weights] = _load(weights)
            with_jobs = [task for task in tasks if task.job]
            for index, result in self._models[weights].answer([task.job for task in tasks if task.job]):
                with_jobs[index].result.set_result(result)
        except LocalModelError as error:
            failure = Failure("fatal", error.message, cause="model", fix=error.fix)
        except Exception as error:  # such as too little memory, which is no cell's own fault
            fix = "mend it, or try a smaller model or a lower --concurrency"
            failure = Failure("fatal", str(error) or type(error).__name__, cause="model", fix=fix)
        for task in tasks:
            if not task.result.done():
                task.result.set_result(failure)


def _weights_of(model: ModelSpec, settings: Json) -> _Weights:
    return _Weights(model.model, model.revision, settings.get("dtype"))


def _load(weights: _Weights) -> LocalModel:
    try:
        from resbench.providers.local.model import LocalModel
    except ImportError as error:
        fix = "install resbench with its extra `local`, as in: pip install '.[local]'"
        raise LocalModelError(f"provider local needs the package {error.name}", fix) from None
    return LocalModel(*weights)
