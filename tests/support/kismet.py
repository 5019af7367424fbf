"""Kismet logs, with the columns that Kismet's documentation gives for the table of packets."""

import sqlite3
from contextlib import closing

_TABLE = """CREATE TABLE packets (ts_sec INT, ts_usec INT, phyname TEXT, sourcemac TEXT, signal INT,
    datasource TEXT, dlt INT, packet_len INT, packet BLOB, error INT, packet_full_len INT)"""


def kismet_bytes(frames, *statements):
    """`statements` then change the log."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as log:
        log.execute("PRAGMA page_size = 512")
        log.execute(_TABLE)
        for time, link, data, _ in frames:
            log.execute(
                "INSERT INTO packets VALUES (?, ?, 'IEEE802.11', '', 0, 'wlan1', ?, ?, ?, 0, ?)",
                (*divmod(round(time * 1e6), 10**6), int(link), len(data), data, len(data)),
            )
        for statement in statements:
            log.execute(statement)
        return log.serialize()
