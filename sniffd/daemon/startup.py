"""Whether the daemon would start with some settings.

Saving and restoring ask first. A daemon that does not start has no page on which to take the change back.
"""

from sniffd.core.errors import SettingsError, UserError
from sniffd.outputs.mqtt.broker import Broker
from sniffd.settings.fusion import read_site_secret
from sniffd.settings.page import PageSettings
from sniffd.settings.resolver import Configuration, Resolved, resolve
from sniffd.settings.rooms import check_left_out


def check_that_it_starts(configuration: Configuration, page: PageSettings) -> Resolved:
    """Returns the settings that it would start with. Raises UserError."""
    resolved = resolve(configuration, page)
    settings = resolved.settings
    shares = configuration.is_hub or settings.fusion.room
    for broker in settings.mqtt, settings.home_assistant:
        try:
            if broker.host or (shares and broker is settings.mqtt):
                Broker(broker)
        except SettingsError:
            raise
        except UserError as error:
            raise SettingsError.of({f"{broker.SECTION}.host": str(error)}) from None
    if settings.fusion.room and not (settings.fusion.secret or settings.fusion.secret_file):
        raise SettingsError.of({"fusion.room": "it needs the site's secret; join the hub again"})
    if shares:
        read_site_secret(settings.fusion)
    if settings.public.listen:
        check_left_out(resolved.by_room)
    return resolved
