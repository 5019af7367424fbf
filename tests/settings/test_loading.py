import re
import tomllib

import pytest

from sniffd.core.errors import UserError
from sniffd.settings import Settings, sections
from sniffd.settings.example import example_settings
from sniffd.settings.loading import MAX_FILE_BYTES, load_settings
from sniffd.settings.secrets import SECRETS
from tests.support.program import assert_refused, sniffd

CLEAN = '[window]\nlength_seconds = 120\n\n[filter]\nignore = ["aa:bb:cc"]\n'


@pytest.fixture
def load(tmp_path):
    def load(content, flags=None):
        path = tmp_path / "site.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(path, flags)

    return load


def test_flags_beat_variables_which_beat_the_file(load, monkeypatch):
    text = CLEAN + '[http]\nlisten = "file:1"'
    assert load(text, {"http.listen": None}).http.listen == "file:1"
    monkeypatch.setenv("SNIFFD_HTTP_LISTEN", "variable:2")
    assert load(text, {"http.listen": None}).http.listen == "variable:2"
    settings = load(text, {"http.listen": "flag:3"})
    assert (settings.http.listen, settings.window.length_seconds) == ("flag:3", 120)


@pytest.mark.parametrize("channels", ["1,11", "1, 11", "[1, 11]"])
def test_variables_take_numbers_switches_and_lists(monkeypatch, channels):
    monkeypatch.setenv("SNIFFD_FILTER_MIN_RSSI_DBM", "-61")
    monkeypatch.setenv("SNIFFD_CAPTURE_MANAGE", "False")
    monkeypatch.setenv("SNIFFD_CAPTURE_CHANNELS", channels)
    settings = load_settings()
    assert (settings.filter.min_rssi_dbm, settings.capture.manage) == (-61, False)
    assert settings.capture.channels == (1, 11)


def test_a_variable_with_two_underscores_is_refused_with_the_right_name(monkeypatch):
    monkeypatch.setenv("SNIFFD_FILTER__MIN_RSSI_DBM", "-61")
    with pytest.raises(UserError, match=r"^SNIFFD_FILTER__MIN_RSSI_DBM: .* mean filter\.min_rssi_dbm"):
        load_settings()


def test_a_wrong_variable_is_named(load, monkeypatch, caplog):
    monkeypatch.setenv("SNIFFD_LISTEN", "127.0.0.1:1")
    assert load("") == Settings()
    assert "SNIFFD_LISTEN is ignored" in caplog.text
    monkeypatch.setenv("SNIFFD_WINDOW_LENGTH", "60")
    with pytest.raises(
        UserError, match=r"^SNIFFD_WINDOW_LENGTH: unknown .* did you mean window\.length_seconds"
    ):
        load(CLEAN)


def test_a_variable_may_name_the_file(monkeypatch):
    monkeypatch.setenv("SNIFFD_CONFIG", "absent.toml")
    assert_refused(sniffd("demo"), "cannot read absent.toml")


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param("\ufeff" + CLEAN, id="byte order mark"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="Windows line ends"),
        pytest.param(CLEAN.replace("\n", "\r"), id="old Mac line ends"),
        pytest.param("# Café\n\n" + CLEAN.replace("\n", " \t\n\t"), id="comment and spaces"),
        pytest.param(CLEAN.replace("120", '"120"'), id="quoted number"),
        pytest.param(CLEAN.replace("120", "120.0"), id="decimal point"),
        pytest.param(CLEAN.replace('["aa:bb:cc"]', '"aa:bb:cc"'), id="one value for a list"),
        pytest.param(CLEAN.replace("aa:bb:cc", "AA-BB-CC-*"), id="address as Windows shows it"),
        pytest.param(CLEAN.replace("aa:bb:cc", "aabb.cc"), id="address as Cisco shows it"),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(load, saved):
    settings = load(saved)
    assert (settings.window.length_seconds, settings.filter.ignored_prefixes()) == (120, (b"\xaa\xbb\xcc",))


