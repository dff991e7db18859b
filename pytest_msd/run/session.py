"""The checks of a run, from the first that arrives to the files that are written at the end."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pytest_msd.errors import InputError, listing, suggestion
from pytest_msd.options import Options, spell_flag
from pytest_msd.outcome import Outcome, Request
from pytest_msd.overall import check_overall, list_worse_checks, measure_overall
from pytest_msd.results import OLD_OUTPUT, CheckResult, FailedTest, RunResult, VariableResult
from pytest_msd.run import accepting, advice, coverage
from pytest_msd.run.advice import Command
from pytest_msd.run.outputs import prepare_outputs, write_reports
from pytest_msd.run.verdict import give_verdict

Identity = tuple[str, str, str, str]
_UNCHECKED_ADVICE = (
    "Every test ran, so one may have been deleted, or hidden by another of its name. "
    "Add a check, or remove the case."
)


def make_request(options: Options, details: bool = False) -> Request:
    """Return what each check must provide for these options."""
    # Saved results hold the data of the figures, so that `report` can draw them later.
    figures = bool(options.json or options.html)
    return Request(
        accept=bool(options.accept or options.accept_worse or options.record),
        reason=options.accept_worse,
        only=tuple(options.only or ()),
        record=bool(options.record),
        details=details or figures or bool(options.markdown),
        plots=figures,
    )


class Run:
    """Collects outcomes by their source, such as a test, which may be run again.

    Attributes:
        request: What each check must provide.
        messages: What `finish` did and what it advises, for the user.
        unusable: Whether `finish` met a file that it could not read or write.
    """

    def __init__(self, options: Options, folder: Path, command: Command | None = None) -> None:
        """Start a run.

        Args:
            options: What the user asked for.
            folder: Where the relative paths in those start.
            command: What repeats the run, for the advice at its end.
        """
        self.options = options
        self.folder = folder
        self.request = make_request(options)
        self.messages: list[str] = []
        self.unusable = False
        self._command = command or Command(["pytest-msd", "check"])
        self._checks: dict[Identity, list[tuple[str, Outcome]]] = {}
        self._sources: dict[str, list[Identity]] = {}
        self._unjudged_losses: set[str] = set()

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Refuse, before any work, what could not be done at the end.

        If the block raises InputError the reports say so, so that an earlier pass does not stand.
        """
        prepare_outputs(self.options, self.folder)
        try:
            if self.options.only and not self.options.accept_worse:
                raise InputError(
                    f"{self._flag('only')} limits what {self._flag('accept_worse')} excuses, and "
                    "selects nothing to run. Give both, or neither."
                )
            yield
        except InputError as error:
            run = RunResult(passed=False, errors=[str(error)], cases=[])
            write_reports(run, self.options, self.folder)
            raise

    def add(self, outcome: Outcome, source: str = "") -> str | None:
        """Take an outcome. Return an error if the same check was already made with other output."""
        identity = outcome.result.identity
        self._sources.setdefault(source, []).append(identity)
        made = self._checks.setdefault(identity, [])
        made.append((source, outcome))
        _, first = made[0]
        return _describe_conflict([first, outcome])

    def discard(self, source: str) -> None:
        """Forget the outcomes of a source."""
        for identity in self._sources.pop(source, ()):
            made = self._checks[identity]
            self._checks[identity] = [
                (other, outcome) for other, outcome in made if other != source
            ]

    def finish(
        self,
        configs: Iterable[Path] = (),
        faults: Sequence[str] = (),
        *,
        ran_everything: bool = False,
        was_cut_short: bool = False,
        failed_tests: Sequence[FailedTest] = (),
    ) -> RunResult:
        """Give the verdict, store what was accepted and recorded, and write the reports.

        Args:
            configs: The YAML files whose cases are due, even if no check used them.
            faults: What else went wrong in the run.
            ran_everything: Whether no test or case was selected, deselected or skipped.
            was_cut_short: Whether the run was interrupted, and so must store nothing.
            failed_tests: The tests behind `faults`, for the reports.
        """
        outcomes = [
            _merge_repeats([outcome for _, outcome in made])
            for _, made in sorted(self._checks.items())
            if made
        ]
        run = RunResult(passed=False, errors=list(faults), cases=[o.result for o in outcomes])
        run.failed_tests = list(failed_tests)
        run.overall = measure_overall(run.cases)
        run.notes += _describe_old_outputs(outcomes)
        suites: list[coverage.Suite] = []
        worse_overall: list[CheckResult] = []
        with self._reporting_errors(run):
            suites = coverage.gather_suites([(Path(o.config), o.result) for o in outcomes], configs)
            self._check_coverage(run, suites, ran_everything)
            worse_overall = self._check_overall(run, suites, ran_everything)
            run.errors += self._find_unknown_names(run)

        # Where accepting has lifted every failure already, advice to accept would go in a circle.
        has_failed_checks = not all(check.passed or check.xfail for check in run.cases)
        if self.request.accept:
            self._store(run, outcomes, was_cut_short)
        for check in run.cases:
            # Its failure was lifted, and did not stand again.
            if check.passed:
                check.xfail = False
        if self.request.plots:
            from pytest_msd.run.storing import add_history

            with self._reporting_errors(run):
                add_history(outcomes)
        written, write_errors = write_reports(run, self.options, self.folder)
        self.messages += written
        if write_errors:
            self.unusable = True

        if has_failed_checks or worse_overall:
            varied = {name for suite in suites for name in suite.list_cases_with_variants()}
            self.messages += advice.advise_on_failures(run, self._command, worse_overall, varied)
        elif run.passed and accepting.list_improved(run):
            is_whole = all(coverage.is_whole(suite, suites, ran_everything) for suite in suites)
            self.messages += advice.advise_on_improvements(run, self._command.prefix, is_whole)
        return run

    @contextmanager
    def _reporting_errors(self, run: RunResult) -> Iterator[None]:
        """Let one step fail the run without stopping the others, and update the verdict."""
        try:
            yield
        except InputError as error:
            run.errors.append(str(error))
            self.unusable = True
        give_verdict(run)

    def _flag(self, name: str) -> str:
        return spell_flag(name, self._command.prefix)

    def _check_coverage(
        self, run: RunResult, suites: Sequence[coverage.Suite], ran_everything: bool
    ) -> None:
        if self.options.require_all:
            run.errors += coverage.describe_gaps(suites)
            expected = [check.title for check in run.cases if check.is_expected_failure]
            if expected:
                run.errors.append(
                    f"{listing(expected)} did not pass, but no test failed. With "
                    f"{self._flag('require_all')}, a check cannot be marked xfail."
                )
        elif run.cases:
            unchecked = [text for suite in suites for text in suite.describe_unchecked_cases()]
            if ran_everything:
                run.errors += [f"{text} {_UNCHECKED_ADVICE}" for text in unchecked]
            else:
                run.notes += unchecked

    def _check_overall(
        self, run: RunResult, suites: Sequence[coverage.Suite], ran_everything: bool
    ) -> list[CheckResult]:
        """Add the errors of the rule `overall` to a run, and return the checks that caused them."""

        def is_excused(check: CheckResult, variable: VariableResult) -> bool:
            return self.request.reason_for(check, variable.name) is not None

        worse: list[CheckResult] = []
        for suite in suites:
            limit = suite.config.overall_drift
            if limit is None or not suite.checks:
                continue
            errors = list(check_overall(suite.checks, limit, suite.place, is_excused))
            if not coverage.is_whole(suite, suites, ran_everything):
                run.notes.append(f"{suite.place}'overall' is not judged, since the run is partial.")
                if errors:
                    self._unjudged_losses.add(str(suite.config.path))
            elif errors:
                run.errors += errors
                worse += list_worse_checks(suite.checks)
        return worse

    def _find_unknown_names(self, run: RunResult) -> Iterator[str]:
        """Refuse a name that excuses nothing, since what was meant by it is not excused either."""
        if not self.request.only:
            return
        known = set()
        for check in run.cases:
            known.update([check.name, check.title, check.exact_title])
            for variable in check.variables:
                known.update(check.list_names(variable.name))
        for name in self.request.only:
            if name not in known:
                usual = sorted(other for other in known if "[]" not in other)
                yield (
                    f"{self._flag('only')} names {name!r}, which this run did not check. "
                    f"{suggestion(name, usual)}"
                )

    def _store(self, run: RunResult, outcomes: list[Outcome], was_cut_short: bool) -> None:
        from pytest_msd.run.storing import store_run

        options = self.options
        label = options.record
        if label and not run.passed:
            why = "the run did not pass" if outcomes else "nothing was checked"
            run.errors.append(f"{label!r} was not recorded, since {why}.")
            label = None
        chosen: accepting.Chosen = []
        if not was_cut_short and (run.passed or options.accept or options.accept_worse):
            chosen = accepting.choose_writes(outcomes, run, self._unjudged_losses)
        if not run.passed and len(chosen) < sum(len(outcome.writes) for outcome in outcomes):
            run.notes.append("No baseline was replaced or extended, since the run did not pass.")

        stored: accepting.Chosen = []
        with self._reporting_errors(run):
            self.messages += store_run(outcomes, [write for _, write in chosen], label)
            stored = chosen
        accepting.mark_stored(outcomes, stored)
        give_verdict(run)


