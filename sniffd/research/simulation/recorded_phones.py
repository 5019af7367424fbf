"""Phones for simulated crowds that replay recordings of real ones: elements and timing are real."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sniffd.capture.frames.elements import SSID
from sniffd.capture.frames.radio_headers import HAS_FCS, READERS
from sniffd.capture.frames.records import SEQUENCE_NUMBERS, Frame, Probe
from sniffd.capture.frames.trailer import FCS_BYTES
from sniffd.core.errors import UserError
from sniffd.counting.window.bursts import BURST_GAP_SECONDS
from sniffd.research.simulation.phone_captures import captures_by_phone, read_probes
from sniffd.research.simulation.propagation import Scan, Transmission

_PCAP_HEADER_BYTES = 24
_MIN_SCANS = 3
_MIN_LOOP_SECONDS = 600

# One session of one phone, on all the channels that were recorded. It starts at time 0.
Recording = Sequence[Scan]


@dataclass(frozen=True)
class RecordedPhone:
    name: str
    recordings: Sequence[Recording]
    weight: float  # how often a crowd draws it


def load_phones(folders: Sequence[Path]) -> list[RecordedPhone]:
    """In each folder, a capture or a subfolder of captures is one phone."""
    phones = []
    for folder in folders:
        found = [(name, some) for name, paths in captures_by_phone(folder) if (some := _recordings(paths))]
        if not found:
            raise UserError(
                f"{folder} has no usable captures; give each phone a PHONE.pcap or PHONE/*.pcap in it"
            )
        # Phones of a small folder are drawn more often, so that a large one does not make up the whole crowd.
        phones += [RecordedPhone(*phone, weight=1 / math.sqrt(len(found))) for phone in found]
    return phones


def recorded_scans(
    phones: Sequence[RecordedPhone],
    rng: random.Random,
    arrives: float,
    leaves: float,
    pace_range: float = 0.15,
) -> Iterator[Scan]:
    """The scans of one phone: a recording on a loop, with its own speed, addresses and SSIDs."""
    recording = rng.choice(rng.choices(phones, [phone.weight for phone in phones])[0].recordings)
    pace = rng.uniform(1 - pace_range, 1 + pace_range)
    loop_seconds = pace * max(recording[-1][0].time * (1 + 1 / len(recording)), _MIN_LOOP_SECONDS)
    first_sequence, letters = (
        rng.randrange(SEQUENCE_NUMBERS),
        bytes(rng.choices(b"abcdefghijklmnopqrstuvwxyz", k=256)),
    )
    persistent = {sent.address for sent in recording[0]} & {sent.address for sent in recording[-1]}
    aliases: dict[bytes, bytes] = {}
    loop_start = arrives - rng.uniform(0, loop_seconds)
    while loop_start < leaves:
        aliases = {address: alias for address, alias in aliases.items() if address in persistent}
        for scan in recording:
            start = loop_start + scan[0].time * pace
            if arrives <= start < leaves:
                yield [
                    sent._replace(
                        time=start + sent.time - scan[0].time,
                        address=aliases.setdefault(sent.address, sent.address[:1] + rng.randbytes(5)),
                        sequence=first_sequence + sent.sequence,
                        body=_rename_network(sent.body, letters),
                    )
                    for sent in scan
                ]
        loop_start += loop_seconds


def _rename_network(body: bytes, letters: bytes) -> bytes:
    end = 2 + body[1] if len(body) > 2 and body[0] == SSID else 2
    return body[:2] + body[2:end].translate(letters) + body[end:]


def _recordings(paths: Sequence[Path]) -> list[Recording]:
    """Captures that overlap in time are one session, heard on several channels."""
    captures = [_read(path) for path in paths if path.stat().st_size > _PCAP_HEADER_BYTES]
    sessions: list[list[tuple[Probe, bytes]]] = []
    for capture in sorted(filter(None, captures), key=lambda capture: capture[0][0].time):
        if sessions and capture[0][0].time <= sessions[-1][-1][0].time + BURST_GAP_SECONDS:
            sessions[-1] = sorted(sessions[-1] + capture, key=_time)
        else:
            sessions.append(capture)
    return [scans for scans in map(_split_into_scans, sessions) if len(scans) >= _MIN_SCANS]


def _time(entry: tuple[Probe, bytes]) -> float:
    return entry[0].time


def _read(path: Path) -> list[tuple[Probe, bytes]]:
    return sorted(((probe, _body(frame)) for probe, frame in read_probes(path)), key=_time)


def _body(frame: Frame) -> bytes:
    start, _, _, flags = READERS[frame.link](frame.data) or (0, None, None, 0)
    return frame.data[start + 24 : -FCS_BYTES if flags & HAS_FCS else None]


def _split_into_scans(session: list[tuple[Probe, bytes]]) -> Recording:
    scans: list[list[Transmission]] = []
    for probe, body in session:
        time = probe.time - session[0][0].time
        if not scans or time - scans[-1][-1].time >= BURST_GAP_SECONDS:
            scans.append([])
        sent = Transmission(time, probe.address, probe.sequence, probe.frequency_mhz or 0, body)
        scans[-1].append(sent._replace(recorded_dbm=probe.rssi_dbm))
    return scans
