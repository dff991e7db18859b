"""The bounded data that figures are drawn from. It travels in the results."""

from msgspec import Struct


class PlotData(Struct, kw_only=True):
    """What the figures of one variable need."""


class TrialPlotData(Struct, kw_only=True):
    """What the figures of one trial need."""
