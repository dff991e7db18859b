"""The accounts of the example's bugs, against a checker that shares no code with the product."""

import re
import sys

import pytest

from benchmarks.causes.changes import run_example_bugs
from benchmarks.causes.checker import check_account


@pytest.fixture(scope="module")
def changes():
    found = {change.name: change for change in run_example_bugs()}
    # Other tests import their own copies of the example's models.
    for name in [name for name in sys.modules if name.partition(".")[0] == "models"]:
        del sys.modules[name]
    return found


def test_every_statement_about_the_examples_bugs_is_true(changes):
    faults = [check_account(change.drift, change.points)[1] for change in changes.values()]
    assert faults == [[]] * 19


@pytest.mark.parametrize(
    ("name", "along"),
    [
        ("recession/catchment/log_discharge", "level"),
        ("warmup/catchment/discharge", "time"),
        ("evaporation/catchment/discharge", "month"),
        ("maturity/soybean/leaf_weight", "time"),
        ("nitrogen/oats/yield", "nitro"),
        ("site/barley/yield", "site"),
    ],
)
def test_a_bug_inside_a_model_is_worse_and_shows_where(changes, name, along):
    drift = changes[name].drift
    assert (drift["status"], drift["cause"]["along"]) == ("worse", [along])


def reword(change, text):
    """Return the faults that the checker finds in an account whose text is replaced."""
    drift = change.drift | {"cause": change.drift["cause"] | {"text": text}}
    return check_account(drift, change.points)[1]


@pytest.mark.parametrize("name", ["recession/catchment/discharge", "maturity/soybean/leaf_weight"])
def test_the_checker_notices_any_wrong_number(changes, name):
    text = changes[name].drift["cause"]["text"]
    for found in re.finditer(r"(?<![\d.,])\d+", text):
        wrong = f"{text[: found.start()]}{int(found[0]) + 20}{text[found.end() :]}"
        assert reword(changes[name], wrong), wrong


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("warmup/catchment/discharge", "earlier on", "later on"),
        ("warmup/catchment/discharge", "mostly in year=2013", "mostly in year=2014"),
        ("variety/soybean/leaf_weight", "variety=P", "variety=F"),
        ("lag/catchment/discharge", "late", "early"),
        ("lag/catchment/discharge", "the output is 1 day late", "about 1 day later, unevenly"),
        ("lag/catchment/discharge", "is 1 day late", "is rather odd"),
    ],
)
def test_the_checker_notices_a_wrong_word(changes, name, right, wrong):
    text = changes[name].drift["cause"]["text"]
    assert reword(changes[name], text.replace(right, wrong))
