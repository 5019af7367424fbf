"""What doctor says of the files that the settings name."""

from sniffd.cli.doctor.files import check_files
from sniffd.settings import Settings


def findings(folder):
    mqtt = {"host": "localhost", "username": "me", "password_file": folder / "password"}
    settings = Settings.model_validate({"mqtt": mqtt, "history": {"file": folder / "data" / "history.db"}})
    return " ".join(map(str, check_files(settings)))


def test_each_missing_one_is_named(tmp_path):
    assert "mqtt.password_file" in findings(tmp_path)
    assert "history.file" in findings(tmp_path)


def test_a_history_needs_only_its_folder(tmp_path):
    (tmp_path / "password").touch()
    (tmp_path / "data").mkdir()
    assert findings(tmp_path) == ""
