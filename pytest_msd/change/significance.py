"""Whether the rise in a variable's MSD would hold on other measurements."""

import numpy as np

from pytest_msd.change.difference import SharedPoints
from pytest_msd.pairing.sample import Sample
from pytest_msd.results import PairedTest
from pytest_msd.stats.paired import paired_test
from pytest_msd.tables.labels import number_values
from pytest_msd.tables.table import Codes

_FEWEST_CLUSTERS = 5


def find_dependence(sample: Sample) -> tuple[Codes | None, bool]:
    """Return the points' clusters for the paired test, or else whether they run in time.

    Neighbours in a series err together, so the test takes whole series, or allows for that.
    """
    measurements = sample.measurements
    if measurements.time and not sample.case.aggregate:
        codes, series = number_values(measurements.series.of_row[sample.points])
        if len(series) >= _FEWEST_CLUSTERS:
            return codes, False
    return None, measurements.time is not None


def run_paired_test(points: SharedPoints) -> PairedTest:
    """Test whether today's output would be the worse on other measurements too."""
    sample = points.new.sample
    clusters, in_time = find_dependence(sample)
    # Scaling both sides by the root of a weight gives each squared error that weight.
    root = 1.0 if sample.weights is None else np.sqrt(sample.weights)
    return paired_test(
        root * points.old.simulated,
        root * points.new.simulated,
        root * sample.measured,
        clusters=clusters,
        series=in_time,
    )
