"""Reading a baseline while another run may be replacing it."""

from contextlib import suppress
from pathlib import Path

from pytest_msd.errors import InputError
from pytest_msd.store.baseline import Baseline, read_baseline
from pytest_msd.store.journal import wait_for_writer
from pytest_msd.store.names import find_baselines_folder

_RETRIES = 2


def read_whole_baseline(path: Path) -> Baseline | None:
    """Return a baseline as one run stored it, or None if there is none.

    Raises:
        InputError: If it is damaged, or a run was killed while it replaced the baselines.
    """
    folder = find_baselines_folder(path)
    for _ in range(_RETRIES):
        wait_for_writer(folder)
        # If a writer came between the text and the values, their checksum refuses the mixture.
        with suppress(InputError):
            return read_baseline(path)
    wait_for_writer(folder)
    return read_baseline(path)
