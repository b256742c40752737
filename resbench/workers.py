"""Spreads a large job over the machine's processors."""

from __future__ import annotations

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
R = TypeVar("R")

LARGE = 20_000  # cells or records; for fewer, starting workers costs more than they save
_LEAST_PARTS = 200
_PIPE_BYTES = 2**20  # so that a worker can go on before its last results are read
_MOST_WORKERS = 4  # each comes to hold its own copy of the memory that it reads


def chunks(count: int, size: int) -> list[range]:
    """The numbers below `count`, in runs of this size."""
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def parts_of(count: int, most: int) -> list[range]:
    """Some cells, in runs of at most this many. A small job gets shorter runs, since its texts may well be long."""
    return chunks(count, min(most, count // _LEAST_PARTS + 1))


@contextmanager
def in_workers(work: Callable[[T], R], parts: Sequence[T], size: int) -> Iterator[Iterator[R]]:
    """Gives the result of `work` for each part, in order. `size` is about how many cells or records the job has.

    Workers begin at once, and their side effects are lost.
    A worker is a fork of this process, since a plan is too large to send. Where there can be none, or one fails, this
    process does the part when its result is asked for, and so meets any error itself.
    """
    count = min(_processors(), _MOST_WORKERS, len(parts)) if size >= LARGE else 0
    with ExitStack() as stack:
        pipes: list[Connection] = []
        with suppress(OSError):  # no memory for another process
            for number in range(count):
                pipes.append(stack.enter_context(_worker(work, parts[number::count], pipes)))
        yield _results(work, parts, pipes if len(pipes) == count else [])


def map_in_workers(work: Callable[[T], R], parts: Sequence[T], size: int) -> Iterator[R]:
    """`in_workers`, for a caller that has nothing to do meanwhile."""
    with in_workers(work, parts, size) as results:
        yield from results


def _processors() -> int:
    """0 where a fork is unsafe or gains nothing."""
    import multiprocessing

    if sys.platform != "linux" or threading.active_count() > 1 or multiprocessing.current_process().daemon:
        return 0
    count = len(os.sched_getaffinity(0))
    return count if count > 1 else 0


@contextmanager
def _worker(work: Callable[[T], R], parts: Sequence[T], others: Sequence[Connection]) -> Iterator[Connection]:
    import fcntl
    import multiprocessing

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with suppress(OSError):
        fcntl.fcntl(sender.fileno(), fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    process = context.Process(target=_send_results, args=(work, parts, sender, [receiver, *others]), daemon=True)
    with receiver:
        with sender:
            process.start()
        try:
            yield receiver
        finally:
            process.kill()
            process.join()


def _send_results(
    work: Callable[[T], R], parts: Sequence[T], sender: Connection, receivers: Sequence[Connection]
) -> None:
    for receiver in receivers:
        receiver.close()  # so that sending fails, and the worker ends, if its parent is killed
    gc.freeze()  # a collection would touch, and so copy, all the parent's memory
    with suppress(BaseException):
        for part in parts:
            sender.send(work(part))


def _results(work: Callable[[T], R], parts: Sequence[T], pipes: Sequence[Connection]) -> Iterator[R]:
    for number, part in enumerate(parts):
        received: list[R] = []
        if pipes:
            with suppress(EOFError, OSError):
                received.append(pipes[number % len(pipes)].recv())
        yield received[0] if received else work(part)
