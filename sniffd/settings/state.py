from pathlib import Path

from pydantic import Field, field_validator

from sniffd.settings.section import Section

INSTALLED_SENSOR, INSTALLED_HUB = Path("/etc/sniffd/sniffd.toml"), Path("/etc/sniffd/fuser.toml")
# These files need not name their folder, so an upgrade adds nothing to them that a rollback would refuse.
INSTALLED_FOLDERS = {INSTALLED_SENSOR: "/var/lib/sniffd/sensor", INSTALLED_HUB: "/var/lib/sniffd/hub"}


def restart_command(is_hub: bool) -> str:
    return f"sudo systemctl restart {'sniffd-fuse' if is_hub else 'sniffd'}"


class StateSettings(Section):
    """Where the daemon keeps what is set on its page: settings and passwords."""

    folder: Path | None = Field(
        None,
        description="Without one, the page changes no settings. The installed services have one each.",
        examples=["/var/lib/sniffd/sensor"],
    )

    @field_validator("folder", mode="before")
    @classmethod
    def _empty_is_none(cls, folder: object) -> object:
        return None if folder == "" else folder
