"""What people are told of. Each condition has the name and the wait of its alert in alerts.yml."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from sniffd.core.reasons import ADVICE, Reason
from sniffd.core.tick import FEW
from sniffd.outputs.status import Status
from sniffd.settings.notifications import NotificationSettings

# What to do, by the sensor that it is about, or by "" for the room. It is empty if all is well,
# and None if that cannot be known now: a room whose sensor has died has not become empty.
Findings = Mapping[str, str] | None


class Condition(NamedTuple):
    setting: str  # the one that chooses it
    wait_minutes: int
    find: Callable[[Status, NotificationSettings], Findings]
    headline: str
    all_clear: str


def _deaf(status: Status, _: NotificationSettings) -> Findings:
    if status.capture_up:
        return {}
    causes = [f"Sensor {name}: {problem}." for name, problem in status.reception.sniffers.items() if problem]
    cause = " ".join(causes) or f"The cause: {status.reception.problem}."
    return {"": f"Check that its sensor has power, and that the Wi-Fi adapter is plugged in. {cause}"}


def _stale(status: Status, _: NotificationSettings) -> Findings:
    if not status.capture_up:
        return None
    if status.tick or Reason.FRAMES_UNREADABLE in status.warnings:
        return {}
    return {"": "Estimates are failing or late. Restart the machine, and run `sudo sniffd doctor` on it."}


def _in_doubt(status: Status, _: NotificationSettings) -> Findings:
    if not (status.tick or status.warnings):
        return None
    # A window that is still filling is no fault, and a hub's missing sensor is told of by its name.
    left_out = [Reason.PARTIAL_WINDOW, any(status.reception.sniffers.values()) and Reason.RADIO_MISSING]
    advice = [str(ADVICE[reason]) for reason in status.warnings if reason not in left_out]
    return {"": " ".join(f"The cause: {each}." for each in advice)} if advice else _well_if_settled(status)


def _sensor_problems(status: Status, _: NotificationSettings) -> Findings:
    if not status.capture_up:  # the message about the room names them all
        return None
    return {
        name: f"The room is counted without it. The cause: {problem}."
        for name, problem in status.reception.sniffers.items()
        if problem
    }


def _history_not_saved(status: Status, _: NotificationSettings) -> Findings:
    problem = status.history and status.history.problem
    return {"": f"It goes on counting. Check the disk. The cause: {problem}."} if problem else {}


def _drifted(status: Status, _: NotificationSettings) -> Findings:
    if not (status.head_count_record and status.head_count_record.drifted):
        return {}
    return {
        "": "Most of the last head counts were out of range. Correct any slip among them, "
        "see whether the sensor was moved, and count the room again on a few days."
    }


def _over_capacity(status: Status, settings: NotificationSettings) -> Findings:
    if not (capacity := status.settings.room.capacity):
        return {}
    if not (tick := status.tick):
        return None
    count = tick.devices if tick.people is None else tick.people
    if count <= capacity * settings.capacity_percent / 100:
        return _well_if_settled(status)
    figure = f"The estimate is {count:.0f} {tick.unit}, and the capacity {capacity}. "
    return {"": figure * (count >= FEW[tick.unit]) + "Have a look, and send newcomers to another room."}


def _in_use_while_closed(status: Status, _: NotificationSettings) -> Findings:
    if status.settings.room.is_open(status.now) is not False:
        return {}
    if status.tick and status.tick.occupied:
        return {"": "Have someone look in. A device that was left behind looks the same."}
    return _well_if_settled(status)


def _well_if_settled(status: Status) -> Findings:
    """After a start, the count is too low until the window has filled."""
    return {} if status.tick and Reason.PARTIAL_WINDOW not in status.warnings else None


CONDITIONS = {
    "SniffdDeaf": Condition("faults", 10, _deaf, "{room} hears nothing", "{room} is listening again"),
    "SniffdEstimateStale": Condition(
        "faults", 10, _stale, "{room} listens, but has no current count", "{room} has a count again"
    ),
    "SniffdSnifferProblem": Condition(
        "faults",
        10,
        _sensor_problems,
        "Sensor {sensor} in {room} has a problem",
        "Sensor {sensor} in {room} no longer has a problem",
    ),
    "SniffdCountInDoubt": Condition(
        "faults", 15, _in_doubt, "The count of {room} is in doubt", "The count of {room} is sound again"
    ),
    "SniffdHistoryNotSaved": Condition(
        "faults", 15, _history_not_saved, "{room} cannot save its history", "{room} saves its history again"
    ),
    "SniffdRoomOverCapacity": Condition(
        "capacity", 10, _over_capacity, "{room} is over {share}", "{room} is no longer over {share}"
    ),
    "SniffdOccupiedWhileClosed": Condition(
        "in_use_while_closed",
        30,
        _in_use_while_closed,
        "{room} is in use outside its opening hours",
        "{room} is no longer in use outside its opening hours",
    ),
    "SniffdCalibrationDrifted": Condition(
        "drift",
        15,
        _drifted,
        "{room} no longer agrees with its head counts",
        "{room} agrees with its head counts again",
    ),
}
