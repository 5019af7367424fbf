"""Streams a request's body into a file, however long that takes."""

import asyncio
from http import HTTPStatus
from typing import IO

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

_SILENT_SECONDS = 60  # after which an upload is given up


async def receive_file(request: Request, file: IO[bytes]) -> None:
    try:
        async with asyncio.timeout(_SILENT_SECONDS) as silence:
            async for chunk in request.stream():
                silence.reschedule(None)
                await run_in_threadpool(file.write, chunk)
                silence.reschedule(asyncio.get_running_loop().time() + _SILENT_SECONDS)
    except (ClientDisconnect, TimeoutError):
        raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, "the file did not arrive whole; try again") from None
    await run_in_threadpool(file.flush)
