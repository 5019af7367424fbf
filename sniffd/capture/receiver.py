"""All that is read from one interface, decoded: probe requests and, if wanted, the traffic of networks."""

from typing import NamedTuple

from sniffd.capture.frames.decode import decode_all
from sniffd.capture.frames.records import Beacon, Frame, Heard, StationFrame
from sniffd.capture.frames.source_checks import SourceChecks
from sniffd.capture.frames.traffic import decode_traffic
from sniffd.capture.packet_socket import PacketSocket, TrafficSocket

_TRAFFIC_WAIT_SECONDS = 0.1


class Received(NamedTuple):
    frames: list[Frame]  # of the probe requests, as they came
    probes: list[Heard]
    traffic: list[StationFrame | Beacon]

    def beacons(self) -> list[Beacon]:
        return [frame for frame in self.traffic if isinstance(frame, Beacon)]


class Receiver:
    """Raises OSError when the interface is missing, is down, or goes away."""

    def __init__(self, interface: str, data_frames: bool) -> None:
        self._checks = SourceChecks()
        self._probes = PacketSocket(interface)
        try:
            self._traffic = TrafficSocket(interface) if data_frames else None
        except OSError:
            self._probes.close()
            raise
        self._sockets = [self._probes, *([self._traffic] if self._traffic else [])]

    def receive(self, timeout_seconds: float) -> Received:
        traffic = self._traffic.waiting() if self._traffic else []
        if self._traffic:
            timeout_seconds = 0 if traffic else min(timeout_seconds, _TRAFFIC_WAIT_SECONDS)
        frames = self._probes.receive(timeout_seconds)
        return Received(
            frames,
            list(decode_all(frames, self._checks)),
            [heard for frame in traffic if (heard := decode_traffic(frame, self._checks))],
        )

    def take_drops(self) -> tuple[int, int]:
        """Of probe requests, and of the traffic."""
        return self._probes.take_drops(), self._traffic.take_drops() if self._traffic else 0

    def frames_heard(self) -> int:
        return self._probes.frames_heard()

    def discard_waiting(self) -> None:
        for each in self._sockets:
            each.discard_waiting()

    def forget_link_down(self) -> None:
        for each in self._sockets:
            each.forget_link_down()

    def close(self) -> None:
        for each in self._sockets:
            each.close()
