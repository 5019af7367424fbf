"""An adapter that sniffd finds, puts in monitor mode, hops and restores (`manage = true`)."""

import errno
import logging
import socket
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial

from sniffd.capture.frames.records import Frame
from sniffd.capture.radio.adapters import Adapter, Interface, choose_adapter, rfkill_fault, scanner_fault
from sniffd.capture.radio.base import Radio
from sniffd.capture.radio.channel_allocation import ChannelAllocator
from sniffd.capture.radio.faults import Fault, RadioError, explain
from sniffd.capture.radio.health import RadioHealth
from sniffd.capture.radio.hopper import Hopper
from sniffd.capture.radio.lock import lock_adapter
from sniffd.capture.radio.monitor_mode import (
    MonitorRoute,
    conflicting_interfaces,
    enter_monitor_mode,
    restore_adapter,
)
from sniffd.capture.radio.netlink import Netlink
from sniffd.capture.radio.remedies import Remedies, Remedy
from sniffd.capture.radio.survey import Survey

log = logging.getLogger(__name__)

_INSPECT_SECONDS = 10


class ManagedRadio(Radio):
    """Belongs to one thread. After `open`, any method may raise OSError or RadioError; then open it again."""

    _netlink: Netlink
    _adapter: Adapter
    _interface: Interface

    def __init__(
        self,
        number: int,
        wanted: str | None,
        frequencies_mhz: Sequence[int],
        allocator: ChannelAllocator,
        health: RadioHealth,
        survey: Survey | None = None,
    ) -> None:
        super().__init__(wanted if wanted and ":" not in wanted else "the adapter")
        self._number, self._wanted, self._allocator, self._health = number, wanted, allocator, health
        self._hopper = Hopper(frequencies_mhz, health)
        self._remedies = Remedies()
        self.survey = survey
        self._route = MonitorRoute.IN_PLACE
        self._address: str | None = None
        self._lock: socket.socket | None = None
        self._beside_uplink = False

    def open(self) -> None:
        self._netlink = Netlink()
        adapter = choose_adapter(
            self._netlink.adapters(), self._wanted, self._netlink.online(), self._address
        )
        if adapter.address != self._address:
            self._take(adapter)
        self._adapter, self.name = adapter, adapter.name
        if blocked := rfkill_fault(adapter):
            raise blocked
        self._interface = enter_monitor_mode(self._netlink, adapter, self._wanted, self._route)
        self.name = self._interface.name
        self._hopper.start(self.name, partial(self._netlink.tune, self._interface.index))
        self._inspect()
        self.maintain([], hearing=False)

    def maintain(self, frames: Sequence[Frame], hearing: bool) -> float:
        self._hopper.observe(frames, hearing)
        if time.monotonic() >= self._inspection_due:
            self._inspect()
        if self._beside_uplink:
            return _INSPECT_SECONDS
        while time.monotonic() >= self._hopper.dwell_ends:
            self._hopper.hop(self._channels(hearing))
        return max(self._hopper.dwell_ends - time.monotonic(), 0)

    def revive(self) -> Remedy | None:
        if (remedy := self._remedies.due(time.monotonic())) is None:
            return None
        if remedy is Remedy.OTHER_ROUTE and not self._adapter.mac80211:
            remedy = Remedy.SET_UP_AGAIN  # such a driver has only one safe route
        log.debug("trying %s on %s", remedy, self.name)
        self._health.note_remedy(remedy)
        if remedy is Remedy.OTHER_ROUTE:
            self._route = self._route.other
        if remedy.needs_reopening:
            return remedy
        if remedy is Remedy.CYCLE_LINK:
            self._netlink.set_up(self._interface.index, False)
            self._netlink.set_up(self._interface.index, True)
        # The kernel ignores a request for the current channel, so the adapter is moved off it first.
        for frequency in sorted(self._adapter.frequencies_mhz)[:2]:
            with suppress(OSError):
                self._netlink.tune(self._interface.index, frequency)
        self._hopper.start(self.name, partial(self._netlink.tune, self._interface.index))
        return remedy

    def explain(self, error: OSError) -> RadioError:
        """A packet socket reports only that the link is down, so this looks for rfkill and NetworkManager."""
        with suppress(OSError), closing(Netlink()) as netlink:
            if adapter := self._find(netlink):
                if cause := rfkill_fault(adapter) or scanner_fault(adapter):
                    return cause
                # Tuning a link that is down fails with EBUSY too.
                if error.errno == errno.EBUSY and not any(each.up for each in adapter.interfaces):
                    error = OSError(errno.ENETDOWN, "the link is down")
        return explain(error, self.name)

    def close(self) -> None:
        self._allocator.allocate(self._number, ())  # the other adapters take its channels over
        self._netlink.close()

    def restore(self) -> None:
        if self._lock is None:
            return
        try:
            with closing(self._lock), closing(Netlink()) as netlink:
                if adapter := self._find(netlink):
                    restore_adapter(netlink, adapter.phy)
        except OSError as error:
            log.warning("could not restore %s: %s; replug it", self.name, error.strerror)
        self._lock = self._address = None

    def _find(self, netlink: Netlink) -> Adapter | None:
        return next((adapter for adapter in netlink.adapters() if adapter.address == self._address), None)

    def _take(self, adapter: Adapter) -> None:
        self.restore()
        self._lock, self._address = lock_adapter(adapter), adapter.address

    def _inspect(self) -> None:
        """Looks for other users of the adapter, which go unnoticed while it stays on one channel."""
        self._inspection_due = time.monotonic() + _INSPECT_SECONDS
        others = conflicting_interfaces(self._netlink.interfaces(self._adapter.phy))
        if not all(other.uplink for other in others):
            raise OSError(errno.EBUSY, "another interface is up")
        if others and not self._beside_uplink:
            cause = f"{others[0].name} carries this machine's connection, so {self.name} cannot hop"
            self._health.note_fault(RadioError(Fault.BUSY, cause, "use a second adapter"))
        self._beside_uplink = bool(others)

    def _channels(self, hearing: bool) -> Sequence[int]:
        if not (usable := self._hopper.usable(self.survey.followed() if self.survey else ())):
            fix = "change capture.channels; `sudo sniffd doctor` lists those that it has"
            raise RadioError(Fault.UNSUITABLE, f"{self.name} accepts none of the channels", fix)
        one_channel = self._remedies.on_one_channel(time.monotonic())
        if one_channel and hearing and not self._health.on_one_channel[self._number]:
            log.warning("%s went deaf while hopping, and stays on one channel for a while", self.name)
        self._health.on_one_channel[self._number] = one_channel and hearing
        if one_channel:
            usable = usable[:1]
        elif self.survey and (
            visit := self.survey.next_visit(self._adapter.frequencies_mhz, time.monotonic())
        ):
            return [visit]
        return self._allocator.allocate(self._number, usable if hearing else ()) or usable
