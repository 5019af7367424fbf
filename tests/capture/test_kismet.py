import lzma

import pytest

from sniffd.capture.files import read_capture
from sniffd.core.errors import UserError
from tests.support.frames import probe_frame
from tests.support.kismet import kismet_bytes
from tests.support.program import STORED

FRAMES = [probe_frame(number / 4, number) for number in range(20)]
BLUETOOTH = "INSERT INTO packets (ts_sec, ts_usec, dlt, packet, datasource) VALUES (1, 0, 256, x'00', 'hci0')"


@pytest.fixture
def frames_in(tmp_path):
    def read(content):
        (path := tmp_path / "a log?#%20.kismet").write_bytes(content)
        try:
            return list(read_capture(path))
        finally:
            assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], content)

    return read


@pytest.mark.parametrize("change", ["SELECT 1", BLUETOOTH, "ALTER TABLE packets DROP packet_full_len"])
def test_a_log_gives_its_wifi_frames(frames_in, change, caplog):
    assert frames_in(kismet_bytes(FRAMES, change)) == FRAMES
    assert not caplog.text


def test_a_shortened_packet_is_marked(frames_in):
    assert frames_in(kismet_bytes(FRAMES, "UPDATE packets SET packet_full_len = 999"))[0].snapped


def test_several_sources_are_read_with_one_warning(frames_in, caplog):
    assert frames_in(kismet_bytes(FRAMES, "UPDATE packets SET datasource = rowid")) == FRAMES
    assert caplog.text.count("--sniffer") == 1


REFUSED = {
    "stripped": (kismet_bytes(FRAMES, "UPDATE packets SET packet = ''"), "stripped.*elements.*pcapng"),
    "stripped to null": (kismet_bytes(FRAMES, "UPDATE packets SET packet = NULL"), "stripped"),
    "only Bluetooth": (kismet_bytes([], BLUETOOTH), "no Wi-Fi packets"),
    "no time": (kismet_bytes(FRAMES, "UPDATE packets SET ts_sec = NULL"), "without a real time"),
    "cut off": (kismet_bytes(FRAMES)[:-700], "kismetdb_clean"),
    "a damaged schema": (
        kismet_bytes(FRAMES).replace(b"CREATE TABLE", b"CREATE \xac\xacBLE"),
        "kismetdb_clean",
    ),
    "packed": (lzma.compress(kismet_bytes(FRAMES)), "unpack a Kismet log"),
    "a history": ((STORED / "history-v1.db").read_bytes(), "sniffd report"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_log_that_cannot_be_counted_is_refused_with_the_reason(frames_in, kind):
    content, cause = REFUSED[kind]
    with pytest.raises(UserError, match=rf"\.kismet .*{cause}"):
        frames_in(content)
