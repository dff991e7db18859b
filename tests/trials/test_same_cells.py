"""A table gives the same cells, or the same refusal, through `ammi` and through a case."""

import numpy as np
import pandas as pd
import pytest

from pytest_msd import InputError, ammi
from tests.support import main

ROLES = {"genotype": "gen", "environment": "env", "value": "y"}
SUMMARY = {"sd": "s", "count": "n"}
OUTPUT = {"gen": list("AABB"), "env": list("abab"), "y": [1, 2, 3, 5]}


def define_case(workspace, measured, design, denoise=False):
    """Write the case that says what `design` says to `ammi`."""
    of_variable = {key: design[key] for key in design if key in SUMMARY}
    of_case = {key: design[key] for key in design if key not in SUMMARY}
    workspace.define(
        measured,
        y={"limits": {"max_msd": 1e99}} | of_variable,
        keys=["gen", "env"],
        trial={"genotype": "gen", "environment": "env", "denoise": denoise},
        **of_case,
    )


def as_output(fit, axes=None):
    cells = pd.DataFrame(fit.fitted(axes))
    return cells[~cells["imputed"]].drop(columns="imputed")


@pytest.fixture
def rows(columns, plots):
    """Shuffled plots with a lost plot, a lost cell, and a row of notes that has no keys."""
    plots[0, 0, 1] = plots[3, 2] = np.nan
    table = pd.DataFrame(columns(plots)).astype({"rep": object})
    table.loc[len(table)] = [None, "hail", None, np.nan]
    return table.sample(frac=1, random_state=0)


def summarise(rows):
    return rows.groupby(["gen", "env"])["y"].agg(y="mean", s="std", n="count").reset_index()


@pytest.mark.parametrize("design", [{"replicate": "rep"}, {"replicate": "rows"}, SUMMARY, {}])
def test_both_give_the_cell_means_that_pandas_does(workspace, rows, design):
    expected = summarise(rows).dropna()
    measured = rows if "replicate" in design else summarise(rows)
    define_case(workspace, measured.to_csv(index=False), design)

    cells = as_output(ammi("obs.csv", **ROLES, **design))
    assert cells[["gen", "env"]].to_numpy().tolist() == expected[["gen", "env"]].to_numpy().tolist()
    assert cells["y"].tolist() == pytest.approx(expected["y"].tolist())
    y = workspace.judge(cells)
    assert (y.n, y.msd) == (47, 0)


@pytest.mark.parametrize(
    "design",
    [{"replicate": "rep"}, {"replicate": "rep", "blocks": True}, {"replicate": "rows"}, SUMMARY],
)
def test_both_give_the_same_fit(workspace, rows, design):
    measured = rows if "replicate" in design else summarise(rows)
    define_case(workspace, measured.to_csv(index=False), design, denoise=True)
    fit = ammi("obs.csv", **ROLES, **design)
    y = workspace.judge(as_output(fit, 1))
    assert (y.trial.denoised, y.n, y.msd) == ("AMMI1", 47, 0)
    assert y.trial.plot.genotypes.names == fit.genotypes
    assert y.trial.plot.genotypes.ammi[0] == fit.genotype_scores["pc1"].tolist()


def test_both_sort_by_the_rows_that_have_a_value(workspace):
    define_case(workspace, "gen,env,y\n10,a,1\n9,a,2\n10,b,5\n9,b,3\nborder,a,\n", {})
    fit = ammi("obs.csv", **ROLES)
    plot = workspace.judge(as_output(fit)).trial.plot
    assert fit.genotypes == plot.genotypes.names == ["9", "10"]


def test_both_take_dates_as_days_of_the_year(workspace):
    dates = ["1970-01-02", "1970-01-03", "1970-01-04", "1970-01-06"]
    define_case(workspace, OUTPUT | {"y": dates}, {})
    fit = ammi("obs.csv", **ROLES)
    assert fit.fitted()["y"].tolist() == [2, 3, 4, 6]
    y = workspace.judge(OUTPUT | {"y": np.array(dates, "datetime64[D]")})
    assert y.trial.plot.genotypes.means == fit.genotype_scores["mean"].tolist() == [2.5, 5]


@pytest.mark.parametrize(
    ("row", "design", "fault"),
    [
        (",a,1,2,1,2", {}, "obs.csv:6: column 'gen' is empty in a row that has a measurement."),
        ("C,a,,2,1,2", {"replicate": "rep"}, "obs.csv:6: column 'rep' is empty"),
        ("C,a,1,inf,1,2", {}, "obs.csv:6: "),
        ("A,a,2,1,1,2", {}, "gen=A, env=a is measured twice.\n  obs.csv:2: rep=1\n  obs.csv:6: "),
        ("A,a,1,9,1,2", {"replicate": "rep"}, "gen=A, env=a, rep=1 is measured twice."),
        ("A,a,2,1,1,2", SUMMARY, "gen=A, env=a is measured twice."),
        ("C,a,1,2,1,0", SUMMARY, "obs.csv:6: column 'n' must be a whole number from 1, but is 0."),
        ("C,a,1,2,,2", SUMMARY, "obs.csv:6: column 's' must be an SD of zero or more"),
    ],
)
def test_both_refuse_a_bad_row_for_the_same_fault(workspace, row, design, fault):
    sound = "gen,env,rep,y,s,n\nA,a,1,1,1,2\nA,b,1,2,1,2\nB,a,1,3,1,2\nB,b,1,5,1,2\n"
    define_case(workspace, f"{sound}{row}\n", design)
    assert fault in workspace.error(OUTPUT)

    with pytest.raises(InputError) as refusal:
        ammi("obs.csv", **ROLES, **design)
    message = str(refusal.value)
    assert fault in message
    assert message.startswith("obs.csv")
    assert "'keys'" not in message


def test_the_command_offers_its_own_way_out_of_a_repeat(workspace, capsys):
    workspace.measure("gen,env,soil,yield\nA,a,clay,1\nA,a,sand,2\n")
    assert main(["trial", "obs.csv"]) != 0
    message = " ".join(capsys.readouterr().err.split())
    assert "obs.csv:2: soil=clay" in message
    assert "add that column to 'environment'" in message
