"""Which broker is trusted over TLS, and what to do about one that is not."""

import ssl

from sniffd.core.errors import SettingsError, UserError
from sniffd.core.user_files import expand_home
from sniffd.settings.mqtt import BrokerSettings

# OpenSSL's X509_V_ERR_* codes.
_OUT_OF_DATE, _OTHER_NAME, _BREAKS_X509_RULES = (9, 10), (62, 64), range(78, 95)


class OtherCertificateError(Exception):
    """The broker does not have the one certificate that is trusted."""


def tls_context(settings: BrokerSettings) -> ssl.SSLContext:
    if settings.ca and not settings.ca_file:
        try:
            if is_servers_own(settings.ca):
                return _trusting_only(ssl.PEM_cert_to_DER_cert(settings.ca.strip()))
            return ssl.create_default_context(cadata=settings.ca)
        except (ValueError, TypeError, ssl.SSLError):
            fault = "it holds no certificate; it must be PEM text, and nothing else"
            raise SettingsError.of({f"{settings.SECTION}.ca": fault}) from None
    path = settings.ca_file
    try:
        return ssl.create_default_context(cafile=path and expand_home(path))
    except OSError as error:
        cause = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        fix = "name a readable PEM file"
        raise UserError(f"{settings.SECTION}.ca_file: cannot use {path}: {cause}; {fix}") from None


def is_servers_own(pem: str) -> bool:
    """A server's certificate names hosts, and an authority's does not."""
    return pem.count(ssl.PEM_HEADER) == 1 and bool(hosts_in(pem))


def hosts_in(pem: str) -> list[str]:
    """The names and addresses that a certificate is for."""
    from cryptography import x509  # it takes 6 MiB

    extensions = x509.load_pem_x509_certificate(pem.encode()).extensions
    held = (each.value for each in extensions if isinstance(each.value, x509.SubjectAlternativeName))
    names = (name for names in held for name in names if isinstance(name, x509.DNSName | x509.IPAddress))
    return [str(name.value) for name in names]


def certificate_fix(error: ssl.SSLCertVerificationError) -> str:
    if error.verify_code in _OUT_OF_DATE:
        return "check this machine's clock, or renew the certificate"
    if error.verify_code in _OTHER_NAME:
        return "give the broker by a name or address that the certificate holds"
    if error.verify_code in _BREAKS_X509_RULES:
        return (
            "it or its authority breaks a rule of X.509, on which Python is strict from 3.13, "
            "so make both again as docs/home-assistant.md shows"
        )
    return "as the certificate to trust, give that of the authority that signed it"


def _trusting_only(certificate: bytes) -> ssl.SSLContext:
    """Only the holder of its key can finish the handshake, so its names and dates do not matter."""

    class CheckedSocket(ssl.SSLSocket):
        def do_handshake(self, block: bool = False) -> None:
            super().do_handshake(block)
            if self.getpeercert(binary_form=True) != certificate:
                self.close()
                raise OtherCertificateError

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.sslsocket_class = CheckedSocket
    return context
