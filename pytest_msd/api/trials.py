"""The three families of models for a variety trial that Gauch (2006) compares."""

import warnings

from pytest_msd.errors import public
from pytest_msd.formats import as_table
from pytest_msd.trials.families import AMMI, GGE, PCA, Family
from pytest_msd.trials.fit import TrialFit
from pytest_msd.trials.reading import ColumnNames, Design, read_trial


@public
def ammi(
    table: object,
    *,
    genotype: ColumnNames,
    environment: ColumnNames,
    value: str,
    replicate: str | None = None,
    blocks: bool = False,
    sd: str | None = None,
    count: str | None = None,
) -> TrialFit:
    """Fit the AMMI family: both main effects, plus the first axes of the interaction.

    Args:
        table: A path, a dict of columns, a list of records or a data frame. It has a row for each
            plot, or for each cell mean.
        genotype: The column of genotypes, or several that make one together.
        environment: The column of environments, or several, such as ["site", "year"].
        value: The measured column. A row where it is empty was not measured.
        replicate: The column that tells the plots of a cell apart, or "rows" if there is none.
            Without it, a cell that has two rows is an error.
        blocks: Whether `replicate` holds complete random blocks.
        sd: For a table of cell means, the column with the SD of each cell's plots. With it and
            `count`, the axes can still be tested.
        count: For a table of cell means, the column with each cell's number of plots.

    Returns:
        The fits with every number of axes, from AMMI0, which has none, to the cell means.

    Raises:
        InputError: If a row cannot be used, or the cells do not make a trial that can be fitted.

    Examples:
        ```python
        fit = ammi("soy.csv", genotype="gen", environment="env", value="yield", replicate="rep")
        fit.winners(fit.diagnose().best)
        ```
    """
    return _fit_family(
        AMMI, table, Design(genotype, environment, value, replicate, blocks, sd, count)
    )


@public
def gge(
    table: object,
    *,
    genotype: ColumnNames,
    environment: ColumnNames,
    value: str,
    replicate: str | None = None,
    blocks: bool = False,
    sd: str | None = None,
    count: str | None = None,
) -> TrialFit:
    """Fit the GGE family: the environment means, plus axes that mix genotype and interaction.

    Args:
        table: A path, a dict of columns, a list of records or a data frame.
        genotype: The column of genotypes, or several.
        environment: The column of environments, or several.
        value: The measured column.
        replicate: The column that tells the plots of a cell apart, or "rows" if there is none.
        blocks: Whether `replicate` holds complete random blocks.
        sd: For a table of cell means, the column with the SD of each cell's plots.
        count: For a table of cell means, the column with each cell's number of plots.

    Returns:
        The fits with every number of axes, from GGE0, which has none, to the cell means.

    Raises:
        InputError: If a row cannot be used, or the cells do not make a trial that can be fitted.

    Examples:
        ```python
        gge("wheat.csv", genotype="gen", environment="env", value="yield").winners(2)
        ```
    """
    return _fit_family(
        GGE, table, Design(genotype, environment, value, replicate, blocks, sd, count)
    )


@public
def grand_mean_pca(
    table: object,
    *,
    genotype: ColumnNames,
    environment: ColumnNames,
    value: str,
    replicate: str | None = None,
    blocks: bool = False,
    sd: str | None = None,
    count: str | None = None,
) -> TrialFit:
    """Fit the grand mean plus axes that mix genotype, environment and interaction.

    Args:
        table: A path, a dict of columns, a list of records or a data frame.
        genotype: The column of genotypes, or several.
        environment: The column of environments, or several.
        value: The measured column.
        replicate: The column that tells the plots of a cell apart, or "rows" if there is none.
        blocks: Whether `replicate` holds complete random blocks.
        sd: For a table of cell means, the column with the SD of each cell's plots.
        count: For a table of cell means, the column with each cell's number of plots.

    Returns:
        The fits with every number of axes, from PCA0, which has none, to the cell means.

    Raises:
        InputError: If a row cannot be used, or the cells do not make a trial that can be fitted.

    Examples:
        ```python
        grand_mean_pca("wheat.csv", genotype="gen", environment="env", value="yield").partition
        ```
    """
    return _fit_family(
        PCA, table, Design(genotype, environment, value, replicate, blocks, sd, count)
    )


def _fit_family(family: Family, table: object, design: Design) -> TrialFit:
    trial = read_trial(as_table(table, "the trial"), design)
    fit = TrialFit(trial, family)
    if trial.data.caution:
        # The user's line is above this function, the public one and its wrapper.
        warnings.warn(trial.data.caution, stacklevel=4)
    return fit
