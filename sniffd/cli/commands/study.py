import logging
import os
import signal
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sniffd.cli.recordings import progress_bar
from sniffd.core.errors import UserError

if TYPE_CHECKING:
    from sniffd.research.evaluation.study.dataset import Device
    from sniffd.research.evaluation.study.methods import SceneScores

log = logging.getLogger(__name__)


def study(
    dataset: Annotated[
        Path, typer.Argument(metavar="DATASET", help="A folder of DEVICE.pcap or DEVICE/*.pcap.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the results and the report.")],
    size: Annotated[
        int | None,
        typer.Option("--devices", metavar="N", help="Run one size.  [default: 5, 10, 15 and all]"),
    ] = None,
) -> None:
    """Repeat the paper's experiments on single-device captures.

    Scores the clustering methods of Puig et al. (arXiv:2606.25788), and sniffd's own, on the same scenes.
    """
    from sniffd.research.evaluation.study.dataset import load_devices
    from sniffd.research.evaluation.study.experiments import Results, scenes_of, sizes_to_run
    from sniffd.research.evaluation.study.importance import feature_importances
    from sniffd.research.evaluation.study.report import headline_table, write_report, write_results

    devices = load_devices(dataset)
    sizes = sizes_to_run(len(devices), size)
    _make_folder(out)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the workers are ended too
    results = Results(_scores_with_progress(devices, sizes))
    write_results(out / "results.csv", results)
    log.info("weighing the features, and writing the report")
    write_report(
        out / "report.md", devices, results, feature_importances(next(scenes_of(devices, sizes[-1])))
    )
    print(f"At {sizes[-1]} devices, with simulated signal:\n\n{headline_table(results)}\n")
    print(f"Wrote {out / 'results.csv'} and {out / 'report.md'}")


def _make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"--out {out}: cannot make a folder there ({error.strerror}); choose another"
        ) from None
    if not os.access(out, os.W_OK):
        raise UserError(f"--out {out}: cannot write there; check its permissions, or choose another")


def _scores_with_progress(devices: Sequence["Device"], sizes: Sequence[int]) -> Iterator["SceneScores"]:
    from sniffd.research.evaluation.study.experiments import SCENES_PER_SIZE, score_scenes

    steps = product(sizes, range(1, SCENES_PER_SIZE + 1))
    with progress_bar() as progress:
        task = progress.add_task("Clustering", total=sum(sizes) * SCENES_PER_SIZE)
        for scores, (size, number) in zip(score_scenes(devices, sizes), steps, strict=True):
            progress.advance(task, size)
            if progress.disable:
                log.info("%d devices: scene %d of %d", size, number, SCENES_PER_SIZE)
            yield scores
