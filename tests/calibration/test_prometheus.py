"""The daemon's history, from a real Prometheus that holds two sensors."""

import json

import pytest

from sniffd.calibration.head_counts import HeadCount
from sniffd.calibration.prometheus import read_device_counts
from sniffd.errors import UserError
from tests.support.frames import START
from tests.support.program import free_port, needs
from tests.support.prometheus import promtool, running_prometheus

pytestmark = needs("prometheus", "promtool")

ODD_NAME = 'café "A"} \\'
TIMES = (START, START + 5 * 86400)  # further apart than one query can span
COUNTS = [HeadCount(time + 10, 3) for time in TIMES]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    samples = [
        f'sniffd_devices_above{{job="sniffd",room={json.dumps(room, ensure_ascii=False)},'
        f'min_rssi_dbm="{limit}"}} {devices + day} {time}\n'
        for room, limit, devices in (("lab", -75, 8), ("lab", -60, 4), (ODD_NAME, -75, 20))
        for day, time in enumerate(TIMES)
    ]
    (folder / "history").write_text("".join(samples) + "# EOF\n", encoding="utf-8")
    (folder / "prometheus.yml").touch()
    promtool("tsdb", "create-blocks-from", "openmetrics", "history", "data", cwd=folder)
    with running_prometheus(folder) as prometheus:
        yield prometheus.url


def test_reads_every_limit_of_the_chosen_sensor(url):
    history = read_device_counts(url.removeprefix("http://") + "/", ["room=lab"], COUNTS)
    assert history.devices_above == {TIMES[0]: {-75: 8, -60: 4}, TIMES[1]: {-75: 9, -60: 5}}


def test_a_label_stays_text(url):
    assert read_device_counts(url, [f"room={ODD_NAME}"], COUNTS).devices_above[START] == {-75: 20}


@pytest.mark.parametrize(
    ("path", "labels", "message"),
    [
        ("", [], "holds 2 sensors; choose one with --label:\n.*'room=lab'"),
        ("", ["room=hall"], "holds no sniffd_devices_above.* from 2027-01-15"),
        ("", ["lab"], "write it as NAME=VALUE"),
        ("/elsewhere", [], "answers 404 .* address of Prometheus"),
    ],
)
def test_a_wrong_question_is_explained(url, path, labels, message):
    with pytest.raises(UserError, match=message):
        read_device_counts(url + path, labels, COUNTS)


def test_a_server_that_is_down_is_named_without_the_password():
    with pytest.raises(UserError, match=r"cannot reach http://127\.0\.0\.1:") as refusal:
        read_device_counts(f"http://me:hunter2@127.0.0.1:{free_port()}", [], COUNTS)
    assert "hunter2" not in str(refusal.value)
