"""A Wi-Fi 7 phone, which has an address on each link. All frames are made up."""

from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sniffd.capture.frames.multi_link import other_link_addresses
from sniffd.capture.receiver import Receiver
from tests.counting.test_joined import station, ticks
from tests.support.frames import data_frame
from tests.support.program import eventually
from tests.support.tap import NAME

FIRST, SECOND, THIRD, OTHER_PHONE = (bytes([2, *[17 * number] * 5]) for number in range(1, 5))


def element(number, value):
    """In fragments, if it is long."""
    parts = [value[at : at + 255] for at in range(0, len(value), 255)]
    return b"".join(bytes([242 if at else number, len(part)]) + part for at, part in enumerate(parts))


def joining(seconds=0, again=False, padding=0):
    own_elements = b"\x31\x04" + (element(221, bytes(padding)) if padding else b"")
    profiles = (
        bytes([0x30 | link, 0, 7]) + each + own_elements for link, each in enumerate((SECOND, THIRD), 1)
    )
    multi_link = b"\x6b\0\0\7" + FIRST + b"".join(element(0, profile) for profile in profiles)
    body = bytes(10 if again else 4) + element(0, b"lab") + element(255, multi_link)
    return data_frame(seconds, FIRST, control=0x20 * again, payload=body)


def on_every_link(seconds=range(1, 300, 20)):
    return [frame for address in (FIRST, SECOND, THIRD, OTHER_PHONE) for frame in station(address, seconds)]


@pytest.mark.parametrize("options", [{}, {"again": True}, {"padding": 200}], ids=str)
def test_a_phone_that_is_heard_joining_counts_once(options):
    assert ticks([joining(**options), *on_every_link()])[-1].joined_devices == 2


def test_a_link_that_is_first_used_much_later_is_still_known():
    frames = [joining(), *station(FIRST, range(1, 1200, 20)), *station(SECOND, range(1000, 1200, 20))]
    assert ticks(frames)[-1].joined_devices == 1


def test_one_that_joined_out_of_hearing_counts_on_each_link():
    assert ticks(on_every_link())[-1].joined_devices == 4


def test_its_links_are_forgotten_with_it():
    assert ticks([joining(), *on_every_link(range(900, 1200, 20))])[-1].joined_devices == 4


@given(st.binary(max_size=60))
def test_any_content_gives_whole_addresses_or_none(content):
    assert {len(each) for each in other_link_addresses(element(255, b"\x6b" + content))} <= {6}


def test_the_kernel_lets_both_kinds_of_request_through(tap):
    with closing(Receiver(NAME, data_frames=True)) as receiver:
        tap.send(joining().data, joining(again=True).data)
        heard = []
        eventually(lambda: heard.extend(receiver.receive(1).traffic) or len(heard) == 2)
    assert [frame.other_links for frame in heard] == [(SECOND, THIRD)] * 2
