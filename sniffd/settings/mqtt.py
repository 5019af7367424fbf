import re
import secrets
import socket
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from sniffd.settings.section import Section

MAX_NAME_CHARACTERS = 48
MAX_CA_CHARACTERS = 8000
# Safe as it stands in a topic, a URL, a label and an ID of Home Assistant's.
NAME_PATTERN = re.compile(rf"[a-z0-9_-]{{1,{MAX_NAME_CHARACTERS}}}")


def check_name(text: str) -> str:
    name = text.strip().lower()
    if not NAME_PATTERN.fullmatch(name):
        raise ValueError(
            f"a name has 1 to {MAX_NAME_CHARACTERS} of the letters a to z, digits, - and _, as in room-2"
        )
    return name


Name = Annotated[str, AfterValidator(check_name)]


def _host_name() -> str:
    return re.sub(r"[^a-z0-9_-]", "-", socket.gethostname().partition(".")[0].lower())[:MAX_NAME_CHARACTERS]


def unique_name() -> str:
    """New machines all have the same host name, so it gets a random ending."""
    return f"{_host_name()[: MAX_NAME_CHARACTERS - 7]}-{secrets.token_hex(3)}"


class BrokerSettings(Section):
    SECTION: ClassVar[str]

    host: str | None = Field(None, description="Without one, MQTT is off.", examples=["localhost"])
    port: int | None = Field(None, ge=1, le=65535, description="1883, or 8883 with TLS.", examples=[1883])
    tls: bool = Field(False, description="Encrypt the connection, and check the broker's certificate.")
    ca_file: Path | None = Field(
        None,
        description="With TLS: trust this authority, in place of the system's.",
        examples=["/etc/sniffd/broker-ca.pem"],
    )
    ca: str | None = Field(
        None,
        max_length=MAX_CA_CHARACTERS,
        description="Without ca_file: that certificate itself, as PEM text.",
        examples=["-----BEGIN CERTIFICATE-----..."],
    )
    username: str | None = Field(
        None, max_length=200, description="The account at the broker.", examples=["sniffd"]
    )
    password_file: Path | None = Field(
        None, description="A file that holds the password.", examples=["/etc/sniffd/mqtt-password"]
    )
    password: SecretStr | None = Field(None, max_length=1000, title="the MQTT broker's password")

    @field_validator("host")
    @classmethod
    def _check_host(cls, host: str | None) -> str | None:
        if not host:
            return None
        host = host.strip(" []")
        if host.count(":") == 1 or not re.fullmatch(r"[\w:%-]{1,63}(\.[\w-]{1,63})*\.?", host):
            raise ValueError("write only the broker's name or address; the port and TLS are set apart")
        return host

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        if self.ca_file and not self.tls:
            raise ValueError("ca_file has no effect without TLS; set tls = true")
        if self.ca and not self.tls:
            raise ValueError("the certificate to trust has no effect without TLS; turn TLS on")
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username beside it")
        if self.password and not self.username:
            raise ValueError("a password needs the account that it belongs to")
        return self


class MqttSettings(BrokerSettings):
    """The MQTT broker, for Home Assistant and between sensors and their hub."""

    SECTION = "mqtt"

    name: Name = Field(
        default_factory=_host_name,
        description="Tells this sensor from all others at the broker. Unset: default_name, or the host name.",
        examples=["lab-door"],
    )
    default_name: Name | None = Field(
        None,
        description="The name that the installer chose. Unlike name, it leaves the page free to set another.",
        examples=["raspberrypi-3fa9c2"],
    )
    home_assistant: bool = Field(True, description="Publish the counts, and announce them to Home Assistant.")
    discovery_prefix: str = Field("homeassistant", description="As set in Home Assistant.")

    @model_validator(mode="before")
    @classmethod
    def _name_by_default(cls, values: object) -> object:
        if isinstance(values, dict) and values.get("default_name"):
            return {"name": values["default_name"], **values}
        return values

    @field_validator("discovery_prefix")
    @classmethod
    def _check_prefix(cls, prefix: str) -> str:
        if not re.fullmatch(r"[\w./-]{1,128}", prefix := prefix.strip(" /")):
            raise ValueError("write a topic without spaces or wildcards, as in homeassistant")
        return prefix


class HomeAssistantSettings(BrokerSettings):
    """Home Assistant's own broker, for a hub whose sensors use another."""

    SECTION = "home_assistant"

    host: str | None = Field(
        None, description="Without one, that of [mqtt].", examples=["homeassistant.local"]
    )
    password: SecretStr | None = Field(None, max_length=1000, title="the password of Home Assistant's broker")
