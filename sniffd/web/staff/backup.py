"""The page /backup."""

import os
import re
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from pydantic import BaseModel, NonNegativeInt
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from sniffd.core.errors import UserError
from sniffd.core.user_files import writing
from sniffd.daemon.accounts import Right
from sniffd.daemon.backup.archive import MAX_BYTES, Archive
from sniffd.daemon.backup.disk import new_private_file, require_space, size_text
from sniffd.daemon.backup.installation import BusyError, Installation
from sniffd.daemon.backup.making import write_backup
from sniffd.daemon.backup.replacing import Kept, all_kept
from sniffd.daemon.backup.restoring import put_back, restore_backup
from sniffd.daemon.site import Site
from sniffd.web.access import UPLOAD_PATH, check_write, read_change, require
from sniffd.web.staff.layout import NO_STORE, owner_page
from sniffd.web.staff.restored_settings import drop_setting, restored_settings
from sniffd.web.staff.upload import receive_file

_RIGHT = Right.CHANGE_SETTINGS
_DOWNLOAD_SECONDS = 3600
_IN_MEMORY = Path("/dev/shm")
_MAX_IN_MEMORY_BYTES = 80 << 20  # of history; the service's limit of memory also counts the files there


class _Wanted(BaseModel):
    secrets: bool = False


class _Size(BaseModel):
    bytes: NonNegativeInt


class _Named(BaseModel):
    name: str


def backup_routes(site: Site) -> list[Route]:
    if site.folder is None:  # nobody has the right then
        return []
    page = _BackupPage(site)
    posts: dict[str, Callable[[Request], object]] = {
        "/backup/make": page.make,
        "/backup/check-size": page.check_size,
        UPLOAD_PATH: page.upload,
        "/backup/put-back": page.put_back,
        "/backup/delete-kept": page.delete_kept,
        "/backup/drop-setting": partial(drop_setting, site),
    }
    return [
        Route("/backup", page.show),
        Route("/backup/progress.json", page.progress),
        Route("/backup/download/{name}", page.download),
        *(Route(path, answer, methods=["POST"]) for path, answer in posts.items()),
    ]


