from decimal import Decimal, localcontext
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_msd import compare
from tests.support import (
    FROM_POINTS,
    each_group,
    merge,
    score_groups,
    statistics,
    summarise,
    summarise_groups,
    summarise_replicate_rows,
    summarise_replicate_table,
)

PARTS = ("sb", "sdsd", "lcs", "nu", "lc", "msv", "msd")


def exact(x, y, weights=None):
    """The components by the textbook formulas, in 120 digits."""
    with localcontext(prec=120):
        xs, ys = ([Decimal(float(v)) for v in column] for column in (x, y))
        ws = [Decimal(float(w)) for w in (np.ones(len(x)) if weights is None else weights)]

        def mean(values):
            return sum(w * v for w, v in zip(ws, values, strict=True)) / sum(ws)

        dx, dy = ([v - centre for v in c] for c, centre in ((xs, mean(xs)), (ys, mean(ys))))
        var_x, var_y = mean([v * v for v in dx]), mean([v * v for v in dy])
        covariance = mean([a * b for a, b in zip(dx, dy, strict=True)])
        nu = (var_x - covariance) ** 2 / var_x if len(set(xs)) > 1 else 0
        parts = {
            "sb": (mean(xs) - mean(ys)) ** 2,
            "sdsd": (var_x.sqrt() - var_y.sqrt()) ** 2,
            "lcs": 2 * (var_x.sqrt() * var_y.sqrt() - covariance),
            "nu": nu,
            "msv": var_x + var_y - 2 * covariance,
            "lc": var_x + var_y - 2 * covariance - nu,
            "msd": mean([(a - b) ** 2 for a, b in zip(xs, ys, strict=True)]),
        }
        return {name: float(value) for name, value in parts.items()}


def assert_exact(found, wanted):
    for part in PARTS:
        assert found[part] >= 0
        assert abs(found[part] - wanted[part]) <= 1e-12 * wanted["msd"] + 1e-100, part


def score(x, y, weights=None):
    """Return the statistics of `compare` that come from sums."""
    found = compare(simulated=x, measured=y, weights=weights).to_dict()
    return {name: value for name, value in found.items() if name not in FROM_POINTS}


def in_chunks(x, y, cuts, weights=None):
    centre = float(np.average(y, weights=weights))
    pieces = [p for p in np.split(np.arange(len(x)), sorted(cuts)) if len(p)]
    parts = [summarise(x[p], y[p], None if weights is None else weights[p], centre) for p in pieces]
    return statistics(reduce(merge, parts))


HARD = {
    "ordinary": lambda y, e: (1.1 * y + e + 0.3, y),
    "offset by a billion": lambda y, e: (1e9 + y + e, 1e9 + y),
    "nearly perfect": lambda y, e: (y + 1e-9 * e, y),
    "doubled": lambda y, e: (2 * y, y),
    "nearly doubled": lambda y, e: (2 * y + 1e-6 * e, y),
    "negated": lambda y, e: (-y, y),
    "pure offset": lambda y, e: (y + 1e4, y),
    "flat output": lambda y, e: (0 * y + 0.1, y),
    "flat measurements": lambda y, e: (y, 0 * y + 0.1),
    "nearly flat output": lambda y, e: (3 + 1e-9 * e, y),
    "nearly flat measurements": lambda y, e: (y, 3 + 1e-9 * e),
    "one wild point first": lambda y, e: (np.r_[1e8, y[1:]], y),
    "tiny": lambda y, e: (1e-30 * (y + e), 1e-30 * y),
}


@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("weighted", [False, True])
def test_components_are_exact_whole_in_blocks_in_chunks_and_as_a_group(name, weighted):
    random = np.random.default_rng(1)
    x, y = HARD[name](random.gamma(2, 1, 200), random.normal(size=200))
    weights = random.uniform(0.1, 5, 200) if weighted else None
    wanted = exact(x, y, weights)
    assert_exact(score(x, y, weights), wanted)
    assert_exact(in_chunks(x, y, [3, 4, 90, 150], weights), wanted)
    assert_exact(in_chunks(x, y, range(200), weights), wanted)
    assert_exact(each_group(score_groups(x, y, np.zeros(200, int), 1, weights))[0], wanted)
    # Copies of the points have the same components, and so many are summed in several blocks.
    copies = np.tile(np.arange(200), 551)
    assert_exact(score(x[copies], y[copies], weights[copies] if weighted else None), wanted)


