"""Does the slow steps of a replay or a training in batches, and those of a long one on several cores."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import Self, TypeVar

from sniffd.core.errors import UserError

Kept = TypeVar("Kept")
Argument = TypeVar("Argument")
Result = TypeVar("Result")

MAX_WORKERS = 32
NO_READING_AHEAD = 0  # in place of a count of workers, where each result has to go out as soon as it can
_BURSTS_BEFORE_WORKERS = 300_000  # a shorter replay is over before a worker would have started
_BATCH_JOBS, _BATCH_BURSTS = 64, 6000  # the second bounds the memory that a batch takes
_BATCHES_PER_WORKER = 2


class Workers:
    """A context manager. With a count of 1, the caller's process does it all."""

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
        function: Callable[[list[Argument]], list[Result]],
        jobs: Iterable[tuple[Kept, Argument]],
        bursts_in: Callable[[Argument], int],
    ) -> Iterator[tuple[Kept, Result]]:
        """Only a job's argument goes to `function`. Its other half comes back beside the result."""
        batches, bursts = _batches(jobs, bursts_in, 1 if self._count == NO_READING_AHEAD else _BATCH_JOBS), 0
        for batch in batches:
            arguments = [job[1] for job in batch]
            yield from zip((job[0] for job in batch), function(arguments), strict=True)
            if (
                self._count > 1
                and (bursts := bursts + sum(map(bursts_in, arguments))) > _BURSTS_BEFORE_WORKERS
            ):
                break
        try:
            yield from self._in_pool(function, batches)
        except BrokenExecutor:
            raise UserError("a worker process has died; if memory is short, use 1 worker") from None

    def _in_pool(
        self,
        function: Callable[[list[Argument]], list[Result]],
        batches: Iterator[list[tuple[Kept, Argument]]],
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

    def _submit(
        self, function: Callable[[list[Argument]], list[Result]], batch: list[Argument]
    ) -> Future[list[Result]]:
        # Spawned, because a fork would copy the locks of the caller's other threads.
        self._pool = self._pool or ProcessPoolExecutor(
            self._count, multiprocessing.get_context("spawn"), _exit_with_parent
        )
        # A worker that starts here inherits the block, so Ctrl-C reaches only this process.
        blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return self._pool.submit(function, batch)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)


def _batches(
    jobs: Iterable[tuple[Kept, Argument]], bursts_in: Callable[[Argument], int], most_jobs: int
) -> Iterator[list[tuple[Kept, Argument]]]:
    batch: list[tuple[Kept, Argument]] = []
    bursts = 0
    try:
        for job in jobs:
            batch.append(job)
            bursts += bursts_in(job[1])
            if len(batch) == most_jobs or bursts >= _BATCH_BURSTS:
                yield batch
                batch, bursts = [], 0
    except UserError:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def _exit_with_parent() -> None:
    """A worker would otherwise wait for ever after its parent was killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
