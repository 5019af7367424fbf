import runpy
import ssl
import subprocess
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID

from sniffd.outputs.scrape_job import scrape_job
from sniffd.settings.http import HttpSettings
from sniffd.web.server import HttpServer
from sniffd.web.staff.routes import metrics_route
from tests.support.program import ROOT, eventually, free_port, needs, running
from tests.support.prometheus import running_prometheus

self_signed = runpy.run_path(ROOT / "systemd/installer/certificates.py")["self_signed"]


def shake_hands(folder, made, asked_name):
    """With the checks that Python 3.13 makes by default."""
    (folder / "both.pem").write_bytes(b"".join(made))
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(folder / "both.pem")
    client = ssl.create_default_context(cadata=made[0].decode())
    client.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = client.wrap_bio(down, up, server_hostname=asked_name), server.wrap_bio(up, down, server_side=True)
    for end in ends * 2:
        with suppress(ssl.SSLWantReadError):
            end.do_handshake()
    return ends[0].getpeercert()


@pytest.mark.parametrize(
    "name", ["lab-pi", "lab-pi.local", "localhost", "127.0.0.1", "192.0.2.2", "2001:db8::2"]
)
def test_a_strict_client_trusts_it_for_each_name_and_address(tmp_path, name):
    assert shake_hands(tmp_path, self_signed("Lab-Pi", ["192.0.2.2", "2001:db8::2"]), name)


def test_it_holds_for_no_other_machine(tmp_path):
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(tmp_path, self_signed("pi", []), "192.0.2.2")


@pytest.mark.parametrize("host_name", ["", "küche", "my_pi", "localhost", "a" * 63])
def test_any_host_name_will_do(tmp_path, host_name):
    assert shake_hands(tmp_path, self_signed(host_name, []), "localhost")


@needs("openssl")
@pytest.mark.parametrize("time", [60, 4_000_000_000])
def test_it_is_valid_whatever_the_clock_says(tmp_path, time):
    (path := tmp_path / "cert.pem").write_bytes(self_signed("pi", [])[0])
    verify = ["openssl", "verify", "-x509_strict", "-purpose", "sslserver", "-attime", str(time)]
    assert subprocess.run([*verify, "-CAfile", path, path]).returncode == 0


@needs("prometheus")
def test_prometheus_trusts_it_with_the_printed_job(tmp_path):
    (both := tmp_path / "both.pem").write_bytes(b"".join(self_signed("pi", [])))
    http = HttpSettings(listen=f"127.0.0.1:{free_port()}", cert_file=both, key_file=both)
    job = scrape_job(http)
    for name, original in job.files.items():
        (tmp_path / name).symlink_to(original)
    (tmp_path / "prometheus.yml").write_text("global: {scrape_interval: 1s}\nscrape_configs:\n" + job.text)
    with running(HttpServer(http, [metrics_route([])]).serve_until), running_prometheus(tmp_path) as server:
        assert eventually(lambda: server.values("up")) == [1]


def test_it_keeps_apples_rules_and_is_no_authority():
    certificate = x509.load_pem_x509_certificate(self_signed("pi", [])[0])
    extension = certificate.extensions.get_extension_for_class
    assert certificate.not_valid_before_utc < datetime(2019, 7, 1, tzinfo=UTC)
    assert ExtendedKeyUsageOID.SERVER_AUTH in extension(x509.ExtendedKeyUsage).value
    assert not extension(x509.BasicConstraints).value.ca
