import importlib

import pytest

from tests.support.program import ROOT


def test_a_folder_in_place_of_the_link_is_refused_before_anything_is_installed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "systemd/installer")
    versions = importlib.import_module("versions")
    monkeypatch.setattr(versions, "CURRENT", tmp_path)
    monkeypatch.setattr(versions, "VERSIONS", tmp_path / "versions")
    with pytest.raises(versions.InstallError, match="uninstall`, which keeps the settings and the data"):
        versions.build(ROOT, None)
    assert not list(tmp_path.iterdir())
