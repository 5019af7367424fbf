"""How `room.floor` is named and ordered wherever rooms are shown by floor."""


def floor_name(floor: str) -> str:
    return f"Floor {floor}" if len(floor.lstrip("-")) <= 2 else floor


def bottom_up(floor: str) -> tuple[float, str]:
    """A key to sort by. A floor without a number, such as G, comes just below the first."""
    return int(floor) if floor.removeprefix("-").isdecimal() else 0.5, floor
