"""The rows of docs/performance.md: the jobs that users wait on, each beside its fastest peer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import (
    speed_arrays,
    speed_cases,
    speed_grids,
    speed_periods,
    speed_report,
    speed_stations,
    speed_suites,
)
from benchmarks.harness import Row


def rows(folder: Path) -> Iterator[Row]:
    random = np.random.default_rng(20)
    yield speed_arrays.race_arrays(10_000, "5x", random)
    yield speed_arrays.race_arrays(10_000_000, "5x", random)
    yield speed_arrays.race_groups(1_000_000, 10_000, "integer", random)

    yield from speed_suites.rows(folder)
    yield from speed_cases.many_cases(folder / "cases", 500, ["pandas, the same limits", "polars"])
    yield from speed_periods.rows(folder)

    *_, check = speed_grids.grid_rows(folder / "grid", 1000, speed_grids.PEERS, "2x, under 500 MB")
    yield check
    yield speed_stations.station_row(folder / "stations", "measured daily", 1)
    yield speed_report.time_workload(speed_report.USUAL_WORKLOAD)
