"""A variable's groups in its result, and the limits that name them."""

from collections.abc import Callable, Sequence

from pytest_msd.cases.case import Case, Variable
from pytest_msd.catalogue import CORE, Limit
from pytest_msd.errors import InputError, suggestion
from pytest_msd.results import GroupResult, VariableResult
from pytest_msd.spelling import loose_form


def named_limits(
    case: Case, variable: Variable, labels: Callable[[], list[str]]
) -> dict[str, Sequence[Limit]]:
    """Return the limits of single groups by their true labels. `labels` gives the whole case's."""
    if not variable.group_limits:
        return {}
    known = dict.fromkeys(labels())
    spellings = {str(g): g.name for entry in case.groups for g in entry if g.part}
    named: dict[str, Sequence[Limit]] = {}
    for written, limits in variable.group_limits:
        found = [written]
        if written not in known:
            wanted = _parts(written, spellings)
            found = [label for label in known if _parts(label, spellings) == wanted]
        if len(found) != 1 or found[0] in named:
            fault = "names a group that has limits already" if len(found) == 1 else "is no group"
            raise InputError(
                f"{case.place('variables', variable.name, 'group_limits', written)}: "
                f"{written!r} {fault}. {suggestion(written, known)}"
            )
        named[found[0]] = limits
    return named


def add_unscored(result: VariableResult, labels: Sequence[str]) -> None:
    """Add the groups among these that have no scored point, so that their limits cannot pass."""
    scored = {group.label for group in result.groups}
    empty = dict.fromkeys(CORE, float("nan")) | {"n": 0}
    result.groups += [
        GroupResult(label=label, statistics=empty) for label in labels if label not in scored
    ]


def _parts(label: str, spellings: dict[str, str]) -> set[tuple[str, str]]:
    """Take a label apart, whatever its order, spaces, letter case and spelling of numbers."""
    for long, short in spellings.items():
        label = label.replace(long, short)
    pairs = (part.partition("=") for part in label.split(","))
    return {(loose_form(name).replace(" ", ""), loose_form(value)) for name, _, value in pairs}
