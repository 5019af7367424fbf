"""Frames in, ticks out. Live capture, replay, the demo and the hub all go through here."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from sniffd.capture.frames.records import Beacon, Heard, Probe, StationFrame, Unreadable
from sniffd.core.tick import SIGNAL_LIMITS_DBM, FrameTotals, Tick
from sniffd.counting.background.profiles import Background, Profile
from sniffd.counting.estimator import Estimator
from sniffd.counting.model import model_in_use
from sniffd.counting.occupancy import Occupancy
from sniffd.counting.people import people_of
from sniffd.counting.stations.access_points import AccessPoints
from sniffd.counting.stations.data_frames import Stations
from sniffd.counting.warnings import StationWatch, find_warnings
from sniffd.counting.window.bursts import STATION, Burst, BurstBuilder
from sniffd.counting.window.frame_counts import FrameCounts, RecentFrames
from sniffd.counting.window.rolling import BurstTable, Window, WindowView
from sniffd.counting.window.tokens import Tokenizer
from sniffd.counting.window_count import PreparedWindow, WindowCount, count_windows
from sniffd.settings import Settings
from sniffd.settings.counting import Calibration


@dataclass(frozen=True)
class PendingTick:
    """A tick that is not yet counted. It holds a copy of the window, so that frames can keep coming."""

    time: int  # Unix seconds
    window: WindowView
    stations: BurstTable | None  # None unless data frames are read
    access_point_stations: int | None
    stations_unheard: bool
    frames: FrameCounts
    radio_missing: bool
    probes_total: int


class Pipeline:
    """One room, heard by one or more sensors, which are numbered from 0."""

    def __init__(
        self,
        settings: Settings,
        totals: FrameTotals,
        sensors: int = 1,
        tokenizer: Tokenizer | None = None,
        on_bursts: Callable[[Sequence[Burst]], None] | None = None,
        background: Background | None = None,
    ) -> None:
        self.totals = totals
        self._ignored = settings.filter.ignored_prefixes()
        self._settings = settings
        self._tokenizer = tokenizer or Tokenizer()
        self._on_bursts = on_bursts
        self._builders = [BurstBuilder(self._tokenizer) for _ in range(sensors)]
        self._window = Window(settings.window.length_seconds)
        length = settings.window.length_seconds
        self._stations = [Stations(self._tokenizer, length) for _ in range(sensors)]
        self._station_window = Window(length)  # apart, so that a flood of stations evicts no probe request
        self._station_watch = StationWatch()
        self._access_points = AccessPoints(self._tokenizer, length)
        # A hub has no sensor of its own, and learns from the messages whether data frames are read.
        self._data_frames_until = math.inf if sensors and settings.capture.data_frames else -math.inf
        self._frames = RecentFrames(settings.window.length_seconds)
        self._estimator = Estimator(
            settings.filter.min_rssi_dbm,
            settings.window.steady,
            settings.filter.learn_equipment,
            model_in_use(settings),
            background,
        )
        self._occupancy = Occupancy(settings.room, length)

    def change_settings(self, settings: Settings) -> None:
        """Only `room` and the signal limit may differ. Not for a time at which a tick is being counted."""
        before, self._settings = self._settings, settings
        moved_db = settings.filter.min_rssi_dbm - before.filter.min_rssi_dbm
        if moved_db:
            self._estimator.set_limit(settings.filter.min_rssi_dbm)
        self._occupancy.room = settings.room
        if moved_db > 0 or settings.room.occupied_threshold != before.room.occupied_threshold:
            self._occupancy.end_hold()

    def set_listening(self, listening: bool, now: float) -> None:
        self._window.set_listening(listening, now)
        if listening:
            self._tokenizer.advance(now)  # a key that ran out in a gap must not change within the new window

    def note_kernel_drops(self, frames: int, now: float) -> None:
        if frames:
            self.totals.dropped["kernel"] += frames
            self._window.note_kernel_drop(now)

    def note_interleaved(self) -> None:
        self._frames.total.interleaved += 1

    def note_data_frames_read(self, now: float) -> None:
        self._data_frames_until = now + self._settings.window.length_seconds

    def ingest(self, frame: Heard, sensor: int = 0) -> None:
        if isinstance(frame, Probe):
            self._ingest_probe(frame, sensor)
        elif isinstance(frame, StationFrame):
            self.totals.data_frames += 1
            if not frame.address.startswith(self._ignored) and not self._stations[sensor].add(frame):
                self._frames.total.stations_left_out += 1
        elif isinstance(frame, Beacon):
            self._stations[sensor].note_access_point(frame.address, frame.time)
            if not frame.address.startswith(self._ignored):
                self._access_points.add(frame)
        elif isinstance(frame, Unreadable):
            self.totals.dropped[frame.reason] += 1
            self._frames.total.unreadable += 1

    def ingest_bursts(self, bursts: Sequence[Burst], now: float, sensor: int) -> None:
        """`sniffd fuse` calls this directly, with the bursts that other machines built."""
        probes, stations = (
            [each for each in bursts if (each.signature == STATION) == kind] for kind in (False, True)
        )
        self.totals.dropped["window_limit"] += self._window.add(probes, now, sensor)
        self._frames.total.stations_left_out += self._station_window.add(stations, now, sensor)

    def flush(self, now: float) -> None:
        """Moves the finished bursts into the window."""
        for sensor, (builder, stations) in enumerate(zip(self._builders, self._stations, strict=True)):
            bursts = builder.take_finished(now) + stations.take_finished(now)
            self.ingest_bursts(bursts, now, sensor)
            self._window.renew_ssids(builder.take_renewed_ssids())
            if bursts and self._on_bursts:
                self._on_bursts(bursts)
        self._tokenizer.advance(now)

    def expire(self, now: float) -> None:
        """Counting does this too. In an outage nothing is counted, and no token may outlast its time."""
        self.ingest_bursts([], now, 0)
        self._access_points.expire(now)

    def expire_estimates(self, now: float) -> None:
        """As `expire`, for what the estimator remembers. Not for a time at which a tick is being counted."""
        self._estimator.expire(now)

    def prepare_tick(self, now: float, unix_time: int, radio_missing: bool = False) -> PendingTick:
        """Copies the window that ends at `now`. `unix_time` is that moment in Unix time."""
        self.flush(now)
        window, stations = self._window.view(now, _unfinished(self._builders)), None
        if now < self._data_frames_until:
            stations = self._station_window.view(now, _unfinished(self._stations)).bursts
        associated = self._access_points.stations(now, self._settings.filter.min_rssi_dbm)
        unheard = self._station_watch.are_unheard(stations, associated)
        frames = self._frames.in_window(now)
        return PendingTick(
            unix_time, window, stations, associated, unheard, frames, radio_missing, self.totals.probes
        )

    def count(self, pending: PendingTick, calibration: Calibration | None = None) -> Tick:
        """The slow part. Call it for each tick in order. Other threads may call other methods meanwhile.

        Without a `calibration`, the tick has no people.
        """
        prepared = self.prepare_window(pending)
        return self.finish(pending, prepared, count_windows([prepared])[0], calibration)

    def prepare_window(self, pending: PendingTick) -> PreparedWindow:
        """The first step of `count`. A replay takes it many ticks ahead, to count on several cores."""
        return self._estimator.prepare_window(pending.window, pending.stations)

    def finish(
        self,
        pending: PendingTick,
        prepared: PreparedWindow,
        count: WindowCount,
        calibration: Calibration | None = None,
    ) -> Tick:
        """The last step of `count`."""
        settings, window = self._settings, pending.window
        estimate = self._estimator.finish(window, prepared, count)
        limit_dbm = settings.filter.min_rssi_dbm
        people, low, high = (
            people_of(calibration, estimate, pending.time, limit_dbm, estimate.probing)
            if calibration
            else (None, None, None)
        )
        tick = Tick(
            time=pending.time,
            devices=round(estimate.total.devices, 2),
            devices_low=round(estimate.total.low, 2),
            devices_high=round(estimate.total.high, 2),
            people=people and round(people, 2),
            people_low=low and round(low, 2),
            people_high=high and round(high, 2),
            fixed_devices=round(estimate.fixed_devices, 2),
            devices_above=_at_usual_limits(estimate.devices_above),
            addresses=estimate.addresses,
            signatures=estimate.signatures,
            bursts=len(window.bursts),
            frames=int(window.bursts["frames"].sum()),
            listened_seconds=round(window.listened_seconds, 1),
            degraded=window.degraded,
            probes_total=pending.probes_total,
            warnings=find_warnings(
                settings,
                calibration,
                window,
                pending.stations_unheard,
                pending.frames,
                estimate,
                pending.radio_missing,
            ),
            joined_devices=estimate.joined_devices and round(estimate.joined_devices, 2),
            access_point_stations=pending.access_point_stations,
            probing_above=_at_usual_limits(estimate.probing_above),
            joined_above=estimate.joined_above and _at_usual_limits(estimate.joined_above),
        )
        return replace(tick, occupied=self._occupancy.update(tick, window.now, prepared.stayed_at))

    def learn_background(self, limit_dbm: int) -> list[Profile]:
        """A user says that the room is empty. Returns the equipment that is now left out too."""
        self._occupancy.note_empty(True)
        return self._estimator.equipment.learn_latest_window(limit_dbm)

    def take_back_empty(self) -> None:
        """The user takes that back."""
        self._occupancy.note_empty(False)

    def _ingest_probe(self, probe: Probe, sensor: int) -> None:
        self.totals.probes += 1
        self._frames.total.add(probe)
        if probe.address.startswith(self._ignored):
            self.totals.ignored += 1
            return
        builder = self._builders[sensor]
        builder.add(probe)
        if builder.full:
            self.flush(probe.time)


def _unfinished(by_sensor: Sequence[BurstBuilder | Stations]) -> dict[int, list[Burst]]:
    return {sensor: source.unfinished() for sensor, source in enumerate(by_sensor)}


def _at_usual_limits(counts: Mapping[int, float]) -> dict[int, float]:
    return {limit: round(counts[limit], 2) for limit in SIGNAL_LIMITS_DBM}