REFUSED = {
    "misspelt key": ("[window]\nlenght_seconds = 9", "did you mean window.length_seconds?"),
    "capital letter": ("[Window]\nlength_seconds = 9", "did you mean window?"),
    "key in another section": ("[window]\nmin_rssi_dbm = -60", "did you mean filter.min_rssi_dbm?"),
    "whole name in a section": (
        "[filter]\nfilter.min_rssi_dbm = -60",
        "just min_rssi_dbm = ... under [filter]",
    ),
    "whole name elsewhere": ("[fusion]\nfilter.min_rssi_dbm = -60", "just min_rssi_dbm = ... under [filter]"),
    "whole name at the top": ("filter.min_rssi_dbm = -60\n[filter]", "keep one line [filter]"),
    "line added, not changed": (
        "[filter]\nmin_rssi_dbm = -60\nmin_rssi_dbm = -70",
        "delete one of the lines",
    ),
    "unknown time zone": ('[room]\ntimezone = "Prague"', "use a name like Europe/Prague"),
    "key in no section": ('interface = "wlan1"', "did you mean capture.interface?"),
    "unknown section": ("[zzz]", "unknown setting zzz; `sniffd settings` lists"),
    "section as a value": ("window = 300", "write [window]"),
    "no minus": ("[filter]\nmin_rssi_dbm = 75", "filter.min_rssi_dbm: it should be less than or equal to 0"),
    "false for a number": ("[filter]\nmin_rssi_dbm = false", "filter.min_rssi_dbm: it is not switched"),
    "true in a list": ("[capture]\nchannels = [true]", "capture.channels: it is not switched"),
    "unit": ('[window]\nlength_seconds = "5m"', "window.length_seconds: it should be a whole number"),
    "wrong entry": ('[filter]\nignore = ["aa", "a:b"]', "filter.ignore, entry 2"),
    "half a section": ("[calibration]\nformat_version = 1", "calibration.devices is missing"),
    "no quotes": (
        "[capture]\ninterface = wlan1",
        'line 2, column 13); write key = value, with text in "quotes"',
    ),
    "pasted space": (
        "[capture]\r\nmanage =\u00a0true",
        "line 2, column 9); delete or retype the no-break space",
    ),
    "pasted quotes": ("[capture]\ninterface = \u201cwlan1\u201d", "retype the left double quotation mark"),
    "pasted minus": ("[filter]\nmin_rssi_dbm = \u221260", "retype the minus sign"),
    "pasted code fence": ("```toml\n" + CLEAN, "retype the grave accent"),
    "key twice": (CLEAN + "ignore = []\n", "line 6"),
    "endless brackets": ("a = " + "[" * 9999, "not valid TOML"),
    "endless number": ("a = " + "9" * 9999, "not valid TOML"),
    "UTF-16": (CLEAN.encode("utf-16"), "save the settings as UTF-8"),
    "huge": ("#" * (MAX_FILE_BYTES + 1), "1 MiB"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_wrong_file_is_refused_in_one_line(load, kind):
    content, words = REFUSED[kind]
    with pytest.raises(UserError, match=rf"site\.toml.*{re.escape(words)}.*\Z"):
        load(content)


def test_the_example_changes_nothing_until_it_is_edited(load):
    assert load(example_settings()) == Settings()


def test_the_example_shows_every_setting_with_its_default():
    shown = tomllib.loads(re.sub(r"(?m)^#(?=\S)", "", example_settings()))
    for name, section in sections().items():
        fields = {key: field for key, field in section.model_fields.items() if f"{name}.{key}" not in SECRETS}
        assert shown[name].keys() == fields.keys()
        assert all(field.description for field in fields.values())
        defaults = {key: shown[name][key] for key, field in fields.items() if not field.examples}
        if defaults and name != "calibration":  # it has no default as a whole
            assert section(**defaults) == section()
