"""The key `trial`, from msd.yaml to the verdict."""

import json

import pandas as pd
import pytest

from pytest_msd import ammi
from pytest_msd.cli import main

CASE = """
cases:
  trial:
    measured: plots.csv
    simulated: {path: output.csv}
    keys: [gen, env]
    replicate: rep
    trial: {genotype: gen, environment: env, denoise: DENOISE}
    variables:
      y: {unit: t, limits: {min_winner_agreement: 0.6}}
"""


@pytest.fixture
def check(tmp_path, monkeypatch, capsys, columns):
    def check(measured, simulated, denoise):
        monkeypatch.chdir(tmp_path)
        pd.DataFrame(columns(measured)).to_csv("plots.csv", index=False)
        pd.DataFrame(columns(simulated)).drop(columns="rep").to_csv("output.csv", index=False)
        (tmp_path / "msd.yaml").write_text(CASE.replace("DENOISE", str(denoise).lower()))
        status = main(["check", "--json=results.json"])
        (variable,) = json.loads((tmp_path / "results.json").read_text())["cases"][0]["variables"]
        return status, " ".join(capsys.readouterr().out.split()), variable

    return check


def test_a_failure_names_the_environment_and_the_cost(check):
    status, text, _ = check([[10, 8], [9, 10]], [[10, 9], [9, 8]], denoise=False)
    assert status == 1
    assert "Wrong winner in 1 environment: b picks A, best is B (costs 2 t)." in text


def test_denoise_scores_against_the_diagnosed_fit_with_the_raw_score_beside_it(
    check, columns, plots, truth
):
    fit = ammi(columns(plots), genotype="gen", environment="env", value="y", replicate="rep")
    _, text, variable = check(plots, truth[::-1], denoise=True)
    simulated = truth[::-1].ravel()
    denoised, raw = (((simulated - fit.fitted(axes)["y"]) ** 2).mean() for axes in (1, None))
    assert variable["statistics"]["msd"] == pytest.approx(denoised)
    assert variable["trial"]["raw"]["msd"] == pytest.approx(raw)
    assert f"Scored against AMMI1 (raw RMSD {raw**0.5:.4g})" in text
