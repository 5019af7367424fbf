"""What is installed in the guest, and sources to install from."""

import re
from pathlib import Path

import service
from shell import run

VERSION = re.search(r'__version__ = "(.+)"', Path("sniffd/core/version.py").read_text())[1]
RELEASED = "0.3.0"  # of the commit that tests/guest/run names


def await_people(version):
    """Waits until this version hears the phones, and turns them into people by the site's calibration."""
    service.await_metrics(
        lambda now: (
            any(series.startswith("build_info") and f'version="{version}"' in series for series in now)
            and now.get("window_addresses", 0) >= service.PHONES
            and now.get("people", 0) > 0
        )
    )


def site_files():
    """The site's files that an upgrade may change."""
    paths = run("find /etc /usr/local -path '*sniffd*' -type f").split()
    return {path: Path(path).read_text() for path in paths}


def has_unit_of(source):
    return (
        site_files()["/etc/systemd/system/sniffd.service"]
        == Path(source, "systemd/sniffd.service").read_text()
    )


def changed_source(folder, file, addition):
    """A copy of the source, with an addition to one file."""
    run(f"cp -r LICENSE README.md pyproject.toml sniffd systemd {folder}")
    with (folder / file).open("a") as text:
        text.write(addition)
    return folder
