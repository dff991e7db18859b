"""One YAML file, whose cases can be checked by name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_msd.cases.case import Case
from pytest_msd.cases.selection import parse_where
from pytest_msd.config import load_config
from pytest_msd.engine.check import Check, blank_result, make_check
from pytest_msd.errors import InputError, suggestion
from pytest_msd.outcome import Outcome, Request
from pytest_msd.results import CheckResult
from pytest_msd.store.files import display_path
from pytest_msd.store.journal import mend_break
from pytest_msd.store.names import BASELINES, HISTORY


class Project:
    """The cases of one msd.yaml.

    Attributes:
        name: The file's path from the root of the run, which is the same on every machine.
    """

    def __init__(self, path: Path, root: Path) -> None:
        self.path = path
        self.root = root
        self.cases = load_config(path, display_path(path)).cases
        self.name = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name

    def case(self, name: str) -> Case:
        """Return a case, or say which there are."""
        if not isinstance(name, str):
            raise InputError(
                f"the first argument is the name of a case, not a {type(name).__name__}: "
                "msd.check(case, output)."
            )
        if name not in self.cases:
            raise InputError(
                f"{display_path(self.path)} has no case {name!r}. {suggestion(name, self.cases)}"
            )
        return self.cases[name]

    def check(
        self,
        name: str,
        output: object,
        request: Request,
        where: Mapping[str, Any] | None = None,
        variant: str | None = None,
    ) -> Check:
        """Make a check, as `make_check` does. Unusable input gives a result with an error."""
        result = blank_result(name if isinstance(name, str) else "?")
        try:
            selection = () if where is None else parse_where(where)
            if variant is not None and not (isinstance(variant, str) and variant.strip()):
                raise InputError(f"variant must be a name, such as 'implicit', not {variant!r}.")
            result = blank_result(result.name, selection, variant)
            if request.accept:
                # The check must be judged against whole baselines, so this cannot wait for the end.
                mend_break(self.path.parent / BASELINES)
                mend_break(self.path.parent / HISTORY)
            check = make_check(self.case(name), output, request, selection, variant)
        except InputError as error:
            return self.fail_check(result, str(error))
        return self._name_config(check)

    def fail_check(self, result: CheckResult, error: str) -> Check:
        """Return a check that could not be made, from its blank result and the reason."""
        result.passed = False
        result.error = error
        return self._name_config(Check(Outcome(result=result), {}))

    def _name_config(self, check: Check) -> Check:
        check.outcome.config = str(self.path)
        check.outcome.result.config = self.name
        return check
