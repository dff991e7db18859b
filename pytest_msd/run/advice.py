"""The one command that a run suggests at its end."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from pytest_msd.errors import listing
from pytest_msd.options import PLACEHOLDER, spell_flag
from pytest_msd.results import CheckResult, RunResult
from pytest_msd.run.accepting import is_improvement, list_improved
from pytest_msd.shell import join_words, quote_word
from pytest_msd.text import LABEL_WIDTH, percent, printable, wrap

_MOST_IMPROVED = 6


class Command(NamedTuple):
    """What repeats a run.

    Attributes:
        words: The program and its options, without any that accept.
        prefix: What comes between the dashes and an option's name: 'msd-' under pytest.
        operands: What must follow the options, such as the names of cases.
    """

    words: Sequence[str]
    prefix: str = ""
    operands: Sequence[str] = ()

    def with_options(self, options: Sequence[str]) -> str:
        """Return the command as one line, with options that are quoted already."""
        operands = list(self.operands)
        if any(operand.startswith("-") for operand in operands):
            operands.insert(0, "--")
        parts = [join_words(self.words), *options, join_words(operands)]
        return printable(" ".join(parts).rstrip())


def advise_on_failures(
    run: RunResult,
    command: Command,
    worse_overall: Sequence[CheckResult],
    cases_with_variants: Container[str],
) -> list[str]:
    """Return the command that accepts all that failed and nothing else, if there is one.

    Args:
        run: A run that has failed.
        command: What repeats it.
        worse_overall: The checks that got worse, in each YAML file that broke the rule `overall`.
        cases_with_variants: Those whose bare names would excuse other checks too, which a failure
            may have kept from being made.
    """
    failed = [check for check in run.cases if not (check.passed or check.xfail)]
    if not failed and not worse_overall:
        return []
    needs = [_list_lifting_options(check) for check in failed]
    accept = spell_flag("accept", command.prefix)
    if any(None in options for options in needs):
        # Such a run stores nothing but first baselines.
        if any(_lacks_only_first_baselines(check) for check in failed):
            return [_label("To store it:", command.with_options([accept]))]
        return []

    worse = [
        check for check, options in zip(failed, needs, strict=True) if "accept-worse" in options
    ]
    worse += worse_overall
    if not worse:
        return [_label("To store it:", command.with_options([accept]))]
    names = [
        check.exact_title if check.name in cases_with_variants else check.title for check in worse
    ]
    options = [f'{spell_flag("accept_worse", command.prefix)}="{PLACEHOLDER}"']
    only = spell_flag("only", command.prefix)
    for name in dict.fromkeys(names):
        options.append(f"{only}={quote_word(name)}")
    return [_label("Intended?", command.with_options(options))]


def advise_on_improvements(run: RunResult, prefix: str, is_whole: bool) -> list[str]:
    """List what a passing run improved, and advise accepting it only if that is safe."""
    improved = list_improved(run)
    if not improved:
        return []
    lines = wrap(f"Improved, and not yet accepted: {listing(improved, _MOST_IMPROVED)}.")
    if not is_whole:
        return [*lines, "This run is partial, and the other checks may have got worse."]
    if not is_improvement(run):
        assert run.overall is not None
        change = percent(run.overall.change)
        return [*lines, f"The baselines stay as they are, since the overall change is {change}."]
    accept = spell_flag("accept", prefix)
    return [*lines, f"Run with {accept} to keep the next version from falling back."]


def _list_lifting_options(check: CheckResult) -> set[str | None]:
    """Return the option that lifts each failure of a check. None is for one that nothing lifts."""
    from pytest_msd.rules.table import find_rule

    if check.error is not None:
        return {None}
    failures = [failure for variable in check.variables for failure in variable.failures]
    return {find_rule(failure.rule).lifted_by for failure in failures}


def _lacks_only_first_baselines(check: CheckResult) -> bool:
    has_baseline = any(variable.drift for variable in check.variables if variable.failures)
    return _list_lifting_options(check) == {"accept"} and not has_baseline


def _label(label: str, command: str) -> str:
    return label.ljust(LABEL_WIDTH) + command
