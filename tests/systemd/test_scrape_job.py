"""The job that the installer prints, pasted into a real Prometheus, in a network without any names."""

import re
import subprocess

import pytest

from sniffd.outputs.scrape_job import prometheus_advice
from sniffd.settings.http import HttpSettings
from sniffd.web.server import HttpServer
from sniffd.web.staff.routes import metrics_route
from tests.support.program import ROOT, eventually, needs, running
from tests.support.prometheus import running_prometheus

pytestmark = [needs("prometheus", "openssl"), pytest.mark.usefixtures("network")]


@pytest.fixture
def two_networks():
    """The second has the default route."""
    commands = """
        ip link add spare type veth peer name uplink
        ip address add 198.51.100.2/24 dev spare; ip link set spare up
        ip address add 192.0.2.2/24 dev uplink; ip link set uplink up
        ip route add default dev uplink
    """
    subprocess.run(["sh", "-ec", commands], check=True)


def test_the_job_works_as_printed_with_the_certificate_of_the_docs_and_a_login(two_networks, tmp_path):
    recipe = re.search(r"openssl req.*?key.pem", (ROOT / "docs/prometheus.md").read_text(), re.DOTALL)[0]
    subprocess.run(recipe.replace("/etc/sniffd/", ""), shell=True, cwd=tmp_path, check=True)
    (tmp_path / "sniffd-192.0.2.2-9802.password").write_text("secret\n")
    http = HttpSettings(
        listen="0.0.0.0:9802",
        cert_file=(tmp_path / "cert.pem").rename(tmp_path / "sniffd-192.0.2.2-9802.pem"),
        key_file=tmp_path / "key.pem",
        username="o'neil\\lab #2",
        password_file=tmp_path / "sniffd-192.0.2.2-9802.password",
    )
    job = prometheus_advice(http).split("\n\n")[1]
    start = "global: {scrape_interval: 1s}\nscrape_configs:\n"
    (tmp_path / "prometheus.yml").write_text(start + job)
    server = HttpServer(http, [metrics_route([])])
    with running(server.serve_until), running_prometheus(tmp_path) as prometheus:
        assert eventually(lambda: prometheus.values('up{instance="192.0.2.2:9802"}')) == [1]


@pytest.mark.parametrize(
    ("listen", "target"),
    [
        (":1", "192.0.2.2:1"),
        ("[::]:1", "192.0.2.2:1"),
        ("[::1]:1", "[::1]:1"),
        ("localhost:1", "127.0.0.1:1"),
    ],
)
def test_the_target_is_an_address(two_networks, listen, target):
    assert f'targets: ["{target}"]' in prometheus_advice(HttpSettings(listen=listen))


def test_a_machine_without_an_address_says_so():
    assert "has no address now" in prometheus_advice(HttpSettings(listen="0.0.0.0:9802"))
