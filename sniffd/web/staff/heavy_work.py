"""Work that takes much time and memory. It is done one at a time, and only for a reader who still waits."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from http import HTTPStatus
from typing import Any, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from sniffd.core.allocator import give_memory_back

Checkpoint = Callable[[], None]  # raises an error once the reader has gone
Result = TypeVar("Result")

_MOST_WAITING = 16
_THREAD, _PLACES = ThreadPoolExecutor(1, "heavy work"), threading.Semaphore(_MOST_WAITING)


async def in_turn(request: Request, work: Callable[[Checkpoint], Response]) -> Response:
    has_gone = threading.Event()

    def checkpoint() -> None:
        if has_gone.is_set():
            raise CancelledError

    if not _PLACES.acquire(blocking=False):
        raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, "many reports are waiting; try again in a minute")
    answer = asyncio.wrap_future(_THREAD.submit(work, checkpoint))
    _THREAD.submit(give_memory_back)
    # The request's body has been read, so the next message is that its connection has closed.
    leaving = asyncio.ensure_future(request.receive())
    try:
        either: list[asyncio.Future[Any]] = [answer, leaving]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        return answer.result() if answer.done() else Response(status_code=HTTPStatus.NO_CONTENT)
    finally:
        has_gone.set()
        answer.cancel()
        leaving.cancel()
        _PLACES.release()


def wait_for_turn(work: Callable[[], Result]) -> Result:
    """For work that no request has asked for."""
    result = _THREAD.submit(work)
    _THREAD.submit(give_memory_back)
    return result.result()
