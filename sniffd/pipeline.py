"""Frames in, snapshots out. Live capture, replay and every evaluation go through here. No threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sniffd.calibration.people import people_with_range
from sniffd.counting.bursts import Burst, BurstBuilder
from sniffd.counting.estimator import Estimate, Estimator
from sniffd.counting.tokens import Pseudonyms
from sniffd.counting.window import Window, WindowView
from sniffd.frames.decode import decode
from sniffd.frames.records import Frame, FrameError, Probe
from sniffd.settings import Settings
from sniffd.tick import Snapshot, Tally


def decode_or_tally(frame: Frame, tally: Tally) -> Probe | None:
    try:
        return decode(frame)
    except FrameError as error:
        tally.dropped[error.reason] += 1
        return None


@dataclass(frozen=True)
class Tick:
    """All that an estimate needs, so that it can run while frames keep coming."""

    label: int
    window: WindowView
    probes_total: int


class Pipeline:
    """One room, heard by one or more sniffers, which are numbered from 0."""

    def __init__(
        self,
        settings: Settings,
        tally: Tally,
        sniffers: int = 1,
        pseudonyms: Pseudonyms | None = None,
        on_bursts: Callable[[Sequence[Burst]], None] | None = None,
    ) -> None:
        self.tally = tally
        self._ignored = settings.filter.ignored_prefixes()
        self._calibration = settings.calibration
        self._pseudonyms = pseudonyms or Pseudonyms()
        self._on_bursts = on_bursts
        self._builders = [BurstBuilder(self._pseudonyms) for _ in range(sniffers)]
        self._window = Window(settings.window.length_seconds)
        self._estimator = Estimator(settings.filter.min_rssi_dbm, settings.window.steady)

    def set_listening(self, listening: bool, now: float) -> None:
        self._window.set_listening(listening, now)

    def note_kernel_drops(self, frames: int, now: float) -> None:
        if frames:
            self.tally.dropped["kernel"] += frames
            self._window.note_loss(now)

    def ingest(self, probe: Probe, sniffer: int = 0) -> None:
        self.tally.probes += 1
        if probe.address.startswith(self._ignored):
            self.tally.ignored += 1
            return
        builder = self._builders[sniffer]
        builder.add(probe)
        if builder.full:
            self.flush(probe.time)

    def ingest_bursts(self, bursts: Sequence[Burst], now: float, sniffer: int) -> None:
        """Takes bursts that were built elsewhere."""
        self.tally.dropped["window_limit"] += self._window.add(bursts, now, sniffer)

    def flush(self, now: float) -> None:
        """Moves the finished bursts into the window."""
        for sniffer, builder in enumerate(self._builders):
            bursts = builder.take_finished(now)
            self.ingest_bursts(bursts, now, sniffer)
            if bursts and self._on_bursts:
                self._on_bursts(bursts)
        self._pseudonyms.advance(now)

    def tick(self, now: float, label: int) -> Tick:
        """Copies the window that ends at `now`. `label` is that moment in Unix time."""
        self.flush(now)
        unfinished = {sniffer: builder.unfinished() for sniffer, builder in enumerate(self._builders)}
        return Tick(label, self._window.view(now, unfinished), self.tally.probes)

    def count(self, tick: Tick) -> Snapshot:
        """The slow part. It shares no state with the other methods."""
        estimate = self._estimator.estimate(tick.window)
        people, people_low, people_high = self._people(estimate)
        return Snapshot(
            time=tick.label,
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
            bursts=len(tick.window.bursts),
            frames=int(tick.window.bursts["frames"].sum()),
            listened_seconds=round(tick.window.listened_seconds, 1),
            degraded=tick.window.shedding,
            probes_total=tick.probes_total,
        )

    def _people(self, estimate: Estimate) -> Sequence[float | None]:
        if self._calibration is None:
            return None, None, None
        people = people_with_range(self._calibration, estimate.devices, estimate.low, estimate.high)
        return [round(count, 2) for count in people]
