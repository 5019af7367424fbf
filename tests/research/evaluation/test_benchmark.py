"""`sniffd benchmark` on a small crowd. Nothing here depends on how fast the machine is."""

import os
import re

import pytest

from sniffd.research.evaluation.benchmark import CROWD_MINUTES
from sniffd.research.simulation.crowds import steady_crowd
from tests.support.program import assert_refused, needs, sniffd

PHONES = 2


def report(**environment):
    done = sniffd("benchmark", "--phones", PHONES, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def figures(text, tool):
    return re.search(rf"^{tool}: [a-z ]+(.*)", text, re.MULTILINE)[1].replace(",", "").split()


@needs("tshark")
def test_all_three_are_timed_on_the_same_frames(tmp_path):
    text = report(TMPDIR=str(tmp_path), SNIFFD_CONFIG="settings of the site, which play no part")
    frames = len(steady_crowd(PHONES, 0, CROWD_MINUTES * 60)[0])
    assert f"{frames:,} simulated probe requests" in text
    for tool in ("sniffd", "tshark", "scapy"):
        seconds, rate, *_ = figures(text, tool)
        assert frames / float(rate) == pytest.approx(float(seconds), rel=0.05, abs=0.06)
    assert 10 < int(figures(text, "sniffd")[2]) < 1000
    assert re.search(r"One estimate takes \d\.\d+ s, on [1-9]\d* bursts", text)
    assert list(tmp_path.iterdir()) == []


def test_an_absent_tshark_is_skipped_with_the_reason(tmp_path):
    assert "skipped: it is not installed" in report(PATH=str(tmp_path))


def test_a_failing_tshark_is_skipped_with_its_last_words(tmp_path):
    (tmp_path / "tshark").write_text("#!/bin/sh\necho 'tshark: out of memory' >&2\nexit 2\n")
    (tmp_path / "tshark").chmod(0o755)
    assert "skipped: tshark: out of memory" in report(PATH=str(tmp_path))


@pytest.mark.parametrize("phones", [0, 10**9])
def test_a_crowd_of_an_impossible_size_is_refused(phones):
    assert_refused(sniffd("benchmark", "--phones", phones), "--phones", 10_000)
