"""Reads the Wi-Fi frames of a Kismet log, which is an SQLite database with a row for each packet."""

import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from sniffd.capture.frames.records import LAST_SECOND, Frame, LinkType
from sniffd.capture.pcap import EmptyError, FormatError

log = logging.getLogger(__name__)

_WIFI = f"dlt IN ({', '.join(str(link.value) for link in LinkType)})"
_RECORD_AGAIN = "use a log that still has its packets, or record with log_types=pcapng"


def read_kismet_log(path: Path, on_read: Callable[[int], object], quiet: bool) -> Iterator[Frame]:
    """In the order of logging, which is that of arrival."""
    try:
        uri = f"{path.resolve().as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as database:
            sources: set[object] = set()
            for seconds, microseconds, link, data, length, source in _packets(database):
                time = seconds + microseconds / 1e6
                if not 0 <= time < LAST_SECOND:
                    raise FormatError("has a packet without a real time; copy it again")
                if len(sources) < 2 and source not in sources:
                    sources.add(source)
                    if len(sources) == 2 and not quiet:
                        _warn_of_sources(path)
                on_read(len(data))
                yield Frame(time, link, data, len(data) < length)
    except (sqlite3.Error, UnicodeDecodeError) as error:  # the second if its message quotes damage
        fix = "stop Kismet if it is still writing, and repair the log with `kismetdb_clean --in FILE`"
        raise FormatError(f"cannot be read as a Kismet log ({' '.join(str(error).split())}); {fix}") from None


def _packets(database: sqlite3.Connection) -> Iterator[tuple[int, int, int, bytes, int, object]]:
    columns = {name for (name,) in database.execute("SELECT name FROM pragma_table_info('packets')")}
    if not {"ts_sec", "dlt", "packet"} <= columns:
        raise FormatError("is a database, but no Kismet log; if it is a history, use `sniffd report`")
    length = "packet_full_len" if "packet_full_len" in columns else "0"  # older logs lack it
    rows = database.execute(
        f"SELECT ifnull(ts_sec + 0, -1), ifnull(ts_usec + 0, 0), dlt, CAST(packet AS BLOB), "
        f"ifnull({length} + 0, 0), datasource FROM packets WHERE {_WIFI} AND length(packet) > 0"
    )
    if first := rows.fetchone():
        yield first
        yield from rows
    elif database.execute(f"SELECT 1 FROM packets WHERE {_WIFI}").fetchone():
        raise FormatError(f"has had its packets stripped, and counting needs their elements; {_RECORD_AGAIN}")
    else:
        raise EmptyError("holds no Wi-Fi packets; record from a Wi-Fi source, with kis_log_packets=true")


def _warn_of_sources(path: Path) -> None:
    log.warning(
        "%s has several Wi-Fi sources, which count as one sensor's adapters; if they stood apart, "
        "split it with `kismetdb_to_pcap --split-datasource`, and give each file as a --sniffer",
        path,
    )
