"""The private names that tests need.

Tests go through the public names wherever they can. This is the only test module that imports from
the package's private modules, so that moving one of those changes a line here and nothing else.
"""

from pytest_msd import progress
from pytest_msd.cases.case import Transform
from pytest_msd.formats import netcdf
from pytest_msd.grids.table import of_dataset
from pytest_msd.report.figures.bars import component_charts
from pytest_msd.results import TrialResult, VariableResult, from_json, to_json
from pytest_msd.stats.replicates import summarise_replicate_table
from pytest_msd.tables.options import ReadOptions
from pytest_msd.trials.families import AMMI, GGE, PCA, decompose
from pytest_msd.trials.judging import (
    TrialPlots,
    denoise,
    diagnose,
    judge_trial,
    trial_plot,
    winner_note,
)
from pytest_msd.trials.layout import Layout
from pytest_msd.trials.validation import sum_prediction_errors
from pytest_msd.trials.winners import find_winning_regions
