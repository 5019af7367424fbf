"""The certificate for HTTPS."""

import logging
import ssl
from pathlib import Path

from sniffd.core.errors import UserError
from sniffd.core.user_files import cannot_read, certificates_in, expand_home

log = logging.getLogger(__name__)


def own_certificate(cert_file: Path) -> bytes:
    """The first of the file's chain, as DER, which is how a client is shown it."""
    return ssl.PEM_cert_to_DER_cert(certificates_in(cert_file)[0])


class Certificate:
    """Reloads its files when they change, so that a renewal needs no restart."""

    def __init__(self, cert_file: Path, key_file: Path, section: str) -> None:
        self._section = section
        self._files = {"cert_file": expand_home(cert_file), "key_file": expand_home(key_file)}
        self._version = self._read_version()
        self.context = self._newest = self._load()
        self.context.sni_callback = self._use_newest  # OpenSSL calls it in every handshake

    def _use_newest(self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        if (version := self._read_version()) != self._version:
            self._version = version
            try:
                self._newest = self._load()
            except UserError as error:
                log.warning("keeping the former certificate: %s", error)
        connection.context = self._newest

    def _read_version(self) -> list[int]:
        try:
            return [path.stat().st_ctime_ns for path in self._files.values()]
        except OSError:
            return []

    def _load(self) -> ssl.SSLContext:
        for setting, path in self._files.items():
            try:
                path.open("rb").close()
            except OSError as error:
                raise UserError(f"{self._section}.{setting}: {cannot_read(path, error)}") from None
        cert_file, key_file = self._files.values()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(cert_file, key_file, password="")  # without one, OpenSSL would prompt
        except OSError:
            raise UserError(
                f"{self._section}.cert_file: {cert_file} and {key_file} are not a certificate and its key; "
                "both must be PEM, and the key without a passphrase"
            ) from None
        return context
