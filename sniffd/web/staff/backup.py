"""The page /backup. A large history takes minutes, so the work runs on a thread, and the page polls."""

import logging
import re
import secrets
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from http import HTTPStatus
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
from sniffd.daemon.backup.archive import MAX_BYTES, Archive, write_archive
from sniffd.daemon.backup.disk import new_private_file, require_space, size_text
from sniffd.daemon.backup.handover import DOWNLOAD_PATTERN, installation_of
from sniffd.daemon.backup.installation import BusyError
from sniffd.daemon.backup.making import collected
from sniffd.daemon.backup.replacing import Kept, all_kept, delete_kept, last_restore, pending_restore
from sniffd.daemon.backup.restoring import prepare_putting_back, prepare_restore
from sniffd.daemon.site import Site
from sniffd.web.access import UPLOAD_PATH, check_write, read_change, require
from sniffd.web.staff.layout import NO_STORE, owner_page
from sniffd.web.staff.restored_settings import drop_setting, restored_settings
from sniffd.web.staff.upload import receive_file

log = logging.getLogger(__name__)

_RIGHT = Right.CHANGE_SETTINGS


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
        Route("/backup/download/{token}", page.download),
        *(Route(path, answer, methods=["POST"]) for path, answer in posts.items()),
    ]


class _BackupPage:
    def __init__(self, site: Site) -> None:
        self._site, self._installation = site, installation_of(site)
        self._working = threading.Lock()
        self._result: dict[str, object] = {}

    def show(self, request: Request) -> Response:
        require(request, _RIGHT)
        local = self._site.settings.room.local
        kept = [
            {"name": each.ending, "time": f"{local(each.time.timestamp()):%Y-%m-%d %H:%M:%S}"}
            | {"size": size_text(each.size_bytes), "files": each.files}
            for each in all_kept(self._installation)
        ]
        values = {"is_hub": self._site.is_hub, "kept": kept, "restored": restored_settings(self._site.page)}
        return owner_page(request, "backup", ["backup.js"], **values)

    def progress(self, request: Request) -> Response:
        require(request, _RIGHT)
        waits = pending_restore(self._installation) or self._site.restarting.is_set()
        answer = {"working": self._working.locked() or bool(waits), **self._result}
        if restore := last_restore(self._installation):
            answer["restore"] = {"id": restore.kept, "state": restore.state, "notes": restore.notes}
        return JSONResponse(answer, headers=NO_STORE)

    def make(self, request: Request) -> Response:
        wanted = read_change(request, _RIGHT, _Wanted, '{"secrets": true or false}')
        return self._start(partial(self._make, wanted.secrets))

    def download(self, request: Request) -> Response:
        require(request, _RIGHT)
        token = request.path_params["token"]
        path = self._installation.folder / DOWNLOAD_PATTERN.format(token)
        if not (re.fullmatch("[0-9a-f]{16}", token) and path.exists()):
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
        check_write(request, _RIGHT, "application/zip")
        if "Content-Length" not in request.headers or "Transfer-Encoding" in request.headers:
            raise HTTPException(HTTPStatus.LENGTH_REQUIRED, "send a Content-Length")
        self._check_size(int(request.headers["Content-Length"]))
        self._begin()
        with ExitStack() as unless_started:
            unless_started.callback(self._working.release)
            with writing(folder := self._installation.folder):
                # It has no name, so a power cut leaves nothing behind.
                file = unless_started.enter_context(TemporaryFile(dir=folder))
                await receive_file(request, file)
            unless_started.pop_all()
        return self._run(partial(self._restore, file))

    def put_back(self, request: Request) -> Response:
        return self._start(partial(self._put_back, self._kept(request)))

    def delete_kept(self, request: Request) -> Response:
        kept = self._kept(request)
        with self._installation.alone():
            self._refuse_while_working()
            delete_kept(kept)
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
        self._refuse_while_working()
        require_space(self._installation.folder, size_bytes, "the file")

    def _refuse_while_working(self) -> None:
        if self._working.locked() or pending_restore(self._installation):
            raise BusyError

    def _begin(self) -> None:
        if not self._working.acquire(blocking=False):
            raise BusyError
        self._result = {}

    def _start(self, work: Callable[[], dict[str, object]]) -> Response:
        self._begin()
        return self._run(work)

    def _run(self, work: Callable[[], dict[str, object]]) -> Response:
        def run() -> None:
            try:
                self._result = work()
            except UserError as error:
                self._result = {"error": str(error)}
            except Exception:  # the count must go on
                log.exception("a backup or restore failed")
                self._result = {"error": "it failed; see the log"}
            finally:
                self._working.release()

        threading.Thread(target=run, name="backup", daemon=True).start()
        return JSONResponse({}, HTTPStatus.ACCEPTED)

    def _make(self, with_secrets: bool) -> dict[str, object]:
        folder, token = self._installation.folder, secrets.token_hex(8)
        for earlier in folder.glob(DOWNLOAD_PATTERN.format("*")):
            earlier.unlink(missing_ok=True)
        path = folder / DOWNLOAD_PATTERN.format(token)
        with (
            collected(self._installation, with_secrets, self._site.rooms) as backup,
            writing(path),
            new_private_file(path) as out,
        ):
            write_archive(out, backup.manifest, backup.files)
        size = size_text(path.stat().st_size)
        return {"download": f"backup/download/{token}", "size": size, "notes": backup.notes}

    def _restore(self, file: IO[bytes]) -> dict[str, object]:
        """The daemon's own thread sees that it is ready, and restarts."""
        with file:
            prepare_restore(Archive(file, "this file"), self._installation)
        return {}

    def _put_back(self, kept: Kept) -> dict[str, object]:
        prepare_putting_back(kept, self._installation)
        return {}
