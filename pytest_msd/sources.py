"""Opening the two tables of a case."""

from pytest_msd.cases.case import Case
from pytest_msd.errors import InputError, prefix_errors
from pytest_msd.formats import as_table, open_table
from pytest_msd.pairing.selection import select_rows
from pytest_msd.tables.export import columns_of
from pytest_msd.tables.options import ReadOptions
from pytest_msd.tables.table import Array, Table


def open_measured(case: Case) -> Table:
    """Open a case's measurements."""
    table = open_table(case.measured.path, ReadOptions.of(case.measured), case.folder)
    if table.format != "netcdf":
        return table
    from pytest_msd.grids.alignment import narrowed

    return narrowed(case, table, [name for v in case.variables for name in v.measured_columns])


def open_simulated(case: Case, output: object) -> Table:
    """Take the output that a test passed, or else open the one that the case names."""
    if (table := _output(case, output)).format != "netcdf":
        return table
    from pytest_msd.grids.alignment import aligned, narrowed

    table = narrowed(case, table, [variable.simulated_column for variable in case.variables])
    return aligned(case, open_measured(case), table)


def _output(case: Case, output: object) -> Table:
    source = case.simulated
    if output is not None:
        return as_table(output, "the output", ReadOptions.of(source) if source else ReadOptions())
    if source is None or not source.path:
        raise InputError(
            f"{case.place()}: there is no output to judge. Name its file under 'simulated', "
            "or pass it from a test: msd.check(case, output)."
        )
    return open_table(source.path, ReadOptions.of(source), case.folder)


def measured_columns(case: Case) -> dict[str, Array]:
    """Return the rows of a case's measurements that its source's `where` keeps."""
    table = open_measured(case)
    with prefix_errors(case.place, "measured", "where"):
        keep = select_rows(table, case.measured.where) if case.measured.where else None
    named = [*case.keys, *(name for v in case.variables for name in v.measured_columns)]
    return columns_of(table, keep, used=[table.require(name) for name in named])
