"""A self-signed certificate for this machine."""

import ipaddress
import re
from collections.abc import Iterable
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

# A Pi has no clock of its own, and nobody will renew this. Apple's limit of 825 days is only for
# certificates that begin after July 2019, and RFC 5280 gives this end to one that does not expire.
_BEGINS, _ENDS = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


def self_signed(host_name: str, addresses: Iterable[str]) -> tuple[bytes, bytes]:
    """The certificate and its key, as PEM. It is no authority, so trusting it trusts no other site."""
    short_name = host_name.partition(".")[0]
    names = [
        name.lower()
        for name in (host_name, f"{short_name}.local", "localhost")
        if re.fullmatch(r"[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*", name)
    ]
    held = [
        *map(x509.DNSName, names),
        *(x509.IPAddress(ipaddress.ip_address(each)) for each in (*addresses, "127.0.0.1", "::1")),
    ]
    key = ec.generate_private_key(ec.SECP256R1())
    # Trust stores find a certificate by its subject, so two on one machine must not share theirs.
    serial = x509.random_serial_number()
    subject = x509.Name(
        [x509.NameAttribute(NameOID.COMMON_NAME, f"sniffd {names[0]:.40} {serial % 16**6:06x}")]
    )
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), serial)
        .not_valid_before(_BEGINS)
        .not_valid_after(_ENDS)
        .add_extension(x509.SubjectAlternativeName(dict.fromkeys(held)), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem), private
