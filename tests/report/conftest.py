"""Made-up results to report on, and a browser to read the page in."""

import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support import (
    Cause,
    CheckResult,
    Counts,
    Drift,
    Failure,
    GroupResult,
    Labels,
    LimitResult,
    Markers,
    Point,
    RunResult,
    TrialPlotData,
    TrialResult,
    VariableResult,
    Version,
    WrongWinner,
    plot_data,
    score,
)

HOSTILE = '<img src=x onerror="document.title=1">$\\frac$ `|` @me &amp;</script>'


def text_labels(codes, *values):
    return Labels(np.asarray(codes), np.array(values, object))


def variable(name="biomass", status="unchanged", sites=("east", "west"), days=12, unit="g"):
    """Growth at some sites. The output is 3 too high on the first site's fifth day."""
    site, day = np.divmod(np.arange(len(sites) * days), days)
    noise = np.random.default_rng(0).normal(0, 0.3, (2, len(day)))
    measured = 20 / (1 + np.exp(4 - 8 * day / days)) + site + noise[0]
    simulated = measured + noise[1]
    simulated[4] = measured[4] + 3
    baseline = measured + (simulated - measured) * {"worse": 0.5, "improved": 2}.get(status, 1)
    now = score(simulated, measured)
    old = score(baseline, measured)
    where = text_labels(site, *sites)
    dates = (np.datetime64("2020-05-01") + np.arange(days).astype("m8[D]")).astype("M8[us]")

    def key(i):
        return f"site={sites[site[i]]}, date={dates[day[i]].astype('M8[D]')}"

    worse = status == "worse"
    failures = [Failure(rule="drift", text="MSD +300% (limit +5%)")] if worse else []
    return VariableResult(
        name=name,
        passed=not worse,
        unit=unit,
        counts=Counts(rows=len(day), points=len(day), matched=len(day)),
        statistics=now,
        groups=[
            GroupResult(
                label=f"site={label}",
                grouping="site",
                statistics=score(simulated[site == code], measured[site == code]),
                baseline=score(baseline[site == code], measured[site == code]),
            )
            for code, label in enumerate(sites)
        ],
        limits=[
            LimitResult(
                name="max_rmsd", bound=2, value=now["rmsd"], margin=2 - now["rmsd"], passed=True
            )
        ],
        drift=Drift(
            change=now["msd"] / old["msd"] - 1,
            limit=0.05,
            status=status,
            baseline=old,
            now=now,
            cause=Cause(kind="points", text=f"one point at {sites[0]} moved") if worse else None,
        ),
        worst_points=[Point(key=key(4), measured=measured[4], simulated=simulated[4])],
        failures=failures,
        history=[Version(label="v1", statistics=old)],
        plot=plot_data(
            simulated=simulated,
            measured=measured,
            baseline=baseline,
            standard_error=np.full(len(day), 0.3),
            normalised=(simulated - measured) / 0.3,
            axes={"site": where, "date": Labels(day, dates), "rain": measured % 3},
            time="date",
            series=where,
            key=key,
        ),
    )


def trial(label="G1"):
    """Three genotypes in three environments, with one axis of interaction."""

    def markers(*names):
        return Markers(total=3, names=list(names), means=[4, 5, 5.5], ammi=[[1, 0, -1]], gge=[])

    return TrialResult(
        wrong_winners=[WrongWinner(environment="E1", simulated=["G2"], measured=[label], loss=1)],
        plot=TrialPlotData(
            genotypes=markers(label, "G2", "G3"),
            environments=markers("E1", "E2", "E3"),
            grand_mean=4.8,
            ammi_shares=[1.0],
            gge_shares=[],
        ),
    )


def hostile():
    """A failed variable with markup in every text that a user can supply."""
    result = variable(HOSTILE, "worse", sites=(HOSTILE, "_$a^$\x1b"), unit="<b>$_$")
    result.drift.reason = result.accepted = result.history[0].label = HOSTILE
    result.notes = [HOSTILE]
    result.failures.append(Failure(rule="max_rmsd", group=HOSTILE, text=f"in {HOSTILE}"))
    return result


def run(*variables, case="crop", broken=(), errors=()):
    """A run of one case, and of one more for each message in `broken`."""
    passed = all(variable.passed for variable in variables)
    cases = [CheckResult(name=case, title=case, passed=passed, variables=list(variables))]
    cases += [CheckResult(name="soil", title="soil", passed=False, error=text) for text in broken]
    return RunResult(passed=passed and not broken and not errors, errors=list(errors), cases=cases)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        pytest.skip("no chromium on the PATH; on Debian: apt-get install chromium")
    driver = pytest.importorskip("playwright.sync_api")
    # Chromium's sandbox refuses to start as root.
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with driver.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, chromium_sandbox=not as_root)


@pytest.fixture(scope="session")
def make():
    return SimpleNamespace(
        variable=variable, trial=trial, hostile=hostile, run=run, labels=text_labels, markup=HOSTILE
    )