def test_a_million_equal_terms_do_not_gather_rounding():
    y = np.tile([0.1, 0.7], 500_000)
    x = np.tile([0.3, 0.4, 1.1, 0.2], 250_000)
    wanted = exact(x[:4], y[:4])
    assert_exact(score(x, y), wanted)
    assert_exact(each_group(score_groups(x, y, np.zeros(len(x), int), 1))[0], wanted)
    taking_turns = np.tile([0, 1], len(x))
    for group in each_group(
        score_groups(x.repeat(2), y.repeat(2), taking_turns, 2, 0 * taking_turns + 0.1)
    ):
        assert_exact(group, wanted)


VALUES = st.floats(-1e6, 1e6).map(lambda value: round(value, 6))
POINTS = st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=40).map(lambda p: np.array(p).T)


@given(POINTS)
def test_the_parts_sum_to_msd(points):
    found = score(*points)
    assert_exact(found, exact(*points))
    assert found["sb"] + found["sdsd"] + found["lcs"] == pytest.approx(found["msd"], rel=1e-12)
    assert found["sb"] + found["nu"] + found["lc"] == pytest.approx(found["msd"], rel=1e-12)


@given(POINTS, st.randoms(), st.lists(st.integers(0, 40), max_size=5))
def test_order_and_chunking_change_nothing(points, random, cuts):
    order = random.sample(range(points.shape[1]), points.shape[1])
    whole, pieces = score(*points), in_chunks(*points[:, order], cuts)
    assert_exact(pieces, whole)
    assert [name for name in whole if np.isnan(pieces[name])] == [
        name for name in whole if np.isnan(whole[name])
    ]


def test_merged_chunks_give_every_statistic_of_the_whole():
    x, y, weights = np.random.default_rng(2).gamma(2, 1, (3, 500))
    assert in_chunks(x, y, [7, 300], weights) == pytest.approx(score(x, y, weights), rel=1e-11)


@pytest.mark.parametrize("size", [3, 70_000])
def test_each_group_scores_as_it_would_alone(size):
    random = np.random.default_rng(3)
    x, y, weights = random.gamma(2, 1, (3, 35_000))
    used = [0, 1, size - 1]
    codes = random.choice(used, 35_000)
    groups = score_groups(x, y, codes, size, weights)
    for code in used:
        alone = score(*(column[codes == code] for column in (x, y, weights)))
        assert {name: values[code] for name, values in groups.items()} == pytest.approx(alone)


def test_groups_merge_across_chunks_in_which_some_are_empty():
    x, y = np.random.default_rng(4).normal(1e6, 1, (2, 60))
    codes = np.repeat([0, 1, 3], 20)
    centres = np.array([y[:20].mean(), y[20:40].mean(), 0, y[40:].mean()])
    halves = [
        summarise_groups(x[h], y[h], codes[h], 4, None, centres)
        for h in np.split(np.arange(60), [30])
    ]
    merged = each_group(statistics(merge(*halves)))
    assert [group["n"] for group in merged] == [20, 20, 0, 20]
    assert np.isnan(merged[2]["msd"])
    for code in (0, 1, 3):
        assert merged[code] == pytest.approx(score(x[codes == code], y[codes == code]), rel=1e-8)


def test_perfect_groups_have_undefined_shares_and_give_no_warning():
    y = np.arange(6.0)
    groups = statistics(summarise_groups(y, y, np.array([0, 0, 0, 1, 1, 1]), 2))
    assert groups["msd"].tolist() == [0, 0]
    assert np.isnan(groups["sb_share"]).all()


def test_a_weight_counts_as_that_many_copies():
    x, y = np.random.default_rng(5).gamma(2, 1, (2, 30))
    counts = np.arange(1, 31)
    copies = score(x.repeat(counts), y.repeat(counts))
    assert score(x, y, counts.astype(float)) == pytest.approx(copies | {"n": 30})


