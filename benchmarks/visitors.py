"""The public port of `sniffd demo --building` under load: python -m benchmarks.visitors

Each step lasts an interval, so that every room is counted during it. The readers run on the same machine.
"""

import json
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, cycle
from pathlib import Path
from statistics import median, quantiles

from sniffd.settings import Settings
from tests.support.program import Daemon, eventually, free_port, http_get

STEP_SECONDS = Settings().window.interval_seconds
PATHS = ("/", "/busy.json", "/display?floor=2", "/embed")
READERS, SLOW_READERS, SCRAPES_PER_SECOND = 16, 200, 5
STEPS = {"none": 0, "200 a second": 200, "as fast as they can": float("inf")}
ROW = "{:<20}  {:>10}  {:>6}  {:>15}  {:>9}  {:>15}  {:>10}".format


def ask(port: int, path: str) -> float | None:
    """The milliseconds until the whole answer was there, or None if it failed."""
    asked = time.monotonic()
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=10) as connection:
            connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
            answer = b"".join(iter(lambda: connection.recv(1 << 16), b""))
    except OSError:
        return None
    return 1000 * (time.monotonic() - asked) if answer.startswith(b"HTTP/1.1 200") else None


def keep_asking(port: int, paths: tuple[str, ...], rate: float, start: float) -> list[float | None]:
    answers, end = [], start + STEP_SECONDS
    for due, path in zip(count(start, 1 / rate), cycle(paths)):
        if max(due, time.monotonic()) >= end:
            break
        time.sleep(max(0, due - time.monotonic()))
        answers.append(ask(port, path))
    return answers


def keep_stalling(port: int, start: float) -> None:
    """These never finish their request. They come back when the server has dropped them."""
    while (left := start + STEP_SECONDS - time.monotonic()) > 0:
        with ExitStack() as stack:
            for _ in range(SLOW_READERS):
                stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(b"GET /")
                time.sleep(0.005)
            time.sleep(min(9, max(0, left - 1)))


def spread(answers: list[float | None]) -> str:
    times = [each for each in answers if each is not None]
    return f"{median(times):.1f}, {quantiles(times, n=100)[-1]:.0f}" if times else ""


def measure(daemon: Daemon, port: int, name: str, rate: float) -> None:
    before, start = daemon.metrics(), time.monotonic()
    with ThreadPoolExecutor(READERS + 1) as pool:
        stalling = pool.submit(keep_stalling, port, start) if rate else None
        readers = [
            pool.submit(keep_asking, port, PATHS, rate / READERS, start + number / rate)
            for number in range(READERS if rate else 0)
        ]
        scrapes = keep_asking(daemon.port, ("/metrics",), SCRAPES_PER_SECOND, start)
    if stalling:
        stalling.result()
    after, answers = daemon.metrics(), [each for reader in readers for each in reader.result()]

    def rise(metric: str) -> float:
        return sum(after[series] - before[series] for series in after if series.startswith(metric))

    estimate = rise("sniffd_estimate_seconds_total") / rise("sniffd_estimates_total")
    print(
        ROW(
            name,
            round(sum(each is not None for each in answers) / STEP_SECONDS),
            (answers + scrapes).count(None),
            spread(answers),
            f"{rise('process_cpu_seconds_total') / STEP_SECONDS:.0%}",
            spread(scrapes),
            f"{1000 * estimate:.0f}",
        ),
        flush=True,
    )


def is_ready(port: int) -> bool:
    """All rooms but the one with the dead sensor have a count and a curve."""
    status, text = http_get(f"http://127.0.0.1:{port}/busy.json")
    rooms = json.loads(text)["rooms"] if status == 200 else []
    return sum(room["level"] == "unknown" or not room["today"] for room in rooms) == 1


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        port, settings = free_port(), Path(folder, "sniffd.toml")
        settings.write_text(f'[public]\nlisten = "127.0.0.1:{port}"')
        daemon = Daemon(["demo", "--building", "--config", settings], Path(folder, "log"), prefix=["env"])
        try:
            eventually(lambda: is_ready(port), 300)
            print("Times are in ms; a pair is the median and the 99th percentile.")
            print(ROW("Requests", "Answered/s", "Failed", "An answer", "Processor", "A scrape", "A count"))
            for name, rate in STEPS.items():
                measure(daemon, port, name, rate)
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
