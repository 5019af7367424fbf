"""`sniffd run`: one room, heard by this machine's adapters."""

from collections.abc import Sequence

from sniffd.capture.radio.base import Radio
from sniffd.capture.radio.channel_allocation import ChannelAllocator
from sniffd.capture.radio.health import RadioHealth
from sniffd.capture.radio.privileges import require_privileges
from sniffd.capture.radio.survey import Survey
from sniffd.daemon.room import Room
from sniffd.daemon.sources import Source
from sniffd.daemon.sources.capture_loop import CaptureLoop
from sniffd.daemon.sources.clock import Clock
from sniffd.outputs.status import Reception
from sniffd.settings import Settings
from sniffd.settings.capture import CaptureSettings


def radio_source(settings: Settings) -> Source:
    capture = settings.capture
    health = RadioHealth(len(capture.wanted), capture.frequencies_mhz if capture.manage else ())

    def reception() -> Reception:
        adapters = dict(zip(capture.wanted, health.problems, strict=True))
        return Reception(health.problem, adapters, radio_missing=any(adapters.values()))

    room = Room(settings, "radio", reception, settings.history.file)
    loops = {
        f"capture {number + 1}": CaptureLoop(number, radio, room.counter, health)
        for number, radio in enumerate(_radios(capture, health))
    }
    threads: dict[str, CaptureLoop | Clock] = {**loops, "estimation": Clock([room])}
    source = Source(
        [room],
        workers={name: thread.run for name, thread in threads.items()},
        heartbeats={name: thread.heartbeat for name, thread in threads.items()},
        collectors=[health],
        slow_to_stop=loops if capture.manage else (),  # they restore their adapters
    )
    if settings.fusion.room:
        from sniffd.daemon.sources.sharing import Sharing  # its cryptography takes 6 MiB

        sharing = Sharing(room)
        room.counter.start_pipeline(1, tokenizer=sharing.tokenizer, on_bursts=sharing.sender.queue)
        source = sharing.added_to(source)
    else:
        room.counter.start_pipeline(1)
    require_privileges(capture.manage)
    return source


def _radios(capture: CaptureSettings, health: RadioHealth) -> Sequence[Radio]:
    if not capture.manage:
        return [Radio(name) for name in capture.unmanaged_interfaces()]

    from sniffd.capture.radio.managed import ManagedRadio  # only this needs pyroute2

    allocator = ChannelAllocator()
    return [
        ManagedRadio(
            number,
            wanted,
            capture.frequencies_mhz,
            allocator,
            health,
            Survey() if capture.follow_access_points else None,
        )
        for number, wanted in enumerate(capture.wanted)
    ]