def test_cells_hold_the_mean_variance_and_count_of_the_replicates():
    cells = summarise_replicate_table(
        np.array([[9, 11, np.nan], [5, np.nan, np.nan], [0.1, 0.1, 0.1]])
    )
    assert cells.mean.tolist() == [10, 5, 0.1]
    assert cells.count.tolist() == [2, 1, 3]
    np.testing.assert_array_equal(cells.variance, [2, np.nan, 0])


def test_the_variance_of_replicates_survives_a_large_offset():
    cells = summarise_replicate_rows(1e9 + np.array([1.0, 7, 2, 3]), np.array([0, 1, 0, 0]), 2)
    assert cells.variance[0] == 1


def test_a_flat_group_among_others_is_exactly_flat():
    x, y = np.random.default_rng(6).gamma(2, 1, (2, 200))
    codes = np.arange(200) % 2
    x[codes == 1] = 0.1
    varied, flat = each_group(score_groups(x, y, codes, 2))
    assert (flat["sd_simulated"], flat["lcs"], np.isnan(flat["r"])) == (0, 0, True)
    assert_exact(varied, exact(x[::2], y[::2]))


def test_a_group_may_interrupt_a_long_run_of_another():
    codes = np.repeat([0, 1, 0], [40, 2, 40])
    groups = score_groups(1.0 + 2 * codes, np.zeros(82), codes, 2)
    assert groups["mae"].tolist() == [1, 3]


def test_a_flat_group_stays_flat_after_a_chunk_that_lacks_it():
    x, y, codes = np.array([5, 0.1, 0.1]), np.array([6, 0.7, 0.7]), np.array([0, 1, 1])
    chunks = (summarise_groups(x[at], y[at], codes[at], 2) for at in ([0], [0], [1], [2]))
    flat = each_group(statistics(reduce(merge, chunks)))[1]
    assert (flat["sd_simulated"], flat["sd_measured"], flat["mean_measured"]) == (0, 0, 0.7)


def test_equal_replicates_have_no_variance_at_all():
    cells = summarise_replicate_rows(np.full(3, 0.1), np.zeros(3, int), 1)
    assert (cells.mean[0], cells.variance[0]) == (0.1, 0)


def test_groups_keep_their_digits_after_a_chunk_that_lacks_them():
    x, y = HARD["offset by a billion"](*np.random.default_rng(7).normal(size=(2, 30)))
    codes = np.arange(30) // 10 > 0
    chunks = np.split(np.arange(30), 3)
    parts = (summarise_groups(x[at], y[at], codes[at].astype(int), 2) for at in chunks)
    found = each_group(statistics(reduce(merge, parts)))[1]
    assert_exact(found, exact(x[10:], y[10:]))
    assert found["mean_measured"] - 1e9 == pytest.approx(np.mean(y[10:] - 1e9), abs=1e-6)
    assert found["sd_simulated"] == pytest.approx(np.std(x[10:] - 1e9), rel=1e-12)


@pytest.mark.parametrize("at", [0, -1])
def test_a_far_point_of_little_weight_costs_its_group_no_digits(at):
    x, y = np.random.default_rng(8).normal(size=(2, 50))
    x, weights = x + 1e6, np.ones(50)
    x[at], weights[at] = 3e7, 1e-16
    found = each_group(score_groups(x, y, np.zeros(50, int), 1, weights))[0]
    variance = np.cov(x - 1e6, aweights=weights, ddof=0)
    assert found["sd_simulated"] ** 2 == pytest.approx(variance, rel=1e-12)


def test_weighted_groups_that_are_flat_at_any_level_are_exactly_flat():
    random = np.random.default_rng(9)
    codes, levels = np.arange(7000) % 1000, random.gamma(2, 1, 1000)
    y, weights = random.gamma(2, 1, (2, 7000))
    groups = score_groups(levels[codes], y, codes, 1000, weights)
    assert not groups["sd_simulated"].any()
    assert groups["mean_simulated"].tolist() == levels.tolist()
