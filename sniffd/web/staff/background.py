"""The routes of the button "The room is empty now", and of undoing it."""

from starlette.requests import Request

from sniffd.daemon.accounts import Right
from sniffd.daemon.room import Room
from sniffd.web.access import check_write


def learn_background(room: Room, request: Request) -> dict[str, object]:
    check_write(request, Right.COUNT_HEADS)
    return room.equipment.learn()._asdict()


def undo_background(room: Room, request: Request) -> dict[str, object]:
    check_write(request, Right.COUNT_HEADS)
    return room.equipment.undo()._asdict()
