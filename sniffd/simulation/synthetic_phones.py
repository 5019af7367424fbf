"""Synthetic phones: a few made-up models, most with rotating addresses, that scan at irregular times."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass

from sniffd.channels import channel_to_mhz
from sniffd.frames.elements import CAPABILITIES, CHANNEL, EXTENDED_RATES, HT, RATES, SSID, VENDOR, VHT
from sniffd.simulation.propagation import Scan, Transmission

_MODELS = 24
_CHANNEL = 6
_FREQUENCY_MHZ = channel_to_mhz(_CHANNEL)


@dataclass(frozen=True)
class _Model:
    elements: bytes
    rotates_address: bool
    frames_per_scan: int
    ifat_seconds: float


def _element(number: int, value: bytes) -> bytes:
    return bytes([number, len(value)]) + value


def _model(number: int) -> _Model:
    rng = random.Random(f"model {number}")
    ht = rng.randbytes(2) + bytes([rng.choice([0x13, 0x17, 0x1B]), 0xFF, rng.choice([0, 0xFF])]) + bytes(21)
    elements = [
        _element(RATES, bytes([2, 4, 11, 22])),
        _element(EXTENDED_RATES, bytes([12, 18, 24, 36, 48, 72, 96, 108])),
        _element(CHANNEL, bytes([_CHANNEL])),
        _element(HT, ht),
        _element(CAPABILITIES, rng.randbytes(8)),
        _element(VHT, rng.randbytes(12)) if rng.random() < 0.5 else b"",
        _element(VENDOR, b"\x02" + rng.randbytes(6)) if rng.random() < 0.5 else b"",
    ]
    return _Model(b"".join(elements), number % 6 != 5, rng.randint(2, 5), rng.uniform(0.01, 0.06))


def synthetic_scans(rng: random.Random, arrives: float, leaves: float) -> Iterator[Scan]:
    """The scans of one phone. A few models are far more common than the rest."""
    model = _model(rng.choices(range(_MODELS), [1 / rank for rank in range(1, _MODELS + 1)])[0])
    pause_seconds = rng.lognormvariate(math.log(55), 0.5)
    network = f"simulated-{rng.randrange(10**6)}".encode() if rng.random() < 0.15 else b""
    body = _element(SSID, network) + model.elements
    address = bytes([rng.randrange(64) << 2]) + rng.randbytes(5)
    time = arrives + rng.uniform(0, pause_seconds)
    while time < leaves:
        if model.rotates_address:
            address = bytes([rng.randrange(64) << 2 | 2]) + rng.randbytes(5)
        sequence = rng.randrange(4096)
        yield [
            Transmission(time + number * model.ifat_seconds, address, sequence + number, _FREQUENCY_MHZ, body)
            for number in range(model.frames_per_scan)
        ]
        time += pause_seconds * rng.uniform(0.5, 1.5)
