"""The private names that tests need.

Tests go through the public names wherever they can. This is the only test module that imports from
the package's private modules, so that moving one of those changes a line here and nothing else.
"""

from pytest_msd import progress, shell
from pytest_msd.accountdata import Cause, ChangeClass, Moved, MovedGroups
from pytest_msd.api.evaluation import Evaluation
from pytest_msd.api.plots import plot_variable
from pytest_msd.cases import kinds
from pytest_msd.cases.case import (
    Aggregate,
    Condition,
    Config,
    Grouping,
    MeasurementError,
    Source,
    Transform,
    Trial,
)
from pytest_msd.cases.interpolation import Interpolation
from pytest_msd.cases.scalars import TEXT
from pytest_msd.cases.selection import GROUPING, describe_where, parse_where, where_as_json
from pytest_msd.cases.sources import SOURCE_KEYS, parse_source
from pytest_msd.catalogue import CORE, FROM_POINTS, STATISTICS, Limit
from pytest_msd.change import snapshot
from pytest_msd.change.account import give_account
from pytest_msd.change.movement import Movement, PointTimes, WholeOutput
from pytest_msd.charts.axis import build_key_axis, build_value_axis
from pytest_msd.charts.style import require_extra
from pytest_msd.charts.svg import render_chart
from pytest_msd.cli import COMMANDS, main
from pytest_msd.cli import check as check_command
from pytest_msd.config import document, find_config, load_config, parse_case, parse_config
from pytest_msd.config.layout import CASE_KEYS, FILE
from pytest_msd.config.loosened import loosened
from pytest_msd.config.schema import json_schema
from pytest_msd.config.variables import VARIABLE_KEYS
from pytest_msd.formats import as_table, netcdf, open_table, opening, parquet, registry, sqlite
from pytest_msd.formats.opening import forget_files
from pytest_msd.formats.registry import recognise_format
from pytest_msd.formats.simulators import parsing
from pytest_msd.formats.simulators.parsing import parse_floats
from pytest_msd.formats.sqlite import spell_address
from pytest_msd.formats.text import blocks, delimited
from pytest_msd.grids import choice as backend_choice
from pytest_msd.grids import chunks
from pytest_msd.grids import table as grid_tables
from pytest_msd.grids.fields import Field
from pytest_msd.grids.table import of_dataset
from pytest_msd.options import FLAGS, Options
from pytest_msd.outcome import Outcome, Request
from pytest_msd.pairing.groups import Partition
from pytest_msd.pairing.matching import Matcher
from pytest_msd.plotdata import Markers, Packed, PlotData, TrialPlotData
from pytest_msd.report.failure import explain_check
from pytest_msd.report.figures import chart_group, chart_variable
from pytest_msd.report.figures.bars import component_charts
from pytest_msd.report.html import render_html
from pytest_msd.report.markdown import render_markdown
from pytest_msd.report.summary import summary_lines
from pytest_msd.result_bytes import from_json, pack, to_json, unpack
from pytest_msd.results import (
    SCHEMA,
    CheckResult,
    Counts,
    Drift,
    Equivalence,
    Failure,
    FitTest,
    GroupResult,
    LimitResult,
    Overall,
    Point,
    RunResult,
    TrialResult,
    VariableResult,
    Version,
    WrongWinner,
)
from pytest_msd.rules.drift import DriftLimits
from pytest_msd.rules.equivalence import EquivalenceSettings
from pytest_msd.rules.f_test import FTestSettings
from pytest_msd.rules.limit_keys import GroupLimits
from pytest_msd.rules.realism import Realism
from pytest_msd.run import capacity, sharing
from pytest_msd.run.project import Project
from pytest_msd.run.session import Run
from pytest_msd.sources import measured_columns
from pytest_msd.stats.fit import fit_failure, regression_failure, regression_test
from pytest_msd.stats.kernel import merge, summarise, summarise_groups
from pytest_msd.stats.members import group_noise, judge_members
from pytest_msd.stats.paired import paired_test
from pytest_msd.stats.plotting import plot_data
from pytest_msd.stats.probability import adjust_by_holm, t_tail
from pytest_msd.stats.replicates import summarise_replicate_rows, summarise_replicate_table
from pytest_msd.stats.scores import each_group, score, score_groups, statistics
from pytest_msd.store import baseline, points_parquet
from pytest_msd.store.baseline import read_baseline
from pytest_msd.store.cells import decode_cells, encode_cell
from pytest_msd.store.files import read_versioned, write_whole
from pytest_msd.store.history import RecordedOutputs, read_history
from pytest_msd.store.names import baseline_path, version_path
from pytest_msd.tables import arrow, files
from pytest_msd.tables.conventions import Shortcuts
from pytest_msd.tables.export import columns_of
from pytest_msd.tables.files import File
from pytest_msd.tables.globs import JoinedTable
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.table import Labels, Table
from pytest_msd.text import (
    apart,
    breakdown,
    number,
    percent,
    printable,
    shorten,
    squared,
    table,
    wrap,
)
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
