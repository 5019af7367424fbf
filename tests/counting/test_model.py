"""Model files, and the table of features."""

import json
from dataclasses import replace

import pytest

from sniffd.core.errors import UserError
from sniffd.counting.clusters.features import PAIR_FEATURES
from sniffd.counting.model import SHIPPED_MODEL, model_text, read_model, shipped_model
from sniffd.counting.phones.features import SHARE_FEATURES
from tests.support.program import FIXTURES, STORED, assert_refused, free_port, replay_ticks, sniffd

TEXT = SHIPPED_MODEL.read_text()


def changed(change):
    change(content := json.loads(TEXT))
    return json.dumps(content)


def test_a_model_is_written_as_it_was_read():
    assert model_text(shipped_model()) == TEXT


def test_the_stored_model_opens():
    assert (
        read_model(STORED / "model-v2.json").version
        == json.loads((STORED / "model-v2.json").read_text())["version"]
    )


def test_a_model_of_format_1_still_counts_and_carries_its_calibrations_over(monkeypatch):
    stored, model = json.loads((STORED / "model-v1.json").read_text()), read_model(STORED / "model-v1.json")
    assert model.pair_network.layers[-1].bias == pytest.approx(stored["pair_network"]["layers"][-1]["bias"])
    assert model.ratios == pytest.approx(shipped_model().ratios, abs=0.002)
    monkeypatch.setenv("SNIFFD_MODEL_FILE", str(STORED / "model-v1.json"))
    assert replay_ticks(FIXTURES / "crowd.pcap.gz")[-1]["devices"] == pytest.approx(30, rel=0.3)


def test_a_changed_number_is_noticed_in_format_1_too(tmp_path):
    (tmp_path / "mine.json").write_text((STORED / "model-v1.json").read_text().replace("0.9149", "0.9148"))
    with pytest.raises(UserError, match="checksum"):
        read_model(tmp_path / "mine.json")


def test_each_feature_has_a_name_of_its_own_a_unit_and_a_sentence():
    for table in (PAIR_FEATURES, SHARE_FEATURES):
        assert len({feature.name for feature in table}) == len(table)
        assert all(feature.unit and feature.meaning.endswith(".") for feature in table)


@pytest.mark.parametrize(
    "text", ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), json.dumps(json.loads(TEXT), indent=1)], ids=len
)
def test_a_model_that_an_editor_saved_is_the_same(text, tmp_path):
    (tmp_path / "model").write_bytes(text.encode())
    assert read_model(tmp_path / "model").version == shipped_model().version


DAMAGED = {
    "empty": ("", "not a sniffd model"),
    "cut short": (TEXT[:5000], "not a sniffd model"),
    "other JSON": ("[1, 2]", "not a sniffd model"),
    "deeply nested": ("[" * 100_000, "not a sniffd model"),
    "settings": ("[model]\nfile = 'x'\n", "not a sniffd model"),
    "too large": (" " * (2 << 20), "past the 1 MiB limit"),
    "newer": (changed(lambda model: model.update(format_version=3)), "another format"),
    "a changed number": (changed(lambda model: model.update(range_factor=9)), "checksum"),
    "not a number": (changed(lambda model: model.update(range_factor=float("nan"))), "damaged"),
    "a missing layer": (changed(lambda model: model["pair_network"]["layers"].pop(1)), "damaged"),
    "no layers": (changed(lambda model: model["pair_network"]["layers"].clear()), "damaged"),
    "other features": (changed(lambda model: model["pair_network"]["scaling"].pop("gap")), "other features"),
}


@pytest.mark.parametrize(("text", "cause"), DAMAGED.values(), ids=DAMAGED)
def test_a_damaged_or_foreign_model_is_refused_by_name(text, cause, tmp_path):
    (tmp_path / "mine.json").write_text(text)
    with pytest.raises(UserError, match=rf"mine\.json.*{cause}"):
        read_model(tmp_path / "mine.json")


def test_the_settings_choose_the_model(tmp_path):
    (tmp_path / "wide.json").write_text(model_text(replace(shipped_model(), range_factor=10)))
    (tmp_path / "site.toml").write_text(f'[model]\nfile = "{tmp_path}/wide.json"\n')
    shipped, wide = (
        replay_ticks(FIXTURES / "crowd.pcap.gz", *config)[-1]
        for config in ([], ["--config", tmp_path / "site.toml"])
    )
    assert wide["devices"] == shipped["devices"]
    assert wide["devices_high"] > 1.5 * shipped["devices_high"]


@pytest.mark.parametrize(
    "command",
    [["replay", FIXTURES / "crowd.pcap.gz"], ["demo", "--listen", f"127.0.0.1:{free_port()}"]],
    ids=len,
)
def test_a_capture_named_as_the_model_stops_the_program_at_once(command, monkeypatch):
    monkeypatch.setenv("SNIFFD_MODEL_FILE", str(FIXTURES / "hwsim.pcap"))
    done = sniffd(*command)
    assert_refused(done, "hwsim.pcap is not a sniffd model")
