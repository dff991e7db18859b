"""The process that `pytest-msd` and `python -m pytest_msd.cli` start."""

import gc
import os

from pytest_msd.cli import main

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def run_process() -> int:
    """Run a command, with settings that suit a short process of its own. Return its exit code."""
    # No sum here is long enough for BLAS to share out, and its idle threads would take a core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Nearly all objects are those of the imports, which are never garbage.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    code = main()
    # Python would search them all once more as it exits.
    gc.freeze()
    return code


if __name__ == "__main__":
    raise SystemExit(run_process())
