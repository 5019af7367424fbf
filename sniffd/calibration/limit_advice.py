"""What the head counts say of the signal limit, in plain words."""

from typing import Literal, NamedTuple

from sniffd.calibration.signal_limit import LimitChoice

_FEW_HEARD = 0.5  # devices for each person


class LimitAdvice(NamedTuple):
    choice: LimitChoice
    level: Literal["good", "warning"]
    text: str


def advice_on(choice: LimitChoice, limit_dbm: int) -> LimitAdvice:
    """`limit_dbm` is the one in use."""
    empty, in_use, people = choice.when_empty, choice.when_in_use, choice.people
    if in_use is None or people is None:
        lacking = "one with the room empty, and one" if empty is None else "one more,"
        return LimitAdvice(
            choice, "warning", f"Not checked yet. That takes a head count: {lacking} with people in it."
        )
    if empty is None:
        return LimitAdvice(
            choice, "warning", "Not checked yet. That takes one more head count, with the room empty."
        )
    heard = (
        f"{_devices(in_use)} with {_people(people)} in the room, and {round(empty) or 'none'} with it empty"
    )
    if not choice.separates:
        return LimitAdvice(
            choice,
            "warning",
            f"So far no limit tells the room in use from the empty one: sniffd hears {heard}. "
            "Count again with more people. If it stays so, count joined devices too, or move the sensor "
            "to the middle of the room.",
        )
    if choice.limit_dbm != limit_dbm:
        way = "nearer" if choice.limit_dbm > limit_dbm else "farther"
        return LimitAdvice(
            choice, "warning", f"The head counts suggest a {way} limit. There sniffd hears {heard}."
        )
    doubts = {
        "Equipment among those is left out within two days. If they are neighbours, move the sensor "
        "away from them.": round(empty),
        "Many people are not heard. Where phones join the Wi-Fi, count joined devices too.": (
            in_use < _FEW_HEARD * people
        ),
    }
    found = [text for text, holds in doubts.items() if holds]
    thin = (
        [] if choice.firm else ["That is little to go on: count again on other days, also when it is busy."]
    )
    text = " ".join([f"This limit suits the head counts best: sniffd hears {heard}.", *found, *thin])
    return LimitAdvice(choice, "warning" if found else "good", text)


def _devices(count: float) -> str:
    return f"{round(count)} device{'s' * (round(count) != 1)}"


def _people(count: float) -> str:
    return "1 person" if round(count) == 1 else f"{round(count)} people"
