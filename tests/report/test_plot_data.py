import numpy as np
import pytest
from scipy.special import ndtri

from tests.support import Labels, Packed, PlotData, from_json, plot_data, to_json


def stored(record):
    return from_json(to_json(record), type(record), "results.json")


@pytest.mark.parametrize(
    "values",
    [[1988, 1990], [1e9 + 0.125, 1e9 + 0.25], [1e-200, 3e-200], [-1e200, 1e200], [np.nan, 2, 5]],
)
def test_values_survive_the_json_to_seven_digits_of_their_range(values):
    back = stored(Packed.of(np.array(values, float))).unpack()
    np.testing.assert_allclose(back, values, rtol=0, atol=1e-7 * np.ptp(values[-2:]))


def test_errors_far_smaller_than_the_values_are_kept():
    measured = np.array([1.0, 500, 1000])
    data = plot_data(simulated=measured + np.array([1e-9, 0, -2e-9]), measured=measured, key=str)
    assert stored(data).error.unpack() == pytest.approx([1e-9, 0, -2e-9], abs=1e-12)
    assert data.worst == [(2, "2"), (0, "0")]


def test_series_are_ranked_by_msd_and_rmsd_is_taken_over_them(make):
    sites = make.labels([0, 0, 2, 2], "east", "unused", "west")
    data = plot_data(
        simulated=np.array([1.0, 0, 7, 2]),
        measured=np.zeros(4),
        axes={"day": Labels(np.array([0, 1, 0, 1]), np.array([10, 20]))},
        time="day",
        series=sites,
        key=str,
    )
    assert (data.series_labels, data.series_count) == (["west", "east"], 2)
    assert data.rmsd_by_time.x.unpack().tolist() == [10, 20]
    assert data.rmsd_by_time.y.unpack() == pytest.approx([5, 2**0.5])


def test_dates_become_days_and_empty_cells_are_left_out():
    dates = Labels(np.array([1, -1, 0]), np.array(["1970-01-02", "1970-01-11T12"], "M8[us]"))
    (axis,) = plot_data(simulated=np.ones(3), measured=np.ones(3), axes={"d": dates}, key=str).axes
    np.testing.assert_array_equal(axis.values.unpack(), [10.5, np.nan, 1])


@pytest.mark.parametrize("n", [7, 50_000])
def test_normal_residuals_lie_on_the_line_of_the_qq_plot_out_to_both_ends(n):
    normal = ndtri((np.arange(n) + 0.5) / n)
    curve = plot_data(simulated=normal, measured=normal, normalised=normal[::-1], key=str).quantiles
    assert curve.y.unpack() == pytest.approx(curve.x.unpack(), abs=1e-5)
    assert curve.y.unpack()[[0, -1]] == pytest.approx(normal[[0, -1]])


def test_many_points_become_a_density_that_keeps_the_worst_point_and_the_peaks():
    n, random = 200_000, np.random.default_rng(0)
    measured = random.normal(size=n)
    measured[777] = 40
    simulated = measured + random.normal(size=n)
    simulated[123_456] += 25
    rain = np.where(np.arange(n) < 1000, np.nan, measured)
    rain[-1] = np.inf
    axes = {"step": np.arange(n, dtype=float), "rain": rain}
    text = to_json(
        plot_data(simulated=simulated, measured=measured, axes=axes, time="step", key=str)
    )
    data = from_json(text, PlotData, "results.json")

    assert len(text) < 150_000
    row, key = data.worst[0]
    assert key == "123456"
    assert data.simulated.unpack()[row] == pytest.approx(simulated[123_456])
    assert data.measured.unpack().max() == pytest.approx(40)
    expected = np.histogram2d(simulated, measured, 48)[0]
    np.testing.assert_array_equal(data.pair_density.counts.unpack(), expected.ravel())
    assert [axis.density.counts.unpack().sum() for axis in data.axes] == [n, n - 1001]


def test_each_point_carries_the_rank_of_its_series():
    sites = Labels(np.array([0, 1, 2, 1]), np.array(["a", "b", "c"], object))
    data = plot_data(
        simulated=np.array([2.0, 1, 3, 1]), measured=np.zeros(4), series=sites, key=str
    )
    assert [data.series_labels[round(rank)] for rank in data.series.unpack()] == [*"abcb"]


def test_the_density_along_a_text_axis_has_a_column_for_each_label():
    codes = np.repeat([0, 1, 2], [30_000, 20_000, 10_000])
    soil = Labels(codes, np.array(["clay", "loam", "sand"], object))
    data = plot_data(simulated=1.0 * codes, measured=0.0 * codes, axes={"soil": soil}, key=str)
    counts = data.axes[0].density.counts.unpack().reshape(3, -1)
    assert counts.sum(axis=1) == pytest.approx([30_000, 20_000, 10_000])


def test_the_curves_of_many_long_groups_are_bounded_and_those_that_changed_most_are_kept():
    site, day = np.divmod(np.arange(300 * 400), 400)
    sites = Labels(site, np.array([f"s{code}" for code in range(300)], object))
    measured = np.sin(day / 9)
    simulated = measured + site / 300
    simulated[200 * 400 + 77] = 9
    data = plot_data(
        simulated=simulated,
        measured=measured,
        baseline=measured,
        axes={"day": day.astype(float)},
        time="day",
        series=sites,
        groups=[sites],
        key=str,
    )
    curves = {curve.label: curve for curve in stored(data).group_curves}
    assert curves.keys() == {f"s{code}" for code in range(100, 300)}
    assert len(to_json(data)) < 600_000
    rows = curves["s200"].rows.unpack().astype(int)
    assert data.simulated.unpack()[rows].max() == pytest.approx(9)
