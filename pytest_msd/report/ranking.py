"""The ranking of the outputs that `pytest-msd compare` scored, as cells of text."""

import math
from collections.abc import Mapping

from pytest_msd.results import Statistics
from pytest_msd.text import number

_STATISTICS = ("rmsd", "bias", "nse", "msd", "sb", "sdsd", "lcs")


def list_ranking_cells(models: Mapping[str, Statistics]) -> list[list[str]]:
    """Return a header, and a row for each model. They are given best first."""
    rows = [["model", "n", *_STATISTICS, "p"]]
    for rank, (name, score) in enumerate(models.items()):
        p = score.get("p", math.nan)
        if rank == 0:
            test = "best"
        elif math.isnan(p):
            test = "no test"
        else:
            test = number(p, 2)
        values = [number(score[statistic]) for statistic in _STATISTICS]
        rows.append([name, f"{score['n']:,.0f}", *values, test])
    return rows


def explain_ranking(models: Mapping[str, Statistics]) -> str:
    """Say what the column of p-values means, or why it has none."""
    if all(math.isnan(score.get("p", math.nan)) for score in models.values()):
        return "No paired test was made: the points are too few, or those of a large grid."
    return (
        "p tests that a model is worse than the best, on the points that all of them have. "
        "It allows for the number of models."
    )
