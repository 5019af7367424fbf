import struct
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sniffd.capture.frames.decode import MAX_FRAME_BYTES, decode, decode_all
from sniffd.capture.frames.records import POSITIVE_SIGNAL, SNAPPED, Frame, FrameError, LinkType
from tests.support.any_bytes import check_frame
from tests.support.frames import (
    ADDRESS,
    BODY,
    HEADED_FRAMES,
    MHZ,
    SEQUENCE,
    SIGNAL,
    START,
    avs,
    dot11,
    flagged,
    ppi,
    radiotap,
    with_fcs,
)

CLEAN = decode(HEADED_FRAMES["radiotap"])


def decoded(data, link=LinkType.RADIOTAP, snapped=False):
    return decode(Frame(START, link, data, snapped))


@pytest.mark.parametrize("name", HEADED_FRAMES)
def test_every_radio_header_gives_the_same_probe(name):
    assert decode(HEADED_FRAMES[name]) == (START, ADDRESS, SEQUENCE, SIGNAL, MHZ, b"", CLEAN.signature, False)


def test_a_bare_frame_has_no_reading():
    assert decoded(dot11(), LinkType.BARE) == CLEAN._replace(rssi_dbm=None, frequency_mhz=None)


@pytest.mark.parametrize("signal", [0, -128, 20])
def test_what_drivers_write_for_no_signal_is_no_reading(signal):
    assert decoded(flagged(0, signal) + dot11()).rssi_dbm is None


@pytest.mark.parametrize(("name", "code"), [("radiotap", "b"), ("PPI", "b"), ("Prism", "<i"), ("AVS", ">i")])
def test_a_positive_signal_is_marked(name, code):
    _, link, data, _ = HEADED_FRAMES[name]
    wrong = data.replace(struct.pack(code, SIGNAL), struct.pack(code, 90))
    assert decoded(wrong, link) == CLEAN._replace(rssi_dbm=None, flaws=POSITIVE_SIGNAL)


def test_a_signal_that_is_not_in_dbm_is_no_reading():
    assert decoded(avs(signal_unit=1) + dot11(), LinkType.AVS).rssi_dbm is None


@pytest.mark.parametrize(
    ("channel", "mhz"), [(1, 2412), (14, 2484), (36, 5180), (5180, 5180), (0, None), (0x0B162D1A, None)]
)
def test_channels_become_frequencies(channel, mhz):
    assert decoded(avs(channel) + dot11(), LinkType.AVS).frequency_mhz == mhz


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(flagged(0x10) + with_fcs(dot11()), id="FCS, flagged"),
        pytest.param(flagged(0) + with_fcs(dot11()), id="FCS, not flagged"),
        pytest.param(flagged(0x10) + dot11() + b"\x7f\x02ab", id="stale FCS that looks like an element"),
        pytest.param(flagged(0) + dot11() + b"\xde\xad\xbe\xef", id="stale FCS, not flagged"),
        pytest.param(flagged(0x10) + dot11(), id="FCS flagged, but absent"),
        pytest.param(flagged(0) + dot11() + b"\x99\x02ab", id="stale FCS, not flagged, like an element"),
        pytest.param(flagged(0) + with_fcs(dot11()) + b"\x7f\x02ab", id="stray bytes behind the FCS"),
        pytest.param(flagged(0x10) + with_fcs(dot11()) + b"\x2d" * 28, id="many behind a flagged FCS"),
        pytest.param(flagged(0) + dot11() + b"\x99" * 28, id="stray bytes, and no FCS"),
        pytest.param(flagged(0) + dot11(b"\xff" * 4 + BODY, control=0x8040), id="HT control"),
        pytest.param(flagged(0) + dot11(control=0x0840), id="retry"),
    ],
)
def test_what_surrounds_the_elements_changes_nothing(data):
    assert decoded(data) == CLEAN


def test_the_network_asked_for_is_no_part_of_the_signature():
    assert decoded(flagged(0) + dot11(b"\x00\x04home" + BODY[2:])) == CLEAN._replace(ssid=b"home")


def test_ht_capabilities_are_read_by_field():
    ht = struct.pack("<HB16sH5x", 0x19EF, 0x1B, b"\xff\xff", 0x0406)
    signature = decoded(flagged(0) + dot11(b"\x00\x00\x2d\x1a" + ht)).signature
    assert (signature.ht_info & 0xFFFF, signature.ht_ampdu, signature.ht_extended) == (0x19EF, 0x1B, 0x0406)


