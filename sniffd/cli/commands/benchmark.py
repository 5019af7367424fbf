from typing import Annotated

import typer

from sniffd.core.errors import UserError

MAX_PHONES = 10_000


def benchmark(
    phones: Annotated[int, typer.Option(metavar="N", help="The size of the simulated crowd.")] = 1000,
) -> None:
    """Time sniffd on this machine, beside scapy and tshark."""
    if not 1 <= phones <= MAX_PHONES:
        raise UserError(f"--phones must be from 1 to {MAX_PHONES}")

    from sniffd.research.evaluation.benchmark import describe, run_benchmark

    print(describe(run_benchmark(phones)))
