"""A backup's file: a zip with a manifest. No name from it is ever used as a path unless it is one of ours."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from hashlib import file_digest, sha256
from pathlib import Path
from typing import IO, Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field, NonNegativeInt, ValidationError

from sniffd.core.errors import UserError

FORMAT, FORMAT_VERSION = "sniffd backup", 1
MANIFEST, SETTINGS, HISTORY = "manifest.json", "settings.json", "history.db"
MAX_BYTES = 64 << 30

_MAX_SMALL_BYTES = 4 << 20  # for all but the history
_MAX_FILES = 256
_MOST_COMPRESSION = 200  # the counts of an empty room shrink far less
_CHUNK_BYTES = 1 << 20
_MEMBER = r"^([a-z_-]+\.json|history\.db|models/[0-9a-f]{16}\.json)$"
_ANOTHER_COPY = "use another copy"
_BY_FIRST_BYTES = {
    b"PK": f"is cut short or damaged; copy it again, or {_ANOTHER_COPY}",
    b"SQLite format": "is a history alone, and not a backup; choose the whole .zip file",
    b"{": "is not a backup, or only one file of it; choose the whole .zip file",
    b"": "is not a backup of sniffd's, which is a .zip file; check that it is the right file",
}


class Member(BaseModel):
    bytes: NonNegativeInt
    sha256: str


class Manifest(BaseModel):
    format: Literal["sniffd backup"] = "sniffd backup"
    format_version: Literal[1] = 1
    made_by: str = Field(max_length=40)
    made: AwareDatetime
    kind: Literal["sensor", "hub"]
    holds_secrets: bool
    # The names of the secrets that the site had, and the backup has not.
    left_out: list[Annotated[str, Field(max_length=40)]] = Field([], max_length=20)
    files: dict[Annotated[str, Field(pattern=_MEMBER)], Member] = Field({}, max_length=_MAX_FILES)


def write_archive(out: IO[bytes], manifest: Manifest, files: Mapping[str, bytes | Path]) -> None:
    members = {}
    # A higher level would take a Pi several times as long.
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            if isinstance(content, bytes):
                archive.writestr(name, content)
                digest = sha256(content)
            else:
                archive.write(content, name)
                with content.open("rb") as file:
                    digest = file_digest(file, sha256)
            members[name] = Member(bytes=archive.getinfo(name).file_size, sha256=digest.hexdigest())
        listed = manifest.model_copy(update={"files": members})
        archive.writestr(MANIFEST, listed.model_dump_json(indent=2) + "\n")


class _BoundedReader(io.BufferedReader):
    """zipfile reads the whole list of members into memory, however long the file says that it is."""

    def read(self, size: int | None = -1, /) -> bytes:
        if (size or 0) > _MAX_SMALL_BYTES:
            raise MemoryError
        return super().read(size)


class Archive:
    """Every method raises UserError for a file that is not a whole backup."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        """`name` is for messages."""
        self.name = name
        reader = _BoundedReader(io.FileIO(file.fileno(), closefd=False))
        if not (size := reader.seek(0, io.SEEK_END)):
            raise self.refusal("is empty; copy it again")
        if size > MAX_BYTES:
            raise self.refusal(f"is past the {MAX_BYTES >> 30} GiB limit; check that it is the right file")
        reader.seek(0)
        head = reader.read(16)
        try:
            self._zip = zipfile.ZipFile(reader)
        except MemoryError:
            raise self.refusal("holds far more files than a backup; check that it is the right one") from None
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            why = next(why for start, why in _BY_FIRST_BYTES.items() if head.startswith(start))
            raise self.refusal(why) from None
        self._members = self._beside_manifest()
        self.manifest = self._read_manifest()
        for member, listed in {SETTINGS: None, **self.manifest.files}.items():
            self._check_listing(member, listed, size)

    def refusal(self, why: str) -> UserError:
        return UserError(f"{self.name} {why}")

    def read(self, member: str) -> bytes:
        self.copy(member, content := io.BytesIO())
        return content.getvalue()

    def copy(self, member: str, out: IO[bytes]) -> None:
        digest = sha256()
        for chunk in self._chunks(member):
            digest.update(chunk)
            out.write(chunk)
        if digest.hexdigest() != self.manifest.files[member].sha256:
            raise self._changed(member)

    def _chunks(self, member: str) -> Iterator[bytes]:
        """zipfile gives no more than the size that the member states."""
        info = self._members[member]
        if info.flag_bits & 1:
            raise self.refusal("is locked with a password; unzip it, and zip it again without one")
        # Python unpacks the other methods without a limit on memory, or not at all.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.refusal("is zipped by a method that sniffd does not read; zip it again with Deflate")
        try:
            with self._zip.open(info) as source:
                while chunk := source.read(_CHUNK_BYTES):
                    yield chunk
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OSError, NotImplementedError):
            raise self.refusal(_BY_FIRST_BYTES[b"PK"]) from None

    def _beside_manifest(self) -> dict[str, zipfile.ZipInfo]:
        """A desktop that zips a backup again puts it in a folder, and adds files of its own."""
        infos = self._zip.infolist()
        by_name = {info.filename.replace("\\", "/"): info for info in infos}
        if len(by_name) < len(infos) or any(re.search(r"^/|^\w:|(^|/)\.\.(/|$)", name) for name in by_name):
            raise self.refusal("has a file twice, or one that leads out of its folder; it is not a backup")
        folders = [name.removesuffix(MANIFEST) for name in by_name if name.rpartition("/")[2] == MANIFEST]
        if len(folders) > 1:
            raise self.refusal(f"holds more than one {MANIFEST}; zip one backup's folder alone")
        if not folders and any(name.lower().endswith(".zip") for name in by_name):
            raise self.refusal("holds another .zip file; unzip it once, and restore that one")
        if not folders:
            raise self.refusal(f"is not a backup of sniffd's: it has no {MANIFEST}")
        [folder] = folders
        return {name.removeprefix(folder): info for name, info in by_name.items() if name.startswith(folder)}

    def _read_manifest(self) -> Manifest:
        foreign = self.refusal(f"is not a backup of sniffd's, or its {MANIFEST} is damaged")
        if self._members[MANIFEST].file_size > _MAX_SMALL_BYTES:
            raise foreign
        try:
            content = json.loads(b"".join(self._chunks(MANIFEST)))
            if content["format"] != FORMAT:
                raise foreign
            if (version := int(content["format_version"])) > FORMAT_VERSION:
                raise self.refusal(
                    f"has format {version}, and this sniffd reads format {FORMAT_VERSION}; upgrade sniffd"
                )
            return Manifest.model_validate(content)
        except (ValidationError, ValueError, LookupError, TypeError, RecursionError, OverflowError):
            raise foreign from None

    def _check_listing(self, member: str, listed: Member | None, archive_bytes: int) -> None:
        if listed is None or member not in self._members:
            raise self.refusal(f"lacks its {member}; zip all of its files, or {_ANOTHER_COPY}")
        if self._members[member].file_size != listed.bytes:
            raise self._changed(member)
        most = min(MAX_BYTES, _MOST_COMPRESSION * archive_bytes) if member == HISTORY else 0
        if listed.bytes > max(most, _MAX_SMALL_BYTES):
            raise self.refusal(f"is too large for a backup: its {member} has {listed.bytes:,} bytes")

    def _changed(self, member: str) -> UserError:
        return self.refusal(f"is damaged or was edited: its {member} has another checksum; {_ANOTHER_COPY}")
