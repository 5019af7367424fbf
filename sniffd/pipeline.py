"""Probe requests in, ticks out. Live capture, replay, the demo and the fuser all go through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sniffd.calibration.people import people_with_range
from sniffd.counting.bursts import Burst, BurstBuilder
from sniffd.counting.estimator import Estimate, Estimator
from sniffd.counting.frame_counts import FrameCounts, RecentFrames
from sniffd.counting.tokens import Tokenizer
from sniffd.counting.warnings import find_warnings
from sniffd.counting.window import Window, WindowView
from sniffd.frames.records import Probe, Unreadable
from sniffd.occupancy import Occupancy
from sniffd.settings import Settings
from sniffd.tick import FrameTotals, Tick

if TYPE_CHECKING:
    from sniffd.calibration.fit import CalibrationFit


@dataclass(frozen=True)
class PendingTick:
    """A tick that is not yet counted. It holds a copy of the window, so that frames can keep coming."""

    time: int  # Unix seconds
    window: WindowView
    frames: FrameCounts
    radio_missing: bool
    probes_total: int


class Pipeline:
    """One room, heard by one or more sniffers, which are numbered from 0."""

    def __init__(
        self,
        settings: Settings,
        totals: FrameTotals,
        sniffers: int = 1,
        tokenizer: Tokenizer | None = None,
        on_bursts: Callable[[Sequence[Burst]], None] | None = None,
    ) -> None:
        self.totals = totals
        self._ignored = settings.filter.ignored_prefixes()
        self._settings = settings
        self._tokenizer = tokenizer or Tokenizer()
        self._on_bursts = on_bursts
        self._builders = [BurstBuilder(self._tokenizer) for _ in range(sniffers)]
        self._window = Window(settings.window.length_seconds)
        self._frames = RecentFrames(settings.window.length_seconds)
        self._estimator = Estimator(settings.filter.min_rssi_dbm, settings.window.steady)
        self._occupancy = Occupancy(settings.room)

    def set_listening(self, listening: bool, now: float) -> None:
        self._window.set_listening(listening, now)

    def note_kernel_drops(self, frames: int, now: float) -> None:
        if frames:
            self.totals.dropped["kernel"] += frames
            self._window.note_kernel_drop(now)

    def note_interleaved(self) -> None:
        self._frames.total.interleaved += 1

    def ingest(self, probe: Probe | Unreadable, sniffer: int = 0) -> None:
        if isinstance(probe, Unreadable):
            self.totals.dropped[probe.reason] += 1
            self._frames.total.unreadable += 1
            return
        self.totals.probes += 1
        self._frames.total.readable += 1
        self._frames.total.snapped += probe.snapped
        if probe.address.startswith(self._ignored):
            self.totals.ignored += 1
            return
        builder = self._builders[sniffer]
        builder.add(probe)
        if builder.full:
            self.flush(probe.time)

    def ingest_bursts(self, bursts: Sequence[Burst], now: float, sniffer: int) -> None:
        """`sniffd fuse` calls this directly, with the bursts that other machines built."""
        self.totals.dropped["window_limit"] += self._window.add(bursts, now, sniffer)

    def flush(self, now: float) -> None:
        """Moves the finished bursts into the window."""
        for sniffer, builder in enumerate(self._builders):
            bursts = builder.take_finished(now)
            self.ingest_bursts(bursts, now, sniffer)
            if bursts and self._on_bursts:
                self._on_bursts(bursts)
        self._tokenizer.advance(now)

    def prepare_tick(self, now: float, unix_time: int, radio_missing: bool = False) -> PendingTick:
        """Copies the window that ends at `now`. `unix_time` is that moment in Unix time."""
        self.flush(now)
        unfinished = {sniffer: builder.unfinished() for sniffer, builder in enumerate(self._builders)}
        window, frames = self._window.view(now, unfinished), self._frames.in_window(now)
        return PendingTick(unix_time, window, frames, radio_missing, self.totals.probes)

    def count(self, pending: PendingTick, fit: "CalibrationFit | None" = None) -> Tick:
        """The slow part. Call it for each tick in order. Other threads may call other methods meanwhile."""
        estimate = self._estimator.estimate(pending.window)
        people, people_low, people_high = self._people(estimate, fit)
        tick = Tick(
            time=pending.time,
            devices=round(estimate.devices, 2),
            devices_low=round(estimate.low, 2),
            devices_high=round(estimate.high, 2),
            people=people,
            people_low=people_low,
            people_high=people_high,
            fixed_devices=round(estimate.fixed_devices, 2),
            devices_above={limit: round(count, 2) for limit, count in estimate.devices_above.items()},
            addresses=estimate.addresses,
            signatures=estimate.signatures,
            bursts=len(pending.window.bursts),
            frames=int(pending.window.bursts["frames"].sum()),
            listened_seconds=round(pending.window.listened_seconds, 1),
            degraded=pending.window.degraded,
            probes_total=pending.probes_total,
            warnings=find_warnings(
                self._settings, pending.window, pending.frames, estimate, pending.radio_missing
            ),
        )
        return replace(tick, occupied=self._occupancy.update(tick, pending.window.now))

    def _people(self, estimate: Estimate, fit: "CalibrationFit | None") -> Sequence[float | None]:
        """`fit` is the daemon's own. It has its own signal limit, and leaves that of `devices` alone."""
        if calibration := self._settings.calibration:
            people = people_with_range(calibration, estimate.devices, estimate.low, estimate.high)
        elif fit:
            devices = estimate.devices_above[fit.min_rssi_dbm]
            people = people_with_range(fit.calibration, devices, devices, devices)
        else:
            return None, None, None
        return [round(count, 2) for count in people]
