"""Runs one check on another processor, while the others go on."""

from __future__ import annotations

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def in_background(work: Callable[[], T], is_worth_it: bool) -> Iterator[Callable[[], T]]:
    """Gives a function that waits for the result. It does the work itself if no other process could, or one failed."""
    if not (is_worth_it and _can_fork()):
        yield work
        return
    context = multiprocessing.get_context("fork")  # a rendered plan is too large to send
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_send_result, args=(work, sender))
    process.start()
    sender.close()

    def result() -> T:
        try:
            sent: T = receiver.recv()
        except EOFError:
            return work()
        return sent

    try:
        yield result
    finally:
        process.kill()
        process.join()
        receiver.close()


def _can_fork() -> bool:
    if sys.platform != "linux" or threading.active_count() > 1 or multiprocessing.current_process().daemon:
        return False
    return len(os.sched_getaffinity(0)) > 1


def _send_result(work: Callable[[], object], sender: Connection) -> None:
    with suppress(BaseException):  # the parent meets the same error, and reports it
        sender.send(work())
