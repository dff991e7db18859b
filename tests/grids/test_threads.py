"""NetCDF's library crashes if a file is closed while another thread still reads it."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array
import numpy as np
import pytest
import xarray as xr

from pytest_msd import InputError, compare, f_test
from tests.support import ReadOptions, of_dataset

Y = np.arange(4.0)


def labelled(values):
    return xr.DataArray(values, {"x": np.arange(4)}, name="y")


@pytest.mark.parametrize(
    "use",
    [
        lambda lazy: compare(simulated=lazy, measured=Y),
        lambda lazy: compare(simulated=dask.array.from_array(Y), measured=Y, by=lazy),
        lambda lazy: f_test(simulated=labelled(lazy), measured=labelled(Y), measurement_error=1),
        lambda lazy: f_test(simulated=lazy, measured=Y, measurement_error=1),
        lambda lazy: of_dataset(labelled(lazy), "the output", ReadOptions()).read(numbers=["y"]),
    ],
    ids=["scored", "labels", "read whole", "bare", "as rows"],
)
def test_no_chunk_is_still_being_read_once_another_has_failed(use):
    started, finished = threading.Event(), threading.Event()

    def read(chunk):
        if chunk[0] == 0:
            started.wait(10)
            raise OSError("bad checksum")
        started.set()
        time.sleep(0.1)
        finished.set()
        return chunk

    lazy = dask.array.from_array(Y, 2).map_blocks(read, meta=Y[:0])
    with dask.config.set(num_workers=2), pytest.raises((InputError, OSError), match="checksum"):
        use(lazy)
    assert finished.is_set()


def test_a_pool_that_the_user_set_does_the_work():
    names = set()

    def read(chunk):
        names.add(threading.current_thread().name)
        return chunk

    lazy = dask.array.from_array(Y, 2).map_blocks(read, meta=Y[:0])
    with ThreadPoolExecutor(1, "own") as pool, dask.config.set(pool=pool):
        assert compare(simulated=lazy, measured=Y + 1).bias == -1
    assert names == {"own_0"}
