"""The reader and the decoder beside two independent dissectors, field by field."""

import subprocess
from itertools import islice

import pytest
from scapy.layers.dot11 import Dot11Elt, Dot11EltHTCapabilities, Dot11ProbeReq, RadioTap
from scapy.utils import PcapReader

from sniffd.capture.files import read_capture
from sniffd.capture.frames.decode import decode
from sniffd.capture.frames.ht import decompose_ht
from tests.support.frames import HEADED_FRAMES, pcap_bytes
from tests.support.program import needs

SCAPY_FRAMES = 60  # of each file
SAMPLES = (
    "formats/*/*cap",
    "polimi2023/*.pcap",
    "pintor2022/*/*-modeA-ch-6-*.pcap",
    "brno/*/2024-03-[02][37].pcap",
)

_TSHARK_HT = {
    "ldpc": "ldpccoding", "channel_width": "width", "sm_power_save": "sm", "greenfield": "green",
    "short_gi_20": "short20", "short_gi_40": "short40", "tx_stbc": "txstbc", "rx_stbc": "rxstbc",
    "delayed_block_ack": "delayedblockack", "max_amsdu": "amsdu", "dsss_cck_40": "dsscck",
    "reserved": "psmp", "intolerant_40": "40mhzintolerant", "lsig_txop": "lsig",
}  # fmt: skip
_TSHARK_FIELDS = [
    "frame.time_epoch", "wlan.sa", "wlan.seq", "wlan.ssid", "radiotap.dbm_antsignal", "wlan_radio.signal_dbm",
    "wlan_radio.frequency", "wlan_radio.channel", "wlan.ht.ampduparam", "wlan.htex.capabilities",
    *(f"wlan.ht.capabilities.{name}" for name in _TSHARK_HT.values()),
]  # fmt: skip


@pytest.fixture(scope="module")
def captures(public_data):
    found = [sorted(public_data.glob(pattern)) for pattern in SAMPLES]
    assert all(found)
    return [path for paths in found for path in paths]


def probes(path, frames):
    return [probe for frame in islice(read_capture(path), frames) if (probe := decode(frame))]


def tshark_rows(path):
    command = ["tshark", "-n", "-r", path, "-Y", "wlan.fc.type_subtype == 4", "-Tfields", "-Eoccurrence=f"]
    done = subprocess.run(
        [*command, *(f"-e{field}" for field in _TSHARK_FIELDS)], capture_output=True, text=True, check=True
    )
    return [line.split("\t") for line in done.stdout.splitlines()]


def number(text):
    return int({"True": "1", "False": "0", "": "0"}.get(text, text), 0)


def assert_as_tshark(probe, row):
    time, address, sequence, ssid, first_signal, signal, mhz, channel, ampdu, extended, *ht = row
    assert probe.time == pytest.approx(float(time), abs=1e-6, rel=0)
    assert (probe.address.hex(":"), probe.sequence) == (address, int(sequence))
    assert probe.ssid.hex() == ssid.replace("<MISSING>", "")
    assert (probe.rssi_dbm or 0) == min(number(first_signal or signal), 0)
    assert probe.frequency_mhz == (number(mhz) or (2407 + 5 * int(channel) if channel else None))
    assert (probe.signature.ht_ampdu, probe.signature.ht_extended) == (number(ampdu), number(extended))
    assert decompose_ht(probe.signature.ht_info) == dict(zip(_TSHARK_HT, map(number, ht), strict=True))


def assert_all_as_tshark(paths, merged):
    """tshark is slow to start, so it reads the files as one pcapng. sniffd reads them both ways."""
    subprocess.run(["mergecap", "-a", "-w", merged, *paths], check=True)
    ours = [probe for path in paths for probe in probes(path, None)]
    assert ours
    assert [probe[1:] for probe in probes(merged, None)] == [probe[1:] for probe in ours]
    for probe, row in zip(ours, tshark_rows(merged), strict=True):
        assert_as_tshark(probe, row)


@needs("tshark", "mergecap")
def test_real_captures_read_as_in_tshark(captures, tmp_path):
    assert_all_as_tshark(captures, tmp_path / "all.pcapng")


@needs("tshark", "mergecap")
def test_the_headers_built_for_these_tests_read_as_in_tshark(tmp_path):
    # tshark 4.0 loses the frame after a padded PPI field, and gives no frequency for AVS in kHz.
    frames = {
        name: frame for name, frame in HEADED_FRAMES.items() if name not in ("PPI, aligned", "AVS, in kHz")
    }
    paths = [tmp_path / f"{name}.pcap" for name in frames]
    for path, frame in zip(paths, frames.values(), strict=True):
        path.write_bytes(pcap_bytes([frame], frame.link))
    assert_all_as_tshark(paths, tmp_path / "all.pcapng")


def test_real_captures_read_as_in_scapy(captures):
    compared = 0
    for path in captures:
        with PcapReader(str(path)) as reader:
            theirs = [packet for packet in islice(reader, SCAPY_FRAMES) if Dot11ProbeReq in packet]
        for probe, packet in zip(probes(path, SCAPY_FRAMES), theirs, strict=True):
            assert probe.time == pytest.approx(float(packet.time), abs=1e-6, rel=0)
            assert (probe.address.hex(":"), probe.sequence) == (packet.addr2, packet.SC >> 4)
            assert probe.ssid == packet[Dot11Elt].info
            if RadioTap in packet:
                assert (probe.rssi_dbm or 0) == min(packet.dBm_AntSignal or 0, 0)
                assert probe.frequency_mhz == packet.ChannelFrequency
            assert bool(probe.signature.ht_info) == (Dot11EltHTCapabilities in packet)
            if ht := packet.getlayer(Dot11EltHTCapabilities):
                ours = decompose_ht(probe.signature.ht_info)
                assert (ours["ldpc"], ours["rx_stbc"]) == (ht.LDPC_Coding_Capability, ht.Rx_STBC)
                assert probe.signature.ht_ampdu & 3 == ht.Max_A_MPDU_Length_Exponent
            compared += 1
    assert compared > 500
