import subprocess
import sys

from sniffd.cli.logs import MAX_LINES_PER_MINUTE

FLOOD = """
import logging, time
from sniffd.cli.logs import set_up_logging

set_up_logging(logging.DEBUG)
logging.getLogger("library").debug("not ours")
for minute in (0, 1):
    time.monotonic = lambda: 60 * minute
    for _ in range(1000):
        logging.getLogger("sniffd.part").debug("again")
"""


def test_a_flood_of_messages_is_cut_short_each_minute():
    lines = subprocess.run([sys.executable, "-c", FLOOD], capture_output=True, text=True).stderr.splitlines()
    notice = "warning: too many messages; leaving out the rest of this minute's"
    assert lines == (["debug: again"] * MAX_LINES_PER_MINUTE + [notice]) * 2
