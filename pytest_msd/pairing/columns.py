"""Finding the columns that a case names, with errors that point at its YAML."""

from pytest_msd.cases.case import Case, Variable
from pytest_msd.errors import InputError, prefix_errors, suggestion
from pytest_msd.tables.table import Table


def column_in(table: Table, name: str, case: Case, *path: str) -> str:
    """Return a column's own spelling, or an error at the place in the YAML that names it."""
    if name in table.names:
        return name
    with prefix_errors(case.place, *path):
        return table.require(name)


def find_simulated_column(simulated: Table, case: Case, variable: Variable) -> str:
    """Return the output's own spelling of a variable's column, or the error of `column_in`."""
    path = ("variables", variable.name, "simulated_column")
    return column_in(simulated, variable.simulated_column, case, *path)


def output_column(
    measured: Table, simulated: Table, name: str, case: Case, *path: str
) -> str | None:
    """Find a column that may come from either side.

    Returns:
        Its spelling in the output, or None if the measurements have it.

    Raises:
        InputError: If neither has it. The message points at `path` in the case's YAML.
    """
    if measured.find(name):
        return None
    spelling = simulated.find(name)
    if not spelling:
        raise InputError(
            f"{case.place(*path)}: neither {measured.origin} nor {simulated.origin} has a column "
            f"{name!r}. {suggestion(name, (*measured.names, *simulated.names))}"
        )
    return spelling
