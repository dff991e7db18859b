"""The checks of a run, from the first that arrives to the files that are written at the end."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from pytest_msd.errors import InputError
from pytest_msd.options import Options
from pytest_msd.outcome import Outcome, Request
from pytest_msd.results import RunResult
from pytest_msd.run.outputs import prepare_outputs, write_outputs
from pytest_msd.run.verdict import give_verdict

Identity = tuple[str, str, str, str]


def request_of(options: Options, details: bool = False) -> Request:
    """Return what each check must provide for these options."""
    # Saved results hold the data of the figures, so that `report` can draw them later.
    figures = bool(options.json or options.html)
    return Request(
        accept=bool(options.accept or options.accept_worse or options.record),
        reason=options.accept_worse,
        record=bool(options.record),
        details=details or figures or bool(options.markdown),
        plots=figures,
    )


class Run:
    """Collects outcomes by their source, such as a test, which may be run again."""

    def __init__(self, options: Options, folder: Path) -> None:
        """Relative paths in the options start from `folder`."""
        self.options, self.folder = options, folder
        self.messages: list[str] = []
        """What `finish` did, for the user."""
        self.unusable = False
        """Whether `finish` met a file that it could not read or write."""
        self.request = request_of(options)
        self._checks: dict[Identity, list[tuple[str, Outcome]]] = {}
        self._sources: dict[str, list[Identity]] = {}

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Refuse, before any work, what could not be done at the end.

        If the block raises InputError the reports say so, so that an earlier pass does not stand.
        """
        prepare_outputs(self.options, self.folder)
        try:
            yield
        except InputError as error:
            run = RunResult(passed=False, errors=[str(error)], cases=[])
            for write in write_outputs(run, self.options, self.folder, self.messages):
                with suppress(InputError):
                    write()
            raise

    def add(self, outcome: Outcome, source: str = "") -> str | None:
        """Take an outcome. Return an error if the same check was already made with other output."""
        identity = outcome.result.identity
        self._sources.setdefault(source, []).append(identity)
        made = self._checks.setdefault(identity, [])
        made.append((source, outcome))
        return _conflict([made[0][1], outcome])

    def discard(self, source: str) -> None:
        """Forget the outcomes of a source."""
        for identity in self._sources.pop(source, ()):
            self._checks[identity] = [made for made in self._checks[identity] if made[0] != source]

    def finish(
        self, configs: Iterable[Path] = (), faults: Sequence[str] = (), store: bool = True
    ) -> RunResult:
        """Store what was accepted and recorded, write the reports, and return the verdict.

        `configs` are due even if no check used them. `faults` are what else went wrong in the run.
        """
        outcomes = [
            _merged([o for _, o in made]) for _, made in sorted(self._checks.items()) if made
        ]
        run = RunResult(passed=False, errors=list(faults), cases=[o.result for o in outcomes])
        options = self.options

        def attempt(step: Callable[[], Iterable[str] | None]) -> None:
            try:
                run.errors += step() or ()
            except InputError as error:
                run.errors.append(str(error))
                self.unusable = True
            give_verdict(run)

        give_verdict(run)
        if options.require_all:
            from pytest_msd.run.coverage import uncovered

            attempt(partial(uncovered, [(Path(o.config), o.result) for o in outcomes], configs))
        if self.request.accept:
            from pytest_msd.run.storing import Keeper

            keeper = Keeper(outcomes, self.messages)
            if options.record:
                attempt(partial(keeper.plan_version, options.record, run.passed))
            asked = options.accept or options.accept_worse
            attempt(partial(keeper.store_baselines, store and bool(asked or run.passed)))
            if options.record and run.passed:
                attempt(keeper.store_version)
        if self.request.plots:
            from pytest_msd.run.storing import add_history

            attempt(partial(add_history, outcomes))
        for write in write_outputs(run, options, self.folder, self.messages):
            attempt(write)
        return run


def _conflict(outcomes: Sequence[Outcome]) -> str | None:
    if len({outcome.digest for outcome in outcomes if outcome.result.error is None}) < 2:
        return None
    return (
        f"{outcomes[0].result.title} was checked twice with different output, and both would claim "
        "its baselines. Tell the checks apart: msd.check(..., variant='name'), or where={...}."
    )


def _merged(outcomes: Sequence[Outcome]) -> Outcome:
    """Return one outcome for a check, whatever the order in which its repeats arrived."""
    outcome = min(outcomes, key=lambda each: (each.result.passed, each.result.error or "~"))
    if error := _conflict(outcomes):
        result = outcome.result
        result.passed, result.error, result.variables = False, error, []
        outcome.writes, outcome.snapshots = [], {}
    return outcome
