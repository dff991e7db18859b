"""The rule `realism`: what must hold for every simulated row, measured or not."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from pytest_msd.cases.kinds import ConfigError, Fields, record
from pytest_msd.cases.scalars import TEXT, number, or_off
from pytest_msd.errors import plural, prefix_errors
from pytest_msd.pairing.groups import as_numbers
from pytest_msd.pairing.output_rows import OutputRows
from pytest_msd.pairing.protocol import Paired
from pytest_msd.results import Failure
from pytest_msd.rules.rule import Evidence, Key, Need, Rule
from pytest_msd.tables.labels import cross_labels, key_at, sort_labels, take_rows
from pytest_msd.tables.table import Batch, Codes, Floats
from pytest_msd.tables.times import dates_as_days
from pytest_msd.text import apart
from pytest_msd.text import number as format_number

_ROUNDING = 1e-12
_MOST_TIES = 100


class Realism(Struct, frozen=True):
    """The bounds of the output, and the columns along which it never turns back."""

    min: float | None = None
    max: float | None = None
    increasing: str | None = None
    decreasing: str | None = None


def _build(fields: Fields) -> Realism:
    realism = Realism(**fields)
    if realism == Realism():
        raise ConfigError("this checks nothing. Give 'min', 'max', 'increasing' or 'decreasing'.")
    if realism.min is not None and realism.max is not None and realism.min > realism.max:
        raise ConfigError(
            f"min ({realism.min:g}) is above max ({realism.max:g}). Swap them.", "min"
        )
    if realism.increasing is not None and realism.increasing == realism.decreasing:
        raise ConfigError(
            "the output cannot both rise and fall along one column. Remove one of them."
        )
    return realism


_SETTINGS = record(
    {
        "min": number().about("The lowest possible value."),
        "max": number().about("The highest possible value."),
        "increasing": TEXT.about("A column along which the output never falls."),
        "decreasing": TEXT.about("A column along which the output never rises."),
    },
    "{min: 0, max: 30}",
).then(_build)
REALISM: Key[Realism] = Key(
    "realism",
    or_off(_SETTINGS).about("What must hold for every simulated row."),
    looser=(("min", "lower"), ("max", "higher")),
)


def check_realism(evidence: Evidence) -> Iterator[Failure]:
    """Yield a failure for each bound or direction that the scaled output breaks."""
    paired = evidence.paired
    realism = REALISM.required(evidence.variable)
    low = -math.inf if realism.min is None else realism.min
    high = math.inf if realism.max is None else realism.max
    texts: list[str] = []
    if not paired.is_plainly_within(low, high):
        texts += _check_bounds(paired, low, high)
    for key, along in (("increasing", realism.increasing), ("decreasing", realism.decreasing)):
        if along is not None:
            with prefix_errors(
                paired.case.place, "variables", paired.variable.name, "realism", key
            ):
                column = paired.output.table.require(along)
                texts += _check_direction(paired, column, rising=key == "increasing")
    for text in texts:
        yield Failure(rule="realism", text=text)


class _Breaches:
    """Counts the rows that break one bound, batch by batch, and keeps the worst."""

    def __init__(self, description: str, bound: float | None) -> None:
        self._description = description
        self._bound = bound
        self._count = 0
        # The largest excess, negated so that it sorts first, and the words for its row.
        self._worst = (0.0, "")

    def add(
        self, output: OutputRows, batch: Batch, rows: Codes, values: Floats, excess: Floats
    ) -> None:
        """Take some rows of a batch. A row with an `excess` above zero breaks the bound."""
        count = int(np.count_nonzero(excess > 0))
        if not count:
            return
        self._count += count
        # Ties go to the first in the alphabet, so that the rows' order does not matter.
        for position in np.flatnonzero(excess == excess.max())[:_MOST_TIES].tolist():
            value = values[position]
            shown = str(value) if self._bound is None else apart(value, self._bound)
            example = f"{shown} at {_name_row(output, batch, int(rows[position]))}"
            self._worst = min(self._worst, (-float(excess[position]), example))

    def describe(self) -> Iterator[str]:
        """Yield a sentence, if any row broke the bound."""
        if self._count:
            rows = plural(self._count, "row")
            yield f"{rows} of output {self._description}; the worst is {self._worst[1]}"


def _check_bounds(paired: Paired, low: float, high: float) -> Iterator[str]:
    output = paired.output.as_written()
    above = _Breaches(f"above {format_number(high, 10)}", high)
    below = _Breaches(f"below {format_number(low, 10)}", low)
    not_finite = _Breaches("not finite", None)
    for batch in output.batches([paired.column]):
        rows = np.flatnonzero(output.selected(batch))
        values = _scaled_values(paired, batch, rows)
        is_finite = np.isfinite(values)
        # With `if_never`, a blank is the model's answer.
        is_sound = ~np.isinf(values) if paired.variable.if_never else is_finite
        not_finite.add(output, batch, rows, values, np.where(is_sound, 0.0, 1.0))
        if math.isfinite(high):
            excess = np.where(is_finite, values - high - _ROUNDING * abs(high), 0)
            above.add(output, batch, rows, values, excess)
        if math.isfinite(low):
            excess = np.where(is_finite, low - values - _ROUNDING * abs(low), 0)
            below.add(output, batch, rows, values, excess)
    for breaches in (above, below, not_finite):
        yield from breaches.describe()


def _check_direction(paired: Paired, along: str, rising: bool) -> Iterator[str]:
    """Follow each series: the rows that share their member and all keys but the time."""
    output = paired.output.as_written()
    batch = output.whole([paired.column], [along])
    rows = np.flatnonzero(output.selected(batch) & (batch.labels[along].codes >= 0))
    time = _find_time_column(output, along, paired.time)
    series = _number_series(output, batch, rows, time)
    labels = sort_labels(take_rows(batch.labels[along], rows))
    times = as_numbers(labels, along, "it")[labels.codes]
    values = _scaled_values(paired, batch, rows)

    sign = 1 if rising else -1
    verb = "increase" if rising else "decrease"
    # Rows of one time are put in the expected order, so that they cannot fail against each other.
    order = np.lexsort((sign * values, times, series))
    if np.diff(series[order]).all():
        advice = "" if time else f". Name the key that {along} runs along under 'time'"
        yield f"no series has two rows, so nothing shows that it would {verb} with {along}{advice}"
        return

    # A series may turn back across a blank, which `if_never` allows.
    order = order[~np.isnan(values[order])]
    values = values[order]
    has_next = np.diff(series[order]) == 0
    with np.errstate(invalid="ignore"):
        setbacks = -sign * np.diff(values)
        setbacks = np.where(has_next & (setbacks > _ROUNDING * abs(values[1:])), setbacks, 0)
    count = int(np.count_nonzero(setbacks))
    if count:
        worst = int(setbacks.argmax())
        before, after = values[worst], values[worst + 1]
        yield (
            f"it should {verb} with {along}, but turns back {plural(count, 'time')}, most from "
            f"{apart(before, after)} to {apart(after, before)} at "
            f"{_name_row(output, batch, int(rows[order[worst + 1]]))}"
        )


def _find_time_column(output: OutputRows, along: str, time_key: str | None) -> str | None:
    """Return the key that varies within a series: `along` if it is a key, or else the time."""
    if along in output.keys.values():
        return along
    return output.keys.get(time_key) if time_key else None


def _number_series(output: OutputRows, batch: Batch, rows: Codes, time: str | None) -> Codes:
    names = [name for name in (*output.keys.values(), output.members) if name and name != time]
    if not names:
        return np.zeros(len(rows), np.intp)
    return cross_labels([sort_labels(take_rows(batch.labels[name], rows)) for name in names])[0]


def _scaled_values(paired: Paired, batch: Batch, rows: Codes) -> Floats:
    return paired.variable.conversion.apply(dates_as_days(batch.numbers[paired.column])[rows])


def _name_row(output: OutputRows, batch: Batch, row: int) -> str:
    return key_at({name: batch.labels[column] for name, column in output.keys.items()}, row)


RULE = Rule(
    name="realism",
    headline="is not realistic",
    judge=check_realism,
    keys=(REALISM,),
    needs=Need.NOTHING,
)
