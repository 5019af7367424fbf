"""A few seconds on the air, of which only totals are kept."""

import time
from collections.abc import Iterator
from contextlib import closing

from sniffd.capture.packet_socket import PacketSocket
from sniffd.doctor.findings import Finding, of_warnings, problem
from sniffd.frames.decode import decode_all
from sniffd.frames.records import Frame
from sniffd.frames.trailer import FcsCheck
from sniffd.pipeline import Pipeline
from sniffd.radio.base import Radio
from sniffd.radio.faults import RadioError
from sniffd.reasons import Reason
from sniffd.settings import Settings
from sniffd.settings.counting import WindowSettings
from sniffd.tick import FrameTotals, Tick

LISTEN_SECONDS = 5


def listen_briefly(radio: Radio, settings: Settings) -> Iterator[Finding]:
    try:
        with closing(radio):
            radio.open()
            with closing(PacketSocket(radio.name)) as packets:
                findings = [*_judge(radio.name, *_listen(radio, packets, settings))]
    except RadioError as error:
        findings = [problem(error)]
    except OSError as error:
        findings = [problem(radio.explain(error))]
    finally:
        radio.restore()
    yield from findings


def _listen(radio: Radio, packets: PacketSocket, settings: Settings) -> tuple[int, Tick]:
    """How many frames of every kind came, and what the daemon would make of them."""
    window = WindowSettings(length_seconds=2 * LISTEN_SECONDS)
    pipeline, fcs_check = Pipeline(settings.model_copy(update={"window": window}), FrameTotals()), FcsCheck()
    before, ends = packets.frames_heard(), time.monotonic() + LISTEN_SECONDS
    frames: list[Frame] = []
    while (left := ends - time.monotonic()) > 0:
        frames = packets.receive(min(radio.maintain(frames, hearing=True), left))
        for probe in decode_all(frames, fcs_check):
            pipeline.ingest(probe)
    tick = pipeline.count(pipeline.prepare_tick(ends, round(time.time())))
    return max(packets.frames_heard() - before, tick.probes_total), tick


def _judge(name: str, frames: int, tick: Tick) -> Iterator[Finding]:
    if not frames:
        fix = "replug it, check its antenna and the power supply, and add a channel that a router nearby uses"
        yield Finding("PROBLEM", f"{name} heard nothing in {LISTEN_SECONDS} s, not even a beacon", fix)
        return
    probes = tick.probes_total
    yield Finding("ok", f"{name} hears: in {LISTEN_SECONDS} s, frames: {frames}, probe requests: {probes}")
    if not probes:
        yield Finding("info", "phones can be quiet for minutes; opening one's Wi-Fi list makes it probe")
    yield from of_warnings(f"on {name}", (each for each in tick.warnings if each != Reason.PARTIAL_WINDOW))
