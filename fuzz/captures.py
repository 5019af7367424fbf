"""Fuzzes the file readers and the decoders. With atheris: python -m fuzz.captures -max_total_time=600"""

import logging
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["sniffd.capture", "sniffd.capture.frames"]):
    from sniffd.capture.frames.records import Frame, LinkType
    from tests.support.any_bytes import SAMPLE_CAPTURES, SAMPLE_FRAMES, check_capture, check_frame


def check(content):
    """Each input is tried as a file, and as a single frame of every link type."""
    check_capture(content)
    for link in LinkType:
        check_frame(Frame(0, link, content, snapped=len(content) % 7 == 0))


def main():
    logging.disable()
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate([*SAMPLE_CAPTURES, *(frame.data for frame in SAMPLE_FRAMES)]):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, corpus], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