def _describe_old_outputs(outcomes: Sequence[Outcome]) -> Iterator[str]:
    # With no age in it, the note is the same from one run to the next.
    names = sorted({outcome.old_output for outcome in outcomes if outcome.old_output})
    if names:
        yield f"{OLD_OUTPUT}{listing(names)}. Run the model again if it has changed since."


def _describe_conflict(outcomes: Sequence[Outcome]) -> str | None:
    digests = {outcome.digest for outcome in outcomes if outcome.result.error is None}
    if len(digests) < 2:
        return None
    return (
        f"{outcomes[0].result.title} was checked twice with different output, and both would claim "
        "its baselines. Tell the checks apart: msd.check(..., variant='name'), or where={...}."
    )


def _merge_repeats(outcomes: Sequence[Outcome]) -> Outcome:
    """Return one outcome for a check, whatever the order in which its repeats arrived."""

    def rank(outcome: Outcome) -> tuple[bool, bool, bool, str]:
        result = outcome.result
        return result.passed, result.xfail, result.error is None, result.error or ""

    worst = min(outcomes, key=rank)
    conflict = _describe_conflict(outcomes)
    if conflict is None:
        return worst
    result = worst.result
    result.passed = False
    result.xfail = False
    result.error = conflict
    result.variables = []
    return Outcome(result=result, config=worst.config)
