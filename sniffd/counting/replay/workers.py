"""Spreads the slow steps of a long replay over processes. The results are those of one process, in order."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from itertools import islice
from typing import Self, TypeVar

from sniffd.core.errors import UserError

Kept = TypeVar("Kept")
Argument = TypeVar("Argument")
Result = TypeVar("Result")

MAX_WORKERS = 32
_JOBS_BEFORE_WORKERS = 200  # a short replay is over before a worker would have started
_BATCH_JOBS, _BATCH_BURSTS = 32, 20_000  # the second bounds the memory that a flood takes
_BATCHES_PER_WORKER = 2


class Workers:
    """A context manager. With a count of 1, the caller's process does it all and reads nothing ahead."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(
        self,
        function: Callable[[Argument], Result],
        jobs: Iterable[tuple[Kept, Argument]],
        bursts_in: Callable[[Argument], int],
    ) -> Iterator[tuple[Kept, Result]]:
        """Only a job's argument goes to a worker. Its other half comes back beside the result."""
        jobs = iter(jobs)
        for kept, argument in islice(jobs, _JOBS_BEFORE_WORKERS if self._count > 1 else None):
            yield kept, function(argument)
        try:
            yield from self._in_pool(function, _batches(jobs, bursts_in))
        except BrokenExecutor:
            raise UserError("a worker process has died; if memory is short, use 1 worker") from None

    def _in_pool(
        self, function: Callable[[Argument], Result], batches: Iterator[list[tuple[Kept, Argument]]]
    ) -> Iterator[tuple[Kept, Result]]:
        running: deque[tuple[list[Kept], Future[list[Result]]]] = deque()

        def finish(leaving: int) -> Iterator[tuple[Kept, Result]]:
            while len(running) > leaving:
                kept, results = running.popleft()
                yield from zip(kept, results.result(), strict=True)

        try:
            for batch in batches:
                running.append(([job[0] for job in batch], self._submit(function, [job[1] for job in batch])))
                yield from finish(leaving=_BATCHES_PER_WORKER * self._count)
        except UserError:
            yield from finish(leaving=0)  # the ticks before a damaged record still come out
            raise
        yield from finish(leaving=0)

    def _submit(self, function: Callable[[Argument], Result], batch: list[Argument]) -> Future[list[Result]]:
        # Spawned, because a fork would copy the locks of the caller's other threads.
        self._pool = self._pool or ProcessPoolExecutor(
            self._count, multiprocessing.get_context("spawn"), _exit_with_parent
        )
        # A worker that starts here inherits the block, so Ctrl-C reaches only this process.
        blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return self._pool.submit(_apply, function, batch)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)


def _batches(
    jobs: Iterator[tuple[Kept, Argument]], bursts_in: Callable[[Argument], int]
) -> Iterator[list[tuple[Kept, Argument]]]:
    batch: list[tuple[Kept, Argument]] = []
    bursts = 0
    try:
        for job in jobs:
            batch.append(job)
            bursts += bursts_in(job[1])
            if len(batch) == _BATCH_JOBS or bursts >= _BATCH_BURSTS:
                yield batch
                batch, bursts = [], 0
    except UserError:
        yield batch
        raise
    if batch:
        yield batch


def _apply(function: Callable[[Argument], Result], batch: list[Argument]) -> list[Result]:
    return list(map(function, batch))


def _exit_with_parent() -> None:
    """A worker would otherwise wait for ever after its parent was killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
