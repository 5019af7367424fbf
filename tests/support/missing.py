"""Ends a run in which tests were skipped with one line that says what would let them run."""

import re

_DEBIAN_PACKAGES = {
    "amtool": "prometheus-alertmanager",
    "chromedriver": "chromium-driver",
    "ip": "iproute2",
    "mergecap": "tshark",
    "promtool": "prometheus",
    "systemd-analyze": "systemd",
}


def advice(reasons):
    """`reasons` has one for each skipped test. "needs a, b" names programs, and any other says what to do."""
    packages, steps = set(), set()
    for reason in reasons:
        if programs := re.fullmatch(r"needs (?!root$)([\w-]+(?:, [\w-]+)*)", reason):
            packages |= {_DEBIAN_PACKAGES.get(name, name) for name in programs[1].split(", ")}
        else:
            steps.add("be root" if reason.startswith("needs root") else reason)
    install = [f"sudo apt-get install {' '.join(sorted(packages))}"] if packages else []
    return f"To run the {len(reasons)} skipped tests too: {'; '.join([*install, *sorted(steps)])}"
