"""The elements that made-up models send, and how any phone's change on 5 GHz."""

import random
from collections.abc import Iterable

from sniffd.capture.frames.elements import (
    CAPABILITIES,
    CHANNEL,
    EXTENDED_RATES,
    HT,
    RATES,
    VENDOR,
    VHT,
    elements,
)

Elements = list[tuple[int, bytes]]

_OFDM_RATES = bytes([12, 18, 24, 36, 48, 72, 96, 108])
_INTERWORKING = 107
_FORTY_MHZ = 0x42  # of the first byte of the HT capabilities: the channel width, and its short guard interval


def packed(some: Iterable[tuple[int, bytes]]) -> bytes:
    return b"".join(bytes([number, len(value)]) + value for number, value in some)


def draw_elements(chip: random.Random, rng: random.Random) -> Elements:
    """Models with one chip have the same HT and first extended capabilities, and differ in the rest."""
    rates = [(RATES, chip.choice([b"\x02\x04\x0b\x16", b"\x82\x84\x8b\x96"])), (EXTENDED_RATES, _OFDM_RATES)]
    ht = chip.randbytes(2) + bytes([chip.choice([0x13, 0x17, 0x1B]), 0xFF, rng.choice([0, 0xFF])]) + bytes(21)
    modern = [(HT, ht), (CAPABILITIES, chip.randbytes(4) + rng.randbytes(4))] if chip.random() < 0.93 else []
    vht = [(VHT, rng.randbytes(12))] if modern and rng.random() < 0.5 else []
    return [*rates, *modern, *vht, *(_vendor(rng) for _ in range(rng.randrange(3)))]


def second_signature(usual: Elements, rng: random.Random) -> Elements:
    """What a phone sends in another state, or from another part of its software."""
    return rng.choices(
        [
            [*usual, _vendor(rng)],
            [*usual, (_INTERWORKING, b"\x0f")],
            [(number, value + b"\x01" * (number == CAPABILITIES)) for number, value in usual],
            [(number, value) for number, value in usual if number not in (HT, CAPABILITIES, VHT)],
        ],
        [3, 3, 2, 3],
    )[0]


def on_five_ghz(body: bytes, seed: int) -> bytes:
    """The rates change, VHT appears and the channel goes. Some models change more; `seed` picks how."""
    rng = random.Random(seed)
    wider, other_vendors, other_ht = (rng.random() < probability for probability in (0.6, 0.25, 0.15))
    changed: Elements = []
    for number, value in elements(body):
        if number == HT and len(value) > 2:
            value = bytes([value[0] | _FORTY_MHZ * wider, value[1] ^ 8 * other_ht]) + value[2:]
        if number not in (CHANNEL, EXTENDED_RATES, VHT):
            changed.append((number, _OFDM_RATES if number == RATES else value))
    return packed([*changed, (VHT, rng.randbytes(12)), *([_vendor(rng)] if other_vendors else [])])


def _vendor(rng: random.Random) -> tuple[int, bytes]:
    return VENDOR, b"\x02" + rng.randbytes(6)