def test_a_snapped_frame_gives_what_was_kept_and_vouches_for_no_other():
    data = flagged(0) + dot11(BODY + b"\xdd\x20" + bytes(9))
    assert decoded(data, snapped=True) == CLEAN._replace(flaws=SNAPPED)
    with pytest.raises(FrameError):
        decoded(data)


@pytest.mark.parametrize("control", [0x80, 0x50, 0x48, 0xD4, 0x41])
def test_other_frames_are_passed_over(control):
    assert decoded(flagged(0) + dot11(control=control)) is None


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(radiotap([1 << 15], b"\0\0") + dot11(), id="sent by the sniffer"),
        pytest.param(radiotap([1 << 15 | 1 << 5], bytes(4)) + dot11(), id="the same, at 0 dBm"),
        pytest.param(radiotap([1 << 26], b"\0"), id="zero-length PSDU"),
    ],
)
def test_what_was_not_received_is_passed_over(data):
    assert decoded(data) is None


def test_a_driver_that_puts_transmit_flags_on_received_frames_is_still_heard():
    assert decoded(radiotap([1 << 15 | 1 << 5], struct.pack("<bxH", SIGNAL, 0)) + dot11()).rssi_dbm == SIGNAL


@pytest.mark.parametrize("flags", [0, 0x10])
@pytest.mark.parametrize(("pattern", "corrupt"), [("rrrw", 25), ("rwwwwwwwww", 90), ("w", 0)])
def test_a_wrong_fcs_is_corrupt_unless_none_is_right(flags, pattern, corrupt):
    kinds = {"r": with_fcs(dot11()), "w": dot11() + b"\xde\xad\xbe\xef"}
    frames = [Frame(START, 127, flagged(flags) + kinds[kind]) for kind in (pattern * 100)[:100]]
    assert Counter(decode_all(frames)) == Counter({CLEAN: 100 - corrupt, (START, "corrupt"): corrupt})


def test_a_length_is_no_cut_while_longer_frames_arrive():
    broken, whole = (Frame(START, 127, flagged(0) + data) for data in (dot11()[:-10], dot11()))
    assert Counter(decode_all([broken, whole] * 20))[START, "malformed"] == 20
    assert Counter(decode_all([broken] * 20))[START, "malformed"] == 2


def test_ethernet_inside_ppi_is_passed_over():
    assert decoded(ppi(link=1) + dot11(), LinkType.PPI) is None


@pytest.mark.parametrize(
    ("reason", "link", "data"),
    [
        pytest.param("corrupt", LinkType.RADIOTAP, flagged(0x50) + with_fcs(dot11()), id="bad FCS"),
        pytest.param("corrupt", LinkType.RADIOTAP, radiotap([1 << 14], b"\x02\0") + dot11(), id="bad PLCP"),
        pytest.param("corrupt", LinkType.PPI, ppi(0x05) + with_fcs(dot11()), id="bad FCS in PPI"),
        pytest.param("malformed", LinkType.RADIOTAP, b"", id="empty"),
        pytest.param(
            "malformed", LinkType.RADIOTAP, b"\x01" + flagged(0)[1:] + dot11(), id="radiotap version"
        ),
        pytest.param("malformed", LinkType.RADIOTAP, b"\0\0\xff\x0f" + bytes(60), id="radiotap past the end"),
        pytest.param(
            "malformed", LinkType.RADIOTAP, b"\0\0\x08\0" + b"\xff" * 60, id="endless presence words"
        ),
        pytest.param("malformed", LinkType.BARE, dot11()[:23], id="short header"),
        pytest.param("malformed", LinkType.BARE, dot11()[:-10], id="element past the end"),
        pytest.param("malformed", LinkType.BARE, dot11(bytes(MAX_FRAME_BYTES)), id="oversized"),
    ],
)
def test_a_bad_frame_is_refused_with_its_reason(reason, link, data):
    with pytest.raises(FrameError) as refusal:
        decoded(data, link)
    assert refusal.value.reason == reason


@settings(max_examples=300)
@given(st.sampled_from(LinkType), st.binary(max_size=300), st.booleans())
def test_any_bytes_decode_or_are_refused(link, data, snapped):
    check_frame(Frame(START, link, data, snapped))


@settings(max_examples=600)
@given(
    st.sampled_from(list(HEADED_FRAMES.values())),
    st.integers(0, 200),
    st.integers(0, 8),
    st.binary(max_size=8),
)
def test_any_damage_to_a_frame_decodes_or_is_refused(frame, at, removed, inserted):
    check_frame(frame._replace(data=frame.data[:at] + inserted + frame.data[at + removed :]))
    check_frame(frame._replace(data=frame.data[:at]))
