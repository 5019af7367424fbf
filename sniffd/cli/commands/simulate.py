from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sniffd.cli.options import Phones
from sniffd.core.channels import channel_to_mhz
from sniffd.core.errors import UserError
from sniffd.core.user_files import expand_home
from sniffd.settings.fusion import MAX_SNIFFERS

MAX_DEVICE_MINUTES = 50_000  # all frames are held in memory


def simulate(
    devices: Annotated[int, typer.Option(metavar="N", help="Phones in the room.")],
    output: Annotated[
        Path, typer.Option(metavar="FILE", help="The capture. The truth goes beside it, as .csv.")
    ],
    phones: Phones = None,
    channels: Annotated[
        list[int] | None,
        typer.Option(
            "--channel", metavar="N", help="Hear one 2.4 GHz channel; repeat to hop.  [default: all]"
        ),
    ] = None,
    minutes: Annotated[int, typer.Option(metavar="N", help="How long the phones stay.")] = 20,
    sniffers: Annotated[int, typer.Option(metavar="N", help="Several write FILE-1, FILE-2 and so on.")] = 1,
    joined: Annotated[
        float,
        typer.Option(metavar="SHARE", min=0, max=1, help="How many of them have joined a network, 0 to 1."),
    ] = 0,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed gives another crowd.")] = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write a simulated crowd of known size.

    Its phones are synthetic, or mixed from recordings of single real ones. Its signal is always simulated.
    """
    _check_sizes(devices, minutes, sniffers, channels or [])
    captures, truth = _paths(expand_home(output), sniffers, force)

    from sniffd.research.simulation import crowds
    from sniffd.research.simulation.joined_phones import some_joined
    from sniffd.research.simulation.propagation import Propagation
    from sniffd.research.simulation.recorded_phones import load_phones, recorded_scans
    from sniffd.research.simulation.synthetic_phones import synthetic_scans

    scans_of = (
        partial(recorded_scans, load_phones([*map(expand_home, phones)])) if phones else synthetic_scans
    )
    propagation = Propagation(channels_mhz=tuple(map(channel_to_mhz, channels or [])))
    crowd = crowds.simulate_crowd(
        some_joined(scans_of, joined), devices, crowds.START, 60 * minutes, sniffers, propagation, seed
    )
    heard = crowds.by_sensor(crowd)
    if channels and not any(heard):
        raise UserError(
            "no phone sent on that --channel; synthetic phones use 1, 6 and 11, and recorded ones their own"
        )
    for path, frames in zip(captures, heard, strict=True):
        crowds.write_capture(path, frames)
        print(f"Wrote {path}: {len(frames)} simulated {'frames' if joined else 'probe requests'}")
    crowds.write_truth(truth, crowd, 60 * minutes)
    print(f"Wrote {truth}: the truth, for sniffd evaluate --counts")


def _check_sizes(devices: int, minutes: int, sniffers: int, channels: Sequence[int]) -> None:
    if min(devices, minutes) < 1 or not 1 <= sniffers <= MAX_SNIFFERS:
        raise UserError(f"--devices and --minutes must be 1 or more, and --sniffers from 1 to {MAX_SNIFFERS}")
    if devices * minutes * sniffers > MAX_DEVICE_MINUTES:
        raise UserError(
            f"--devices times --minutes times --sniffers is at most {MAX_DEVICE_MINUTES}; ask for fewer"
        )
    if not all(1 <= channel <= 13 for channel in channels):
        raise UserError("--channel must be from 1 to 13")


def _paths(output: Path, sniffers: int, force: bool) -> tuple[list[Path], Path]:
    name, suffix, packing = output.name.rpartition(".pcap")
    if not name or packing not in ("", ".gz"):
        raise UserError(f"--output {output}: end the name in .pcap or .pcap.gz")
    endings = [""] if sniffers == 1 else [f"-{number + 1}" for number in range(sniffers)]
    captures = [output.with_name(name + ending + suffix + packing) for ending in endings]
    truth = output.with_name(f"{name}.csv")
    for path in [*captures, truth]:
        if path.exists() and not force:
            raise UserError(f"{path} exists; choose another --output, or replace it with --force")
    return captures, truth
