"""The installed versions. Each has a Python environment of its own, and /opt/sniffd links to one."""

import hashlib
import importlib.util
import os
import re
import shutil
import sys
from pathlib import Path

from process import InstallError, apt_install, run, say
from site_files import UNITS

CURRENT = Path("/opt/sniffd")
VERSIONS = Path("/opt/sniffd-versions")
PREVIOUS = VERSIONS / "previous"
_PACKAGES = f"lib/python3.{sys.version_info.minor}/site-packages"


def current() -> Path | None:
    return CURRENT.resolve() if CURRENT.is_symlink() and CURRENT.exists() else None


def previous() -> Path | None:
    return PREVIOUS.resolve() if PREVIOUS.exists() else None


def point(link: Path, version: Path | None) -> None:
    """Repoints the link in one step."""
    if version is None:
        link.unlink(missing_ok=True)
        return
    draft = link.with_name(f".{link.name}.new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(version)
    draft.replace(link)


def build(source: Path, wheels: Path | None) -> Path:
    """Installs the source beside the running version, unless it is there already."""
    if CURRENT.exists() and not CURRENT.is_symlink():
        raise InstallError(
            f"{CURRENT} should be a link, and is not; "
            "run `sudo systemd/uninstall`, which keeps the settings and the data, and then this again"
        )
    number = re.findall(r'__version__ = "(.+)"', (source / "sniffd/core/version.py").read_text())[0]
    version = VERSIONS / f"{number}-{_fingerprint(source)}"
    if (version / "units").is_dir() and (version / _PACKAGES / f"sniffd-{number}.dist-info").is_dir():
        return version
    if version == current():
        raise InstallError(f"{version} was changed by something else; run `sudo systemd/uninstall` first")
    say(f"Installing sniffd {number} into {version}")
    remove_unused()
    try:
        _make_environment(version, wheels)
        _pip_install(version, wheels, f"{source}[mqtt]")
        _keep_units(version, source)
    except BaseException as error:
        shutil.rmtree(version, ignore_errors=True)
        error.add_note("Nothing was changed.")
        raise
    return version


def remove_unused() -> None:
    for version in set(VERSIONS.glob("[0-9]*")) - {current(), previous()}:
        shutil.rmtree(version)


def _fingerprint(source: Path) -> str:
    """Two commits may share a version number, and an environment works with one Python only."""
    digest = hashlib.sha256(_PACKAGES.encode())
    for path in sorted([source / "pyproject.toml", *source.glob("sniffd/**/*"), *source.glob("systemd/*")]):
        if path.is_file() and path.parent.name != "__pycache__":
            digest.update(bytes(path.relative_to(source)) + path.read_bytes())
    return digest.hexdigest()[:8]


def _make_environment(version: Path, wheels: Path | None) -> None:
    run(sys.executable, "-m", "venv", "--clear", "--without-pip", version)
    # Hard links save fetching and storing the dependencies again. pip replaces files and never edits one,
    # so the running version is safe.
    if (CURRENT / _PACKAGES).is_dir():
        run("cp", "--archive", "--link", f"{CURRENT / _PACKAGES}/.", version / _PACKAGES)
    if (version / _PACKAGES / "pip").is_dir():
        return
    if wheels:
        if not (pip := max(wheels.glob("pip-*.whl"), default=None)):
            raise InstallError(f"{wheels} holds no wheel of pip; fill it with systemd/fetch-wheels")
        run(version / "bin/python", pip / "pip", "install", "--no-index", pip)
        return
    if not importlib.util.find_spec("ensurepip"):
        apt_install("python3-venv", "check the network, or use --wheels")
    run(version / "bin/python", "-m", "ensurepip")


def _pip_install(version: Path, wheels: Path | None, requirement: str) -> None:
    options = ["--quiet", "--no-cache-dir", "--disable-pip-version-check", "--only-binary=:all:"]
    fix = "check the free space and the network, or use --wheels"
    if wheels:
        options += ["--no-index", f"--find-links={wheels}"]
        fix = f"check the free space, and fill {wheels} with this clone's systemd/fetch-wheels"
    # /tmp may be in memory, of which a Pi Zero has too little for these wheels.
    pip = ["env", "TMPDIR=/var/tmp", version / "bin/python", "-I", "-m", "pip"]
    run(*pip, "install", *options, "--upgrade", requirement, failure=f"pip could not install sniffd; {fix}")


def _keep_units(version: Path, source: Path) -> None:
    """The folder `units` appears last, when all else is on the disk, and so marks a version as whole."""
    (draft := version / "units.new").mkdir()
    for unit in UNITS:
        shutil.copyfile(source / "systemd" / unit.name, draft / unit.name)
    os.sync()
    draft.rename(version / "units")
