"""One check's two tables, brought together: each variable's values at its measured points."""

from functools import cached_property
from zlib import crc32

import numpy as np

from pytest_msd.cases.case import Case, Selection, Variable
from pytest_msd.errors import InputError
from pytest_msd.pairing.columns import column_in, output_column
from pytest_msd.pairing.measurements import Measurements
from pytest_msd.pairing.output import Output
from pytest_msd.pairing.replicates import Measured, measured_values
from pytest_msd.pairing.timeline import Timeline
from pytest_msd.tables.table import Floats, Table
from pytest_msd.tables.times import dates_as_days


class Pairs:
    """Reads the output once, for all the variables of a case."""

    def __init__(self, case: Case, measured: Table, simulated: Table, where: Selection) -> None:
        self.case = case
        self.measurements = Measurements(case, measured, where)
        self.measured = {v.name: measured_values(self.measurements, v) for v in case.variables}
        self.output = Output(self.measurements, simulated)
        self.columns = {
            v.name: column_in(
                simulated, v.simulated_column, case, "variables", v.name, "simulated_column"
            )
            for v in case.variables
        }
        """Each variable's column in the output."""
        self._from_output = self._other_columns()
        self._names = list(dict.fromkeys([*self.columns.values(), *self._from_output.values()]))
        self.gathered = self.output.gather(self._names)
        if case.max_gap is not None:
            self._timeline.fill(self.gathered)
        if case.members and len(self.gathered.members) < 2:
            raise InputError(
                f"{case.place('members')}: the output has only one run, which cannot show how runs "
                "differ. Run the model with more seeds (10 is a good number), or remove 'members'."
            )

    def simulated(self, variable: Variable) -> Floats:
        """Return the scaled output at a variable's measured points, by members."""
        measured, column = self.measured[variable.name], self.columns[variable.name]
        values = self.gathered.columns[column]
        values = values if len(values) == len(measured.points) else values[measured.points]
        if measured.dated != (column in self.gathered.dated) and not np.isnan(values).all():
            advice = "Give both sides as dates, or both as numbers."
            if self.measurements.table.format == "dssat" and not measured.dated:
                advice = (
                    "If the A file gives only the day of the year, keep the experiment's X file "
                    "beside it, or write the dates as YYDDD."
                )
            raise InputError(
                f"{self.case.place('variables', variable.name)}: it holds dates in the "
                f"{'measurements' if measured.dated else 'output'} only. {advice}"
            )
        if measured.dated and not (measured.values % 1).any():
            # Events that were recorded by the day are simulated by the day, whatever the hour.
            values = np.floor(values)
        with np.errstate(over="ignore"):
            return values if variable.scale == 1 else values * variable.scale

    def beside(self, name: str, measured: Measured, scale: float = 1.0) -> Floats:
        """Return another column at some measured points. `scale` applies if it is the output's."""
        if name in self._from_output:
            table = self.gathered.columns[self._from_output[name]][measured.points]
            return np.asarray(scale * table.mean(axis=1))
        table_ = self.measurements.table
        own = table_.require(name)
        return measured.means(dates_as_days(table_.read(numbers=[own]).numbers[own])[measured.rows])

    def timeline(self) -> Timeline | None:
        """Return the output as series, if it has an order in time."""
        try:
            return self._timeline
        except InputError:
            return None

    def digest(self) -> int:
        """Return a checksum of the output at the measured points."""
        digest = 0
        for column in self.gathered.columns.values():
            digest = crc32(np.ascontiguousarray(column.T).data, digest)
        return digest

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline(self.output, self._names)

    def _other_columns(self) -> dict[str, str]:
        """Find the columns that may come from either side, and return those of the output."""
        case, measured, simulated = self.case, self.measurements.table, self.output.table
        either = dict.fromkeys(case.covariates, ("covariates",)) | {
            v.naive: ("variables", v.name, "naive") for v in case.variables if v.naive
        }
        found = {}
        for name, path in (either | ({case.weights: ("weights",)} if case.weights else {})).items():
            if own := output_column(measured, simulated, name, case, *path):
                found[name] = own
        for v in case.variables:
            if name_ := v.prediction_variance:
                path_ = ("variables", v.name, "prediction_variance")
                found[name_] = column_in(simulated, name_, case, *path_)
        return found
