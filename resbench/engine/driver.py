"""Runs calls from ordinary code, inside a notebook's event loop too, and turns signals into a pause."""

from __future__ import annotations

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from resbench.engine.tasks import Tasks
from resbench.providers.base import Pause

T = TypeVar("T")

INTERRUPTED = "interrupted"


def drive(work: Coroutine[Any, Any, T], tasks: Tasks, notify: Callable[[str], None]) -> T:
    """Runs a coroutine whose calls are made in `tasks`, and returns its result.

    The first Ctrl-C or SIGTERM waits for the calls in flight. A second Ctrl-C raises KeyboardInterrupt.
    """
    loop = asyncio.new_event_loop()
    signals: list[int] = []

    def interrupt() -> None:
        tasks.stop(Pause(INTERRUPTED, "interrupted", "every reply so far is recorded"))
        if tasks.in_flight:
            notify("Waiting for the calls in flight. Ctrl-C again exits at once, and loses them.")

    def on_signal(number: int) -> None:
        signals.append(number)
        with suppress(RuntimeError):  # the loop has closed
            if len(signals) == 1:
                loop.call_soon_threadsafe(interrupt)
            elif number == signal.SIGINT:
                loop.call_soon_threadsafe(tasks.abort)

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(work)

    # Its own thread, because the caller's may already run a loop.
    with _handling(on_signal), ThreadPoolExecutor(1, "resbench") as thread:
        running = thread.submit(run)
        while not running.done():
            wait([running], timeout=0.1)  # wakes, so that a signal which reached another thread is handled
    result = running.result()
    if signal.SIGINT in signals[1:]:
        raise KeyboardInterrupt
    return result


@contextmanager
def _handling(on_signal: Callable[[int], None]) -> Iterator[None]:
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, lambda number, _: on_signal(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