class _BackupPage:
    def __init__(self, site: Site) -> None:
        self._site, self._job, self._installation = site, site.backup_job, Installation(site.configuration)

    def show(self, request: Request) -> Response:
        require(request, _RIGHT)
        local = self._site.settings.room.local
        kept = [
            {"name": each.ending, "time": f"{local(each.time.timestamp()):%Y-%m-%d %H:%M:%S}"}
            | {"size": size_text(sum(path.stat().st_size for path in each.files)), "files": each.files}
            for each in all_kept(self._installation)
        ]
        values = {"is_hub": self._site.is_hub, "kept": kept, "restored": restored_settings(self._site.page)}
        return owner_page(request, "backup", ["backup.js"], **values)

    def progress(self, request: Request) -> Response:
        require(request, _RIGHT)
        is_working = self._job.is_working or self._site.restarting.is_set()
        return JSONResponse({"working": is_working, **self._job.result}, headers=NO_STORE)

    def make(self, request: Request) -> Response:
        wanted = read_change(request, _RIGHT, _Wanted, '{"secrets": true or false}')
        return self._start(partial(self._make, wanted.secrets))

    def download(self, request: Request) -> Response:
        require(request, _RIGHT)
        path = self._job.download
        if not (path and path.name == request.path_params["name"] and path.exists()):
            raise HTTPException(HTTPStatus.NOT_FOUND, "that backup is no longer here; make a new one")
        room = self._site.settings.room
        title = "hub" if self._site.is_hub else re.sub(r"\W+", "-", room.name or "sensor").strip("-").lower()
        name = f"sniffd-{title}-{room.local(path.stat().st_mtime):%Y-%m-%d}.zip"
        return FileResponse(path, media_type="application/zip", filename=name, headers=NO_STORE)

    def check_size(self, request: Request) -> Response:
        """A browser shows no answer to an upload that is refused before its end, so the page asks first."""
        self._check_size(read_change(request, _RIGHT, _Size, '{"bytes": NUMBER}').bytes)
        return JSONResponse({})

    async def upload(self, request: Request) -> Response:
        """It holds nothing up while it arrives, however long that takes."""
        check_write(request, _RIGHT, "application/zip")
        if "Content-Length" not in request.headers or "Transfer-Encoding" in request.headers:
            raise HTTPException(HTTPStatus.LENGTH_REQUIRED, "send a Content-Length")
        self._check_size(int(request.headers["Content-Length"]))
        with ExitStack() as unless_started:
            with writing(folder := self._installation.folder):
                # It has no name, so a power cut leaves nothing behind.
                file = unless_started.enter_context(TemporaryFile(dir=folder))
                await receive_file(request, file)
            require(request, _RIGHT)
            answer = self._start(partial(self._restore, request, file))
            unless_started.pop_all()
        return answer

    def put_back(self, request: Request) -> Response:
        kept, stopped = self._kept(request), partial(self._stopped, request)
        return self._start(lambda: {"restored": put_back(kept, self._installation, stopped)})

    def delete_kept(self, request: Request) -> Response:
        kept = self._kept(request)
        with self._installation.locked(alone=True):
            kept.delete()
        return JSONResponse({})

    def _kept(self, request: Request) -> Kept:
        name = read_change(request, _RIGHT, _Named, '{"name": TEXT}').name
        for kept in all_kept(self._installation):
            if kept.ending == name:
                return kept
        raise UserError("that is no longer kept; load the page again")

    def _check_size(self, size_bytes: int) -> None:
        if size_bytes > MAX_BYTES:
            reason = f"the file is past the {MAX_BYTES >> 30} GiB limit; check that it is the right one"
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
        if self._job.is_working:
            raise BusyError
        require_space(self._installation.folder, size_bytes, "the file")

    def _start(self, work: Callable[[], Mapping[str, object]]) -> Response:
        self._job.start(work)
        return JSONResponse({}, HTTPStatus.ACCEPTED)

    def _make(self, with_secrets: bool) -> dict[str, object]:
        if self._job.download:
            with suppress(OSError):  # its disk may have turned read-only
                self._job.download.unlink()
        path = self._job.download = self._folder_for_downloads() / f"download-{secrets.token_hex(8)}.zip"
        with writing(path), new_private_file(path) as out:
            notes = write_backup(
                out, self._installation, path.with_suffix(".db"), with_secrets, self._site.rooms
            )
        expiry = threading.Timer(_DOWNLOAD_SECONDS, partial(path.unlink, missing_ok=True))
        expiry.daemon = True
        expiry.start()
        return {
            "download": f"backup/download/{path.name}",
            "size": size_text(path.stat().st_size),
            "notes": notes,
        }

    def _folder_for_downloads(self) -> Path:
        """A failing card turns read-only, which is when a backup matters most."""
        folder, history = self._installation.folder, self._installation.history
        if os.access(folder, os.W_OK):
            return folder
        if history and history.exists() and history.stat().st_size > _MAX_IN_MEMORY_BYTES:
            command = "sudo sniffd backup FILE" + " --hub" * self._site.is_hub
            raise UserError(f"{folder} cannot be written; run `{command}`, with a file on another disk")
        return _IN_MEMORY

    def _restore(self, request: Request, file: IO[bytes]) -> dict[str, object]:
        with file:
            stopped = partial(self._stopped, request)
            return {"restored": restore_backup(Archive(file, "this file"), self._installation, stopped)}

    @contextmanager
    def _stopped(self, request: Request) -> Iterator[None]:
        """Minutes may have passed since the request, in which its account may have lost the right."""
        try:
            require(request, _RIGHT)
        except HTTPException:
            raise UserError("the account that asked for the restore may no longer change settings") from None
        with self._site.stopped():
            yield
