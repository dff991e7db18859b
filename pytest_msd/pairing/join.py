"""A check's output at its measured points, as read and as each variable interpolates it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from pytest_msd.cases.case import Variable
from pytest_msd.cases.interpolation import Interpolation
from pytest_msd.pairing.output import Gathered, Output

if TYPE_CHECKING:
    from pytest_msd.pairing.interpolation import Filling
    from pytest_msd.pairing.timeline import Timeline


@dataclass
class Join:
    """A check's output at its measured points. All the variables share one reading of it.

    Attributes:
        gathered: The columns that were read.
        extra_columns: The output's own spelling of each extra column that comes from it.
        filling: Which points were interpolated or held, if any may be.
    """

    output: Output
    gathered: Gathered
    extra_columns: Mapping[str, str]
    filling: "Filling | None" = None

    def interpolate(self, variable: Variable) -> "Join":
        """Return the join with the points filled in that a variable's `interpolate` reaches."""
        case = self.output.case
        interpolations = case.interpolations_of(variable)
        if not interpolations:
            return self
        if interpolations not in self._interpolated:
            from pytest_msd.pairing.interpolation import interpolate_output

            owner = () if variable.interpolate is None else ("variables", variable.name)
            place = case.place(*owner, "interpolate")
            gathered, filling = interpolate_output(
                self.output, self.gathered, interpolations, place
            )
            self._interpolated[interpolations] = Join(
                self.output, gathered, self.extra_columns, filling
            )
        return self._interpolated[interpolations]

    @cached_property
    def _interpolated(self) -> dict[tuple[Interpolation, ...], "Join"]:
        return {}

    @cached_property
    def timeline(self) -> "Timeline":
        """The output as series in time. This reads it once more."""
        from pytest_msd.pairing.timeline import Timeline

        return Timeline(self.output, list(self.gathered.columns))
