"""Searches an output for what must never leave sniffd: the addresses and SSIDs of the frames it heard."""

import base64
import hashlib
import random
from urllib.parse import quote, quote_plus

from sniffd.capture.frames.decode import decode_all
from sniffd.capture.frames.records import Frame, Probe
from tests.support.frames import BODY, probe_frame

_SHORTEST_SSID = 6  # a shorter one turns up by chance


def distinctive_frames(seconds=120, phones=8):
    """Simulated probe requests whose addresses and SSIDs cannot be in an output by chance.

    Every phone scans each ten seconds. One frame in each round is malformed, to reach the error paths.
    """
    rng = random.Random("telling")
    addresses = [
        bytes([rng.randrange(16, 64) << 2 | phone % 2 * 2]) + rng.randbytes(5) for phone in range(phones)
    ]
    frames = []
    for start in range(0, seconds, 10):
        for phone, address in enumerate(addresses):
            ssid = f"Café {phone} Quokka".encode()
            body = bytes([0, len(ssid)]) + ssid + BODY[2:]
            frames += [
                probe_frame(start + phone / 2 + n / 50, address, -40 - phone, body, n) for n in range(3)
            ]
        frames.append(Frame(frames[-1].time, frames[-1].link, frames[-1].data[:-10]))
    return frames


def leaks(output, frames):
    """The spellings of the frames' addresses and SSIDs that are in `output`, which is text or bytes."""
    haystack = (output.encode() if isinstance(output, str) else output).lower()
    probes = [probe for probe in decode_all(frames) if isinstance(probe, Probe)]
    assert probes, "there is nothing to search for"
    needles = set()
    for address in {probe.address for probe in probes}:
        needles.update(_address_spellings(address))
    for ssid in {probe.ssid for probe in probes if len(probe.ssid) >= _SHORTEST_SSID}:
        needles.update(_ssid_spellings(ssid))
    return sorted(needle for needle in needles if needle.lower() in haystack)


def _address_spellings(address):
    written = [address.hex(separator) for separator in ":-_ "] + [address.hex(".", 2), address[3:].hex(":")]
    numbers = [str(int.from_bytes(address, order)) for order in ("big", "little")]
    lists = [separator.join(map(str, address)) for separator in (",", ", ")]
    digests = [_digest(name, address.hex(":").encode()) for name in ("md5", "sha1", "sha256")]
    texts = [*written, *numbers, *lists, *digests, quote(address.hex(":")), address[::-1].hex()]
    return [*_byte_spellings(address), *map(str.encode, texts)]


def _ssid_spellings(ssid):
    text = ssid.decode(errors="replace")
    in_json = "".join(letter if letter.isascii() else f"\\u{ord(letter):04x}" for letter in text)
    return [*_byte_spellings(ssid), *map(str.encode, (in_json, quote(ssid), quote_plus(ssid)))]


def _byte_spellings(value):
    texts = [value.hex(), repr(value)[2:-1], *(_digest(name, value) for name in ("md5", "sha1", "sha256"))]
    return [value, base64.b64encode(value).rstrip(b"="), *map(str.encode, texts)]


def _digest(name, value):
    return hashlib.new(name, value).hexdigest()[:12]
