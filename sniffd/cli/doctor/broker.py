"""Whether the MQTT broker lets this machine in, and whether the site's secret can be read."""

from collections.abc import Iterator

from sniffd.cli.doctor.findings import Finding, problem
from sniffd.core.errors import UserError
from sniffd.outputs.mqtt.broker import Broker, admin_login
from sniffd.settings import Settings
from sniffd.settings.fusion import read_site_secret

_ANSWER_SECONDS = 5


def check_broker(settings: Settings, is_hub: bool) -> Iterator[Finding]:
    """A lone sensor counts without its broker, so there a fault is only a warning."""
    mqtt, is_needed = settings.mqtt, is_hub or bool(settings.fusion.room)
    if not (is_needed or (mqtt.host and mqtt.home_assistant)):
        return
    try:
        if is_needed:
            read_site_secret(settings.fusion)
        fault = Broker((is_hub and admin_login(mqtt)) or mqtt).try_once(_ANSWER_SECONDS)
    except UserError as error:
        yield problem(error)
        return
    if fault:
        finding = problem(UserError(f"the MQTT broker {mqtt.host}: {fault}"))
        yield finding if is_needed else finding._replace(level="warning")
    else:
        yield Finding("ok", f"the MQTT broker {mqtt.host} lets sniffd in")
