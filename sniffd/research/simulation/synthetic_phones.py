"""Synthetic phones and gadgets: any number of made-up models, each with habits of its own."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache

from sniffd.capture.frames.elements import SSID
from sniffd.capture.frames.records import SEQUENCE_NUMBERS
from sniffd.core.channels import channel_to_mhz
from sniffd.research.simulation.propagation import Scan, Transmission
from sniffd.research.simulation.schedules import Schedule, log_uniform, scan_times
from sniffd.research.simulation.synthetic_elements import draw_elements, on_five_ghz, packed, second_signature

CHANNELS_MHZ = tuple(map(channel_to_mhz, (1, 6, 11)))
FIVE_GHZ_MHZ = channel_to_mhz(36)

_COMMON_MODELS, _MODELS_PER_CHIP = 60, 2
_SITE_NETWORK = b"simulated-site"


class Addressing(Enum):
    UNIVERSAL = auto()  # the maker's address, always
    FIXED_LOCAL = auto()
    SLOW = auto()  # a new address every minute or two
    PER_SCAN = auto()
    PER_CHANNEL = auto()
    PER_FRAME = auto()
    ALL_BITS_RANDOM = auto()  # for each scan, the local bit too
    LOOKS_UNIVERSAL = auto()  # for each scan, without the local bit


_ADDRESSING_WEIGHTS = (14, 3, 5, 52, 12, 6, 7, 1)


@dataclass(frozen=True)
class Model:
    schedules: tuple[Schedule, Schedule]  # with the screen off, and on
    bodies: tuple[bytes, bytes]  # its elements after the SSID: the usual ones, and a second signature
    second_body_probability: tuple[float, float]  # with the screen off, and on
    addressing: Addressing
    sequence_step: int | None  # from one scan to the next; None if each starts at random, 0 if at 0
    naming_probability: float  # that one of its phones asks for networks by name
    frames_per_channel: int
    ifat_seconds: float
    channel_seconds: float
    second_body_in_turn: bool  # at even intervals, and not by chance


@cache
def phone_model(number: int) -> Model:
    chip, rng = random.Random(f"chip {number // _MODELS_PER_CHIP}"), random.Random(f"model {number}")
    usual = draw_elements(chip, rng)
    mixed = rng.uniform(0.1, 0.6)
    return Model(
        schedules=(Schedule.draw(rng, 50, 450), Schedule.draw(rng, 6, 200)),
        bodies=(packed(usual), packed(second_signature(usual, rng))),
        second_body_probability=rng.choices([(0, 0), (0, 1), (mixed, mixed)], [14, 1, 5])[0],
        addressing=rng.choices(list(Addressing), _ADDRESSING_WEIGHTS)[0],
        sequence_step=rng.choices([None, round(log_uniform(rng, 4, 130)), 0], [10, 9, 1])[0],
        naming_probability=rng.choice([0, 0, 0.2, 0.7]),
        frames_per_channel=rng.randint(1, 4),
        ifat_seconds=log_uniform(rng, 0.002, 0.04),
        channel_seconds=log_uniform(rng, 0.1, 0.9),
        second_body_in_turn=rng.random() < 0.4,
    )


def gadget_model(number: int) -> Model:
    """A small device that scans without pause, up to twenty times a second, each time under a new address."""
    schedule = Schedule.draw(random.Random(f"gadget {number}"), 0.05, 6)
    return replace(
        phone_model(number),
        schedules=(schedule, schedule),
        second_body_probability=(0, 0),
        addressing=Addressing.PER_SCAN,
        frames_per_channel=1,
        channel_seconds=0.01,
    )


def synthetic_scans(rng: random.Random, arrives: float, leaves: float) -> Iterator[Scan]:
    """The scans of one phone in an ordinary crowd, where a few models are far more common than the rest."""
    (number,) = rng.choices(range(_COMMON_MODELS), [1 / (rank + 2) for rank in range(_COMMON_MODELS)])
    return model_scans(phone_model(number), rng, arrives, leaves, screen_time=rng.choice([0, 0.2, 0.5, 1]))


def model_scans(
    model: Model, rng: random.Random, arrives: float, leaves: float, screen_time: float
) -> Iterator[Scan]:
    networks = _networks(rng) if rng.random() < model.naming_probability else []
    names_when_dark, address_seconds = rng.random() < 0.5, rng.uniform(30, 200)
    address, address_since, sequence = (
        _address(model.addressing, rng),
        arrives,
        rng.randrange(SEQUENCE_NUMBERS),
    )
    turn = 0.0
    for time, screen_on in scan_times(rng, model.schedules, screen_time, arrives, leaves):
        fixed = model.addressing in (Addressing.UNIVERSAL, Addressing.FIXED_LOCAL)
        if not fixed and (model.addressing is not Addressing.SLOW or time - address_since > address_seconds):
            address, address_since = _address(model.addressing, rng), time
        names = [b"", *(networks if screen_on or names_when_dark else ())]
        sequence = _next_sequence(model.sequence_step, sequence, len(names), rng)
        probability, chance = model.second_body_probability[screen_on], rng.random()
        turn = (turn + probability) % 1
        body = model.bodies[(turn if model.second_body_in_turn else chance) < probability]
        scan: list[Transmission] = []
        for channel, frequency_mhz in enumerate(CHANNELS_MHZ):
            for frame, name in enumerate(names * model.frames_per_channel):
                if model.addressing is Addressing.PER_FRAME or (
                    model.addressing is Addressing.PER_CHANNEL and not frame
                ):
                    address = _address(model.addressing, rng)
                at = time + channel * model.channel_seconds + frame * model.ifat_seconds / len(names)
                number = sequence + channel * (model.sequence_step or 0) // 3 + frame
                scan.append(Transmission(at, address, number, frequency_mhz, packed([(SSID, name)]) + body))
        yield sorted(scan)


def with_five_ghz(scans: Iterable[Scan], rng: random.Random, model_seed: int) -> Iterator[Scan]:
    """Each scan goes on to 5 GHz. Some models take a new address for that."""
    model = random.Random(model_seed)
    delay, new_address = model.uniform(0.1, 2), model.random() < 0.5
    converted = cache(lambda body: on_five_ghz(body, model_seed))
    scans = list(scans)
    new_address &= len({scan[0].address for scan in scans}) > len(scans) / 2
    for scan in scans:
        first, offset = scan[0], scan[-1].time + delay - scan[0].time
        address = b"\x02" + rng.randbytes(5) if new_address else scan[-1].address
        again = (sent for sent in scan if sent.frequency_mhz == first.frequency_mhz)
        yield [
            *scan,
            *(
                Transmission(
                    sent.time + offset, address, scan[-1].sequence + step, FIVE_GHZ_MHZ, converted(sent.body)
                )
                for step, sent in enumerate(again, 1)
            ),
        ]


def _networks(rng: random.Random) -> list[bytes]:
    own = [f"simulated-{rng.randrange(10**6)}".encode() for _ in range(rng.randint(1, 3))]
    return [_SITE_NETWORK, *own[1:]] if rng.random() < 0.3 else own


def _address(addressing: Addressing, rng: random.Random) -> bytes:
    universal = addressing in (Addressing.UNIVERSAL, Addressing.LOOKS_UNIVERSAL)
    local = rng.random() < 0.5 if addressing is Addressing.ALL_BITS_RANDOM else not universal
    return bytes([rng.randrange(64) << 2 | local << 1]) + rng.randbytes(5)


def _next_sequence(step: int | None, last: int, networks: int, rng: random.Random) -> int:
    if not step:
        return rng.randrange(SEQUENCE_NUMBERS) if step is None else 0
    other_frames = rng.choices([0, rng.randint(1, 3), rng.randint(0, 2 * step)], [6, 3, 1])[0]
    return last + step * networks + other_frames
