"""A stochastic model whose baseline is too large to keep its members. It may only fail more."""

import numpy as np
import pytest

from tests.support import baseline

DAY = np.arange(40)
Y = 10.0 + DAY % 7


def output(bias, noise, members=10):
    """The members' mean has an MSD of bias^2, and each member one of bias^2 + noise^2."""
    signs = (-1.0) ** np.add.outer(np.arange(members), DAY)
    return runs(Y + bias + noise * signs)


def runs(table):
    seeds = np.arange(len(table))
    return {"seed": seeds.repeat(40), "day": np.tile(DAY, len(table)), "y": table.ravel()}


@pytest.fixture(params=["5%", {"group": "off"}], ids=["groups", "no groups"])
def large(workspace, monkeypatch, request):
    monkeypatch.setattr(baseline, "MOST_POINTS", 39)
    workspace.define({"day": DAY, "y": Y}, y={"drift": request.param}, members="seed")
    assert workspace.rules(output(1, 1), accept=True) == []
    assert "too many to keep" in workspace.baseline.read_text()
    return workspace


def test_the_same_output_passes_and_changes_nothing(large):
    y = large.judge(output(1, 1), accept=True)
    assert (y.passed, y.drift.status, y.accepted) == (True, "unchanged", None)


def test_a_noisier_model_fails_though_its_mean_is_as_good(large):
    assert large.rules(output(1, 1.09**0.5)) == []
    (failure,) = large.judge(output(1, 1.2**0.5), accept=True).failures
    assert (failure.rule, failure.text) == ("drift", "MSD in single members +10.0% (limit +5%)")


def test_noise_cannot_creep_up_behind_a_better_mean(large):
    assert large.judge(output(0.9**0.5, 1.18**0.5), accept=True).accepted.startswith("improved")
    assert large.rules(output(0.8**0.5, 1.36**0.5), accept=True) == ["drift"]


@pytest.mark.parametrize("members", [2, 4, 20])
def test_another_number_of_members_needs_a_reason(large, members):
    (failure,) = large.judge(output(0.5, 0, members), accept=True).failures
    assert failure.rule == "settings"
    assert f"from 10 to {members}," in failure.text
    assert large.rules(output(0.5, 0, members), accept_worse="other seeds") == []
    assert large.rules(output(0.5, 0, members)) == []


def test_whatever_fails_against_the_members_fails_against_their_statistics(workspace, monkeypatch):
    rng = np.random.default_rng(0)

    def table(bias, noise, members):
        return runs(Y + bias + noise * rng.normal(size=(members, 40)))

    first = table(1, 2, 10)
    changes = [table(b, s, m) for b in (0.5, 1, 1.5) for s in (1, 2, 3) for m in (4, 10, 40)]
    measured = {"day": DAY, "half": DAY // 20, "y": Y}
    workspace.define(measured, y={"drift": "5%"}, members="seed", groups="half")
    failed = []
    for most in (40, 39):
        monkeypatch.setattr(baseline, "MOST_POINTS", most)
        workspace.baseline.unlink(missing_ok=True)
        workspace.check(first, accept=True)
        failed.append({at for at, change in enumerate(changes) if workspace.rules(change)})
    assert set() < failed[0] <= failed[1] < set(range(len(changes)))
