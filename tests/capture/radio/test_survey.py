from sniffd.capture.frames.source_checks import SourceChecks
from sniffd.capture.frames.traffic import decode_traffic
from sniffd.capture.radio.survey import SURVEY_SECONDS, Survey
from sniffd.cli.doctor.listening import _judge_channels
from sniffd.settings.capture import CaptureSettings
from tests.support.frames import beacon_frame

REACHABLE = {2412, 2437, 2462, 5180, 5200, 5220}


def surveyed(dbm_by_channel, survey=None, now=0):
    survey = survey or Survey()
    visits = [survey.next_visit(REACHABLE, now) for _ in REACHABLE]
    survey.hear(
        decode_traffic(beacon_frame(channel=each, rssi=dbm), SourceChecks())
        for each, dbm in dbm_by_channel.items()
    )
    assert (visits, survey.next_visit(REACHABLE, now + 1)) == (sorted(REACHABLE), None)
    return survey


def test_the_three_strongest_channels_that_the_adapter_has_are_followed_until_the_next_survey():
    survey = surveyed({1: -70, 6: -60, 36: -50, 40: -55, 44: -85, 149: -30})
    assert survey.followed() == [5180, 5200, 2437]
    assert surveyed({44: -60, 1: -90}, survey, SURVEY_SECONDS).followed() == [5220]


def test_the_doctor_says_which_channels_are_missed():
    survey = surveyed({6: -60, 36: -50, 44: -85})
    levels = [
        [
            finding.level
            for finding in _judge_channels(
                survey, CaptureSettings(data_frames=True, follow_access_points=follow)
            )
        ]
        for follow in (False, True)
    ]
    assert levels == [["ok", "warning", "info"], ["ok", "ok", "info"]]
