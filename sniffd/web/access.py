"""Who may read the counts: TLS, a bearer token and basic authentication, all from files."""

import base64
import hmac
import logging
import ssl
from pathlib import Path

from sniffd.errors import UserError
from sniffd.settings.http import HttpSettings
from sniffd.user_files import cannot_read, expand_home, read_secret

log = logging.getLogger(__name__)


class Credentials:
    def __init__(self, settings: HttpSettings) -> None:
        self._by_scheme: dict[str, bytes] = {}
        if settings.password_file:
            password = read_secret(settings.password_file, "http.password_file")
            self._by_scheme["Basic"] = base64.b64encode(f"{settings.username}:".encode() + password)
        if settings.token_file:
            token = self._by_scheme["Bearer"] = read_secret(settings.token_file, "http.token_file")
            if len(token.splitlines()) > 1:
                raise UserError(
                    f"http.token_file: {settings.token_file} has several lines; keep only the token"
                )

    @property
    def challenges(self) -> list[str]:
        """Values for WWW-Authenticate; none where everyone is admitted."""
        return [f'{scheme} realm="sniffd"' for scheme in self._by_scheme]

    def admit(self, authorization: str) -> bool:
        scheme, _, offered = authorization.partition(" ")
        if expected := self._by_scheme.get(scheme.title()):
            return hmac.compare_digest(offered.strip(" ").encode("latin-1"), expected)
        return not self._by_scheme


class Certificate:
    """Reloads its files when they change, so that a renewal needs no restart."""

    def __init__(self, cert_file: Path, key_file: Path) -> None:
        self._files = {"http.cert_file": expand_home(cert_file), "http.key_file": expand_home(key_file)}
        self._version = self._read_version()
        self._context = self._load()

    def context(self) -> ssl.SSLContext:
        if (version := self._read_version()) != self._version:
            self._version = version
            try:
                self._context = self._load()
            except UserError as error:
                log.warning("keeping the former certificate: %s", error)
        return self._context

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
                raise UserError(f"{setting}: {cannot_read(path, error)}") from None
        cert_file, key_file = self._files.values()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(cert_file, key_file, password="")  # without one, OpenSSL would prompt
        except OSError:
            raise UserError(
                f"http.cert_file: {cert_file} and {key_file} are not a certificate and its key; "
                "both must be PEM, and the key without a passphrase"
            ) from None
        return context
