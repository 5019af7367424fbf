import re
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from sniffd.settings.section import Section


def check_listen(listen: str, usual_port: int) -> str:
    match = re.fullmatch(r"[\w.:%\[\]-]*:(\d{1,5})", listen, re.ASCII)
    if not match or int(match[1]) > 65535:
        raise ValueError(f"write it as HOST:PORT, for example 127.0.0.1:{usual_port}")
    return listen


def check_certificate(cert_file: Path | None, key_file: Path | None) -> None:
    if bool(cert_file) != bool(key_file):
        raise ValueError("TLS needs both cert_file and key_file; they may name the same file")


class HttpSettings(Section):
    """Where the metrics and the status page are served, and to whom."""

    listen: str = Field(
        "127.0.0.1:9802",
        description='HOST:PORT. "0.0.0.0:9802" tells the whole network when the room is empty.',
    )
    cert_file: Path | None = Field(
        None, description="Serve HTTPS with this PEM certificate or chain.", examples=["/etc/sniffd/cert.pem"]
    )
    key_file: Path | None = Field(
        None, description="Its private key, without a passphrase.", examples=["/etc/sniffd/key.pem"]
    )
    token_file: Path | None = Field(
        None, description="Require the bearer token in this file.", examples=["/etc/sniffd/token"]
    )
    username: str | None = Field(
        None,
        description="Require basic authentication, which browsers offer too. With a token, either will do.",
        examples=["prometheus"],
    )
    password_file: Path | None = Field(
        None, description="A file that holds that user's password.", examples=["/etc/sniffd/password"]
    )

    @field_validator("listen")
    @classmethod
    def _check_listen(cls, listen: str) -> str:
        return check_listen(listen, 9802)

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        check_certificate(self.cert_file, self.key_file)
        if bool(self.username) != bool(self.password_file):
            raise ValueError("basic authentication needs both username and password_file")
        if ":" in (self.username or ""):
            raise ValueError("basic authentication allows no colon in username; choose another")
        return self

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)
