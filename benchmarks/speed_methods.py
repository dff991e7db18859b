"""The validation methods against the same work done with pandas, numpy and scipy.stats."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import optimize, stats

import pytest_msd as msd
from benchmarks.harness import Process, race

RNG = np.random.default_rng(0)


def checked(work, ours, peer, theirs, target="2x", rtol=1e-8, atol=0.0):
    """Race two jobs, each of which returns the same sequence of numbers or arrays."""
    for mine, other in zip(ours(), theirs(), strict=True):
        np.testing.assert_allclose(mine, other, rtol=rtol, atol=atol, err_msg=work)
    return race(work, ours, {peer: theirs}, target, rounds=3)


def network(sites, dates, text):
    site, day = np.divmod(RNG.permutation(sites * dates), dates)
    y = RNG.normal(size=sites)[site] + RNG.normal(size=len(site))
    frame = pd.DataFrame(
        {"site": site, "date": np.datetime64("2000-01-01", "us") + day.astype("m8[D]")}
    )
    frame = frame.assign(y=y, x=y + RNG.normal(0, 0.5, len(y)), v=0.25, z=RNG.normal(size=len(y)))
    return frame.assign(site=frame.site.map("S{:04}".format)) if text else frame


def our_summary(f):
    s = msd.cross_validation_summary(
        simulated=f.x,
        measured=f.y,
        prediction_variance=f.v,
        site=f.site,
        date=f.date,
        naive={"z": f.z},
    )
    overall = s.overall.rmsd, s.overall.r2_cv, s.overall.coverage, s.adjusted_r2["z"]
    by_date = (s.by_date[name] for name in ("rmsd", "r2_cv", "coverage"))
    return *overall, s.long_term.rmsd, s.long_term.r2_cv, *by_date


def pandas_summary(f):
    residual = f.y - f.x
    f = f.assign(square=residual**2, inside=(residual / np.sqrt(f.v)).abs() < 1.959963984540054)
    mse = f.square.mean()
    overall = mse**0.5, 1 - mse / f.y.var(), f.inside.mean(), 1 - mse / ((f.z - f.y) ** 2).mean()
    sites = f.groupby("site", observed=True)[["x", "y"]].mean()
    long_term = ((sites.x - sites.y) ** 2).mean()
    dates = f.groupby("date")
    means = dates[["square", "inside"]].mean()
    by_date = means.square**0.5, (1 - means.square / dates.y.var()).clip(lower=0), means.inside
    return *overall, long_term**0.5, 1 - long_term / sites.y.var(), *by_date


def our_naive(f, places, reference):
    found = msd.naive_predictions(
        measured=f.y, site=f.site, date=f.date, reference=reference, coordinates=places
    )
    return found["average"], found["closest"]


def pandas_naive(f, places, reference):
    """Every site has every date here, so the peer need not look past the nearest site."""
    known = f[f.site.isin(reference)]
    xy = np.array(list(places.values()))
    nearest = np.linalg.norm(xy[:, None] - xy[reference], axis=2).argmin(axis=1)
    wanted = f[["date"]].assign(site=np.array(reference)[nearest][f.site])
    closest = wanted.merge(known[["site", "date", "y"]], how="left", on=["site", "date"]).y
    return f.date.map(known.groupby("date").y.mean()), closest


def our_f_test(x, plots):
    test = msd.f_test(simulated=x, measured=plots)
    return test.f, test.p


def scipy_f_test(x, plots):
    n, m = plots.shape
    variance = plots.var(axis=1, ddof=1)
    bartlett = (
        -(m - 1) * np.log(variance / variance.mean()).sum() / (1 + (n + 1) / (3 * n * (m - 1)))
    )
    assert stats.chi2.sf(bartlett, n - 1) > 0.05
    f = m * np.mean((x - plots.mean(axis=1)) ** 2) / variance.mean()
    return f, stats.f.sf(f, n, n * (m - 1))


def our_equivalence(x, plots):
    # A summary cannot be blocks, so this is the one test that the other side computes.
    summary = {"measured": plots.mean(axis=1), "sd": plots.std(axis=1, ddof=1), "count": 4}
    test = msd.equivalence_test(simulated=x, **summary, tolerance=1, variance="equal")
    return test.p, test.low, test.high


def scipy_equivalence(x, plots):
    n, m = plots.shape
    error, noise = np.mean((x - plots.mean(axis=1)) ** 2), plots.var(axis=1, ddof=1).mean() / m
    z = np.linspace(-8, 8, 257)
    k = n / noise * stats.chi2.isf(stats.norm.sf(z), n * (m - 1)) / (n * (m - 1))

    def p(theta):
        return np.average(stats.ncx2.cdf(k * error, n, k * theta), weights=stats.norm.pdf(z))

    bounds = (optimize.brentq(lambda t, a=a: p(t) - a, 1e-9, 4 * error) for a in (0.95, 0.05))
    return p(1), *bounds


def our_ranking(models, y):
    # A few points may look like a series by chance, and would then get another test.
    cluster = np.arange(len(y)) if len(y) <= 1000 else None
    ranking = msd.compare_models(simulated=models, measured=y, cluster=cluster)
    return [ranking[name].lcs for name in models], [test.p for test in ranking.paired.values()]


def scipy_ranking(models, y):
    lcs = [2 * x.std() * y.std() * (1 - np.corrcoef(x, y)[0, 1]) for x in models.values()]
    best, *others = sorted(((x - y) ** 2 for x in models.values()), key=np.mean)
    if len(y) > 1000:
        return lcs, [stats.norm.sf((e - best).sum() / np.linalg.norm(e - best)) for e in others]
    options = {"permutation_type": "samples", "alternative": "greater", "vectorized": True}
    return lcs, [stats.permutation_test([e - best], np.sum, **options).pvalue for e in others]


def process_row(folder):
    start = "import numpy as np; x = np.array([12., 20]); z = np.array([[9., 11], [19, 21]]);"
    ours = "import pytest_msd; assert pytest_msd.f_test(simulated=x, measured=z).p > 0.333"
    theirs = (
        "from scipy import stats; f = 2 * np.mean((x - z.mean(1)) ** 2) / z.var(1, ddof=1).mean();"
        "assert stats.f.sf(f, 2, 2) > 0.333"
    )
    peers = {"scipy.stats": Process(["-c", start + theirs], folder)}
    return race(
        "A process that runs one `f_test`", Process(["-c", start + ours], folder), peers, "2x", 2
    )


def rows(folder):
    for sites, dates, text in (20, 50, True), (1000, 1000, False), (1000, 1000, True):
        frame = network(sites, dates, text)
        size = f"{len(frame):,} rows at {sites:,} {'named' if text else 'numbered'} sites"
        ours, theirs = partial(our_summary, frame), partial(pandas_summary, frame)
        yield checked(f"`cross_validation_summary`, {size}", ours, "pandas", theirs)
    for sites, dates in (20, 50), (1000, 1000):
        places = dict(enumerate(RNG.normal(size=(sites, 2))))
        given = network(sites, dates, False), places, list(range(sites // 5))
        ours, theirs = partial(our_naive, *given), partial(pandas_naive, *given)
        yield checked(f"`naive_predictions`, {sites * dates:,} rows", ours, "pandas", theirs)
    yield process_row(folder)
    for n in 20, 100_000:
        rng = np.random.default_rng(1)
        given = rng.normal(size=n), rng.normal(size=(n, 4))
        ours, theirs = partial(our_f_test, *given), partial(scipy_f_test, *given)
        yield checked(f"`f_test`, {n:,} points x 4", ours, "numpy, scipy.stats", theirs)
        ours, theirs = partial(our_equivalence, *given), partial(scipy_equivalence, *given)
        yield checked(
            f"`equivalence_test`, {n:,} means of 4", ours, "scipy.stats", theirs, rtol=1e-6
        )
    for n in 100, 1_000_000:
        y = RNG.normal(size=n)
        given = {name: y + RNG.normal(size=n) for name in "abc"}, y
        ours, theirs = partial(our_ranking, *given), partial(scipy_ranking, *given)
        # The p-values come from random draws, or from tests that agree only closely.
        work = f"`compare_models`, 3 models of {n:,} points"
        yield checked(work, ours, "numpy, scipy.stats", theirs, atol=0.03)
