"""A few seconds on the air, of which only totals are kept."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress

from sniffd.capture.packet_socket import PacketSocket
from sniffd.doctor.findings import Finding, problem
from sniffd.frames.decode import decode
from sniffd.frames.records import Frame, FrameError
from sniffd.radio.base import Radio
from sniffd.radio.faults import RadioError

LISTEN_SECONDS = 5


def listen_briefly(radio: Radio) -> Iterator[Finding]:
    try:
        with closing(radio):
            radio.open()
            with closing(PacketSocket(radio.name)) as packets:
                findings = [*_judge(radio.name, *_listen(radio, packets))]
    except RadioError as error:
        findings = [problem(error)]
    except OSError as error:
        findings = [problem(radio.explain(error))]
    finally:
        radio.restore()
    yield from findings


def _listen(radio: Radio, packets: PacketSocket) -> tuple[int, int, int]:
    """Frames of every kind, probe requests, and probe requests with a signal reading."""
    before, ends = packets.frames_heard(), time.monotonic() + LISTEN_SECONDS
    frames: list[Frame] = []
    probes = with_signal = 0
    while (left := ends - time.monotonic()) > 0:
        frames = packets.receive(min(radio.maintain(frames, hearing=True), left))
        for frame in frames:
            with suppress(FrameError):
                if probe := decode(frame):
                    probes += 1
                    with_signal += probe.rssi_dbm is not None
    return max(packets.frames_heard() - before, probes), probes, with_signal


def _judge(name: str, frames: int, probes: int, with_signal: int) -> Iterator[Finding]:
    if not frames:
        fix = "replug it, check its antenna and the power supply, and add a channel that a router nearby uses"
        yield Finding("PROBLEM", f"{name} heard nothing in {LISTEN_SECONDS} s, not even a beacon", fix)
        return
    yield Finding("ok", f"{name} hears: in {LISTEN_SECONDS} s, frames: {frames}, probe requests: {probes}")
    if not probes:
        yield Finding("info", "phones can be quiet for minutes; opening one's Wi-Fi list makes it probe")
    elif not with_signal:
        fix = "use another adapter if the count has to stop at the walls"
        yield Finding(
            "warning", f"{name} reports no signal strength, so filter.min_rssi_dbm has no effect", fix
        )
