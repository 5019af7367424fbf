"""Learns fixed equipment, such as printers, and knows it again by its kind and its signal."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from sniffd.counting.background.places import FORGOTTEN_AFTER_SECONDS, Places, seconds_needed
from sniffd.counting.background.profiles import Background, Profile, in_range
from sniffd.counting.background.sources import NO_KIND, SOURCE, Sources, sum_by_kind
from sniffd.counting.background.stays import SURELY_INSIDE_DB
from sniffd.counting.groups import Indices, is_among
from sniffd.counting.window.rolling import BurstTable

_MATCH_DB = 6
_CARRIED_OFF_DB = 10  # a device this far from its place is counted at once
_SPARE_ADDRESSES = 1.5  # more than this many times its usual addresses are not all one device's
_CONFIRMING_SHARE = 1 / 12  # of the time that learning takes
_TAUGHT_AFTER_SECONDS = 60  # a faint kind that was heard for less may have been passing


class Fixed(NamedTuple):
    device: Indices  # for each address, a number for the fixed device that it belongs to, or -1
    in_range: int  # with those that are silent in this window, or have no reading


class Equipment:
    """A profile stands for one device, so a visitor with the same kind and signal is counted beside it."""

    def __init__(self, background: Background, min_rssi_dbm: int) -> None:
        self._background, self.min_rssi_dbm = background, min_rssi_dbm
        self._addresses, self._kinds = Places(), Places()
        self._unexplained: Sources = np.empty(0, SOURCE)  # the latest window's addresses that are not fixed
        self._now, self._window_hours = math.inf, 0.0

    def update(self, bursts: BurstTable, heard: Sources, now: float, listened_seconds: float) -> Fixed:
        """Takes a window's aligned bursts, and their sums by address."""
        with self._background.lock:
            # Learning takes hours. So until there is equipment, two looks in a window are enough.
            if not self._background.profiles and 0 <= now - self._now < listened_seconds / 2:
                self._unexplained = heard
                return Fixed(np.full(len(heard), -1), 0)
        self.expire(now)
        with self._background.lock:
            before, self._now, self._window_hours = min(self._now, now), now, max(listened_seconds, 1) / 3600
            for profile in self._background.profiles:
                profile.missed_seconds += now - before
            self._background.profiles = [each for each in self._background.profiles if not each.gone]

            self._addresses.renew_tokens(bursts)
            records = self._addresses.update(heard)
            present = self._follow_addresses(before)
            number_of = {token: number for number, token in enumerate(present)}
            device = np.array([number_of.get(token, -1) for token in heard["key"].tolist()], np.intp)
            device[abs(records["dbm"] - records["place_dbm"]) > _CARRIED_OFF_DB] = -1

            self._kinds.update(sum_by_kind(heard.compress(device < 0)))
            changing = self._follow_kinds(before)
            for number, profile in enumerate(changing, len(present)):
                device[rows := self._addresses_of(profile, heard, device)] = number
                # Only the nearest of a kind is followed as a place, but its taught twins must last too.
                if profile.taught and (heard["last"][rows] > before).any():
                    profile.missed_seconds = 0
            self._unexplained = heard.compress(device < 0)
            return Fixed(device, in_range([*present.values(), *changing], self.min_rssi_dbm))

    def expire(self, now: float) -> None:
        with self._background.lock:
            self._addresses.expire(now)
            self._kinds.expire(now)
            self._unexplained = self._unexplained.compress(
                self._unexplained["last"] > now - FORGOTTEN_AFTER_SECONDS
            )

    def learn_latest_window(self, limit_dbm: int) -> list[Profile]:
        """Takes what was heard up to this signal limit for equipment, on a user's word."""
        with self._background.lock:
            self._addresses.update(self._unexplained)  # the latest window may not have had its look
            near = self._unexplained.compress(~(self._unexplained["dbm"] < limit_dbm - _MATCH_DB))
            self._unexplained = near[:0]
            # A local address may change at any time, so such a device is known by its kind where it can be.
            by_its_kind = near["local"] & ~near["joined"] & ~np.isnan(near["dbm"])
            records = self._addresses.records
            records = records.compress(is_among(records["key"], near["key"][~by_its_kind]))
            profiles = [_profile(record, record["place_dbm"], 0, taught=True) for record in records]
            rest = near.compress(by_its_kind)
            while len(kinds := sum_by_kind(rest)):  # the nearest of each kind, then their twins farther off
                for kind in kinds:
                    rest = rest.compress(
                        (rest["kind"] != kind["kind"]) | (rest["dbm"] < kind["dbm"] - _MATCH_DB)
                    )
                    if not self._may_be_passing(kind):
                        profiles.append(_profile(kind, kind["dbm"], self._rate(kind), taught=True))
            return [profile for profile in profiles if self._background.add(profile)]

    def _may_be_passing(self, kind: np.void) -> bool:
        records = self._kinds.records
        steady = records["steady_seconds"][records["kind"] == kind["kind"]]
        is_brief = steady.max(initial=kind["last"] - kind["first"]) < _TAUGHT_AFTER_SECONDS
        return bool(is_brief and kind["dbm"] < self.min_rssi_dbm + SURELY_INSIDE_DB)

    def _follow_addresses(self, before: float) -> dict[int, Profile]:
        """The equipment that keeps its address, by token. The steadiest address has the first choice."""
        free: dict[int, list[Profile]] = defaultdict(list)
        for profile in self._background.profiles:
            if not profile.addresses_per_hour:
                free[profile.kind].append(profile)
                if profile.joined and profile.kind != NO_KIND:  # it may send data long before it scans
                    free[NO_KIND].append(profile)
        records = self._addresses.records
        ready = records["steady_seconds"] >= seconds_needed(records)
        records = records.compress(ready | records["joined"] | is_among(records["kind"], np.array([*free])))
        present: dict[int, Profile] = {}
        taken: set[Profile] = set()
        for record in records[np.argsort(-records["steady_seconds"], kind="stable")]:
            kind, local, dbm = int(record["kind"]), bool(record["local"]), float(record["place_dbm"])
            unscanned = [each for each in free[NO_KIND] if each.kind == NO_KIND] if record["joined"] else []
            alike = [each for each in free[kind] + unscanned if each.local == local and each not in taken]
            if found := self._match_or_learn(record, _nearest(alike, dbm), 0, before):
                present[int(record["key"])] = found
                taken.add(found)
        return present

    def _follow_kinds(self, before: float) -> list[Profile]:
        """The equipment that changes its address, and whose kind was heard lately."""
        profiles = [each for each in self._background.profiles if each.addresses_per_hour]
        records = self._kinds.records
        known = is_among(records["kind"], np.array([each.kind for each in profiles]))
        present = []
        for record in records.compress(known | (records["steady_seconds"] >= seconds_needed(records))):
            alike = [each for each in profiles if each.kind == record["kind"]]
            match = _nearest(alike, float(record["place_dbm"]))
            found = self._match_or_learn(record, match, self._rate(record), before)
            present += alike + ([found] if found and not match else [])
        return present

    def _match_or_learn(
        self, record: np.void, profile: Profile | None, addresses_per_hour: float, before: float
    ) -> Profile | None:
        steady, needed = float(record["steady_seconds"]), float(seconds_needed(np.asarray(record)))
        if profile is None:
            if steady < needed:
                return None
            profile = _profile(record, record["place_dbm"], addresses_per_hour, taught=False)
            profile.known_seconds = steady
            return profile if self._background.add(profile) else None
        # A visitor who happens to match must not keep a profile alive, so only a long stay renews it.
        if record["last"] > before and steady >= min(profile.known_seconds / 2, _CONFIRMING_SHARE * needed):
            profile.known_seconds += profile.missed_seconds
            profile.missed_seconds, profile.taught = 0, profile.taught and steady < needed
            profile.kind = min(profile.kind, int(record["kind"]))
            profile.dbm = profile.dbm if math.isnan(record["place_dbm"]) else float(record["place_dbm"])
            if not record["scattered"]:
                profile.addresses_per_hour += (addresses_per_hour - profile.addresses_per_hour) / 100
        return profile

    def _addresses_of(self, profile: Profile, heard: Sources, device: Indices) -> Indices:
        offset_db = abs(heard["dbm"] - profile.dbm)
        alike = (heard["kind"] == profile.kind) & ~heard["joined"] & (device < 0)
        rows = np.flatnonzero(alike & (offset_db <= _CARRIED_OFF_DB))
        most = math.ceil(_SPARE_ADDRESSES * profile.addresses_per_hour * self._window_hours) + 1
        return rows[np.argsort(offset_db[rows], kind="stable")[:most]]

    def _rate(self, kind: np.void) -> float:
        return float(kind["addresses"]) / self._window_hours


def _profile(source: np.void, dbm: float, addresses_per_hour: float, taught: bool) -> Profile:
    kind, local, joined = int(source["kind"]), bool(source["local"]), bool(source["joined"])
    return Profile(kind, local, joined, float(dbm), addresses_per_hour, taught)


def _nearest(profiles: list[Profile], dbm: float) -> Profile | None:
    """Where a signal is unknown, any will do."""
    near = [profile for profile in profiles if not abs(profile.dbm - dbm) > _MATCH_DB]
    return min(near, key=lambda profile: abs(profile.dbm - dbm), default=None)
