"""A few seconds on the air, of which only totals are kept."""

import time
from collections.abc import Iterator
from contextlib import closing

from sniffd.capture.frames.records import Frame
from sniffd.capture.radio.base import Radio
from sniffd.capture.radio.faults import RadioError
from sniffd.capture.radio.survey import STRONG_DBM, Survey
from sniffd.capture.receiver import Receiver
from sniffd.cli.doctor.findings import Finding, of_warnings, problem
from sniffd.core.channels import channel_name
from sniffd.core.reasons import Reason
from sniffd.core.tick import FrameTotals, Tick
from sniffd.counting.pipeline import Pipeline
from sniffd.settings import Settings
from sniffd.settings.capture import CaptureSettings
from sniffd.settings.counting import WindowSettings

LISTEN_SECONDS = 5
_RECEIVE_SECONDS = 0.5
_WINDOW_SECONDS = 600  # longer than a survey of every channel


def listen_briefly(radio: Radio, settings: Settings) -> Iterator[Finding]:
    try:
        with closing(radio):
            radio.open()
            with closing(Receiver(radio.name, settings.capture.data_frames)) as packets:
                findings = [*_judge(radio.name, *_listen(radio, packets, settings))]
            if radio.survey:
                findings += _judge_channels(radio.survey, settings.capture)
    except RadioError as error:
        findings = [problem(error)]
    except OSError as error:
        findings = [problem(radio.explain(error))]
    finally:
        radio.restore()
    yield from findings


def _listen(radio: Radio, packets: Receiver, settings: Settings) -> tuple[int, Tick]:
    """How many frames of every kind came, and what the daemon would make of them."""
    window = WindowSettings(length_seconds=_WINDOW_SECONDS)
    pipeline = Pipeline(settings.model_copy(update={"window": window}), FrameTotals())
    before, ends = packets.frames_heard(), time.monotonic() + LISTEN_SECONDS
    frames: list[Frame] = []
    while time.monotonic() < ends or (radio.survey and radio.survey.running):
        received = packets.receive(min(radio.maintain(frames, hearing=True), _RECEIVE_SECONDS))
        frames = received.frames
        if radio.survey:
            radio.survey.hear(received.beacons())
        for frame in (*received.probes, *received.traffic):
            pipeline.ingest(frame)
    tick = pipeline.count(pipeline.prepare_tick(time.monotonic(), round(time.time())))
    return max(packets.frames_heard() - before, tick.probes_total), tick


def _judge(name: str, frames: int, tick: Tick) -> Iterator[Finding]:
    if not frames:
        fix = "replug it, check its antenna and the power supply, and add a channel that a router nearby uses"
        yield Finding("PROBLEM", f"{name} heard nothing in {LISTEN_SECONDS} s, not even a beacon", fix)
        return
    probes = tick.probes_total
    yield Finding("ok", f"{name} hears: in {LISTEN_SECONDS} s, frames: {frames}, probe requests: {probes}")
    if tick.joined_devices is not None:
        yield Finding("ok", f"stations in range that {name} heard: {tick.joined_devices:.0f}")
    if not probes:
        yield Finding("info", "phones can be quiet for minutes; opening one's Wi-Fi list makes it probe")
    yield from of_warnings(f"on {name}", (each for each in tick.warnings if each != Reason.PARTIAL_WINDOW))


def _judge_channels(survey: Survey, capture: CaptureSettings) -> Iterator[Finding]:
    heard = {*capture.frequencies_mhz, *(survey.followed() if capture.follow_access_points else ())}
    if not survey.strongest_dbm:
        yield Finding("info", "no access point was heard on any channel")
    for mhz, dbm in sorted(survey.strongest_dbm.items()):
        in_use = f"channel {channel_name(mhz)} has an access point at {dbm} dBm"
        if mhz in heard:
            yield Finding("ok", f"{in_use}, and sniffd listens there")
        elif dbm >= STRONG_DBM:
            fix = "add it to capture.channels" + ", or set capture.follow_access_points" * (
                not capture.follow_access_points
            )
            yield Finding("warning", f"{in_use}, and sniffd misses its stations", fix)
        else:
            yield Finding("info", f"{in_use}, which is too weak to be worth a visit")
