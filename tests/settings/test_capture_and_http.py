import pytest

from sniffd.core.errors import UserError
from sniffd.settings.loading import load_settings


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "sniffd.toml").write_text(text)
        return load_settings(tmp_path / "sniffd.toml")

    return load


@pytest.mark.parametrize(
    ("written", "frequencies"),
    [
        ("6", (2437,)),
        ('"1, 6,11"', (2412, 2437, 2462)),
        ("[14, 36, 165, 5975]", (2484, 5180, 5825, 5975)),
        ("[1, 2412]", (2412,)),
    ],
)
def test_channels_as_people_write_them(load, written, frequencies):
    assert load(f"[capture]\nchannels = {written}").capture.frequencies_mhz == frequencies


@pytest.mark.parametrize("written", ["00:c0:ca:12:34:5f", "00-C0-CA-12-34-5F", " 00:C0:CA:12:34:5F "])
def test_addresses_as_people_write_them(load, written):
    assert load(f'[capture]\ninterface = "{written}"').capture.wanted == ("00:c0:ca:12:34:5f",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[capture]\nchannels = [15]", "15 is no Wi-Fi channel"),
        ("[capture]\nchannels = []", "capture.channels"),
        ('[capture]\ninterface = "wlan 1"', "a name such as wlan1"),
        ('[http]\nlisten = "9802"', "HOST:PORT"),
        ('[http]\nlisten = "localhost:98020"', "HOST:PORT"),
        ('[http]\nlisten = "http://localhost:9802"', "HOST:PORT"),
        ('[http]\ncert_file = "cert.pem"', "both cert_file and key_file"),
        ('[http]\nusername = "prometheus"', "both username and password_file"),
    ],
)
def test_a_mistake_is_named(load, text, words):
    with pytest.raises(UserError, match=words):
        load(text)
