"""The bounded data that the figures of a variety trial are drawn from."""

from msgspec import Struct


class Markers(Struct, kw_only=True):
    """The genotypes or the environments that are drawn. The lists run in parallel."""

    total: int
    """How many the trial has, which may be more than are drawn."""
    names: list[str]
    means: list[float]
    ammi: list[list[float]]
    """The scores on each of the first two axes, or on as many as are not empty."""
    gge: list[list[float]]


class Validation(Struct, kw_only=True):
    """The cross-validation of one model family."""

    family: str
    rmspd: list[float]
    """By number of axes, from none."""
    best: int
    rmspd_means: float
    """Of the cell means themselves."""


class TrialPlotData(Struct, kw_only=True):
    """What the figures of one trial need. All of it describes the measurements."""

    genotypes: Markers
    environments: Markers
    grand_mean: float
    ammi_shares: list[float]
    """Of the interaction's sum of squares, for each axis that has scores."""
    gge_shares: list[float]
    validation: Validation | None = None
    wrong: list[str] = []
    """The environments drawn in which the simulator picks the wrong genotype."""
