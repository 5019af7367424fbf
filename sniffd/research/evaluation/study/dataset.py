"""Reads a folder of captures that each hold one device."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sniffd.capture.frames.records import Probe
from sniffd.core.errors import UserError
from sniffd.research.simulation.phone_captures import captures_by_phone, read_probes

log = logging.getLogger(__name__)

RECORDING_SECONDS = 1200  # as long as the paper's captures
MAX_DEVICES, MAX_FRAMES = 200, 20_000  # DBSCAN and OPTICS are quadratic in the frames

_MOST_SIGNATURES_OF_ONE = 10
_PINTOR_NAME = re.compile(r"(?P<device>[A-Z])-ts-.*-mode(?P<mode>[A-Z]+)(?:_new)?-ch-(?P<channel>\d+)-")
_PAPERS_MODE_AND_CHANNEL = ("S", "1")
_LAYOUT = "lay it out as DEVICE.pcap or DEVICE/*.pcap, with one device to each name"


class Device(NamedTuple):
    name: str
    probes: Sequence[Probe]  # in order, from time 0


def load_devices(folder: Path) -> list[Device]:
    if not folder.is_dir():
        raise UserError(f"{folder} is no folder; name the folder of the captures, and\n{_LAYOUT}")
    captures = _captures_by_device(folder)
    if len(captures) > MAX_DEVICES:
        raise UserError(f"{folder} has {len(captures)} devices and the limit is {MAX_DEVICES}; take fewer")
    devices: list[Device] = []
    for name, paths in sorted(captures.items()):
        if probes := _recording(paths):
            devices.append(Device(name, probes))
            if (signatures := len({probe.signature for probe in probes})) > _MOST_SIGNATURES_OF_ONE:
                log.warning("%s has %d signatures; check that it was recorded alone", name, signatures)
        else:
            log.warning("leaving out %s: its captures hold no probe requests", name)
        if sum(len(device.probes) for device in devices) > MAX_FRAMES:
            raise UserError(f"{folder} is past the limit of {MAX_FRAMES} probe requests; take fewer devices")
    if len(devices) < 2:
        found = f"only the device {devices[0].name}" if devices else "no captures of probe requests"
        raise UserError(f"{folder} holds {found}, and a study needs two devices or more;\n{_LAYOUT}")
    return devices


def _captures_by_device(folder: Path) -> dict[str, list[Path]]:
    """Files of Pintor and Atzori's data set name their device, so they are found at any depth."""
    by_phone = {path: name for name, paths in captures_by_phone(folder) for path in paths}
    pintor = {path: match for path in by_phone if (match := _PINTOR_NAME.match(path.name))}
    captures: dict[str, list[Path]] = defaultdict(list)
    if pintor:
        # A download that was unpacked twice holds each name twice.
        for path in {path.name: path for path in pintor}.values():
            if pintor[path].group("mode", "channel") == _PAPERS_MODE_AND_CHANNEL:
                captures[pintor[path]["device"]].append(path)
        if not captures:
            raise UserError(f"{folder} lacks the files that the paper uses; add those named *modeS*-ch-1-*")
        log.info("found Pintor and Atzori's data set; using mode S on channel 1, as the paper does")
        return captures
    for path, name in by_phone.items():
        if folder not in path.parents[:2]:
            raise UserError(f"{path} lies too deep in {folder};\n{_LAYOUT}")
        captures[name].append(path)
    return captures


def _recording(paths: Sequence[Path]) -> list[Probe]:
    """From the first probe request on. The time of day would give the device away, so it is dropped."""
    probes = [probe for path in paths for probe in _first_minutes(path)]
    start = min((probe.time for probe in probes), default=0)
    shifted = (probe._replace(time=probe.time - start) for probe in probes)
    return sorted((probe for probe in shifted if probe.time < RECORDING_SECONDS), key=lambda one: one.time)


def _first_minutes(path: Path) -> list[Probe]:
    probes: list[Probe] = []
    for probe, _ in read_probes(path):
        if probes and (probe.time - probes[0].time >= RECORDING_SECONDS or len(probes) > MAX_FRAMES):
            break
        probes.append(probe)
    return probes
