from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from sniffd.settings.http import HttpSettings, check_certificate, check_listen
from sniffd.settings.section import ListOf, Section


class PublicSettings(Section):
    """A second port, which tells visitors how busy the rooms are. It has no password, and can only read."""

    listen: str | None = Field(
        None, description="HOST:PORT. Without it, nothing is public.", examples=["0.0.0.0:9804"]
    )
    title: str = Field("How busy is it?", min_length=1, max_length=80, description="The page's heading.")
    leave_out: ListOf[str] = Field(
        (), description="Rooms not to show, by room.name or as in fusion.rooms.", examples=[["office"]]
    )
    url: str | None = Field(
        None,
        max_length=200,
        description="Where visitors reach the port, for the QR code on the door sign.",
        examples=["https://busy.example.org/"],
    )
    notice: str | None = Field(
        None,
        max_length=600,
        description="Your own words on the door sign: who is responsible, why you count, and whom to ask.",
        examples=["The library counts to plan its opening hours. Questions: privacy@example.org"],
    )
    cert_file: Path | None = Field(
        None, description="Serve HTTPS with this PEM certificate or chain.", examples=["/etc/sniffd/cert.pem"]
    )
    key_file: Path | None = Field(
        None, description="Its private key, without a passphrase.", examples=["/etc/sniffd/key.pem"]
    )

    @field_validator("listen")
    @classmethod
    def _check_listen(cls, listen: str | None) -> str | None:
        return check_listen(listen, 9804) if listen else None

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if not (url := (url or "").strip()):
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or set(url) & set(" ?#"):
            raise ValueError("write it like https://busy.example.org/, with no ? or #")
        return url.rstrip("/") + "/"

    @model_validator(mode="after")
    def _check_certificate(self) -> Self:
        check_certificate(self.cert_file, self.key_file)
        return self

    @property
    def http(self) -> HttpSettings | None:
        """What its server needs. None while the port is off."""
        if self.listen is None:
            return None
        return HttpSettings(listen=self.listen, cert_file=self.cert_file, key_file=self.key_file)
