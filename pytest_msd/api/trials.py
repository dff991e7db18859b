"""The three families of models for a variety trial that Gauch (2006) compares."""

import warnings

from pytest_msd.errors import public
from pytest_msd.formats import as_table
from pytest_msd.trials.families import AMMI, GGE, PCA, Family
from pytest_msd.trials.fit import TrialFit
from pytest_msd.trials.reading import Columns, Design, read_trial


@public
def ammi(
    table: object,
    *,
    genotype: Columns,
    environment: Columns,
    value: str,
    replicate: str | None = None,
    blocks: bool = False,
    sd: str | None = None,
    count: str | None = None,
) -> TrialFit:
    """Fit the AMMI family: both main effects, plus the first axes of the interaction.

    `table` is a path, a dict of columns, a list of records or a data frame, with a row for each
    plot. `genotype` and `environment` each name a column or several. `replicate` names the column
    that tells the plots of a cell apart, or is "rows" if there is none, and `blocks=True` says
    that it holds complete random blocks. A table of cell means needs no `replicate`; with the
    columns `sd` and `count` its axes can still be tested.

        fit = ammi("soy.csv", genotype="gen", environment="env", value="yield", replicate="rep")
        fit.winners(fit.diagnose().best)
    """
    return _fit(AMMI, table, Design(genotype, environment, value, replicate, blocks, sd, count))


@public
def gge(
    table: object,
    *,
    genotype: Columns,
    environment: Columns,
    value: str,
    replicate: str | None = None,
    blocks: bool = False,
    sd: str | None = None,
    count: str | None = None,
) -> TrialFit:
    """Fit the GGE family: environment means, plus axes. The arguments are those of `ammi`."""
    return _fit(GGE, table, Design(genotype, environment, value, replicate, blocks, sd, count))


@public
def grand_mean_pca(
    table: object,
    *,
    genotype: Columns,
    environment: Columns,
    value: str,
    replicate: str | None = None,
    blocks: bool = False,
    sd: str | None = None,
    count: str | None = None,
) -> TrialFit:
    """Fit the grand mean plus axes. The arguments are those of `ammi`."""
    return _fit(PCA, table, Design(genotype, environment, value, replicate, blocks, sd, count))


def _fit(family: Family, table: object, design: Design) -> TrialFit:
    trial = read_trial(as_table(table, "the trial"), design)
    fit = TrialFit(trial, family)
    if caution := trial.data.caution:
        warnings.warn(caution, stacklevel=4)
    return fit
