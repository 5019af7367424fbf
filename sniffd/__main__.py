"""The `sniffd` command."""

import atexit
import gc
import os


def main() -> None:
    # Set before numpy loads: the matrices are small, and idle thread pools would spin on a Pi.
    for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(pool, "1")
    atexit.register(gc.freeze)  # exit is quicker if the last garbage collection skips the libraries' objects

    try:
        from sniffd.cli.app import run_command_line
    except KeyboardInterrupt:  # the imports take seconds on a Pi
        raise SystemExit(130) from None

    run_command_line()


if __name__ == "__main__":
    main()
