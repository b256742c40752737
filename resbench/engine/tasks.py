"""Starts a session's tasks and stops them: those that wait at once, those in flight when their reply is recorded."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any, TypeVar

from resbench.providers.base import Pause

T = TypeVar("T")


class Tasks:
    """The tasks of a session. Unlike a task group, it never cancels a call that is being paid for."""

    def __init__(self) -> None:
        self.pause: Pause | None = None
        self.is_stopping = False
        self.in_flight: set[asyncio.Task[Any] | None] = set()
        self._crash: BaseException | None = None
        self._tasks: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Starts a task. Whatever it raises stops the session."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        if self.is_stopping:
            task.cancel()
        return task

    async def together(self, works: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        """Like `asyncio.gather`, but it does not pass its own cancellation on to calls in flight."""
        tasks = [self.spawn(work) for work in works]
        if tasks:
            await asyncio.wait(tasks)
        return [task.result() for task in tasks]

    def stop(self, reason: BaseException) -> None:
        """Cancels every task that has no call in flight. The first reason is the one that is reported."""
        self.is_stopping = True
        if isinstance(reason, Pause):
            self.pause = self.pause or reason
        else:
            self._crash = self._crash or reason
        for task in self._tasks - self.in_flight:
            task.cancel()

    def abort(self) -> None:
        """Cancels the calls in flight too."""
        for task in self._tasks:
            task.cancel()

    def exit_if_stopping(self) -> None:
        """Ends the calling task if the session is stopping."""
        if self.is_stopping:
            raise asyncio.CancelledError

    async def join(self) -> None:
        """Waits for every task, and raises the first error that was not a pause."""
        while self._tasks:
            await asyncio.wait(self._tasks)
        if self._crash:
            raise self._crash

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.stop(error)
