"""How labels match: one policy and one matcher for tables, grids, pandas and xarray."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.pairing.longitudes import match_a_turn_away
from pytest_msd.spelling import LONGITUDE_NAMES, NUMBER, fold_spelling, loose_form
from pytest_msd.tables.labels import label_texts
from pytest_msd.tables.table import Array, Codes, Floats, Labels, Table

FLOAT32_ROUNDING = 4 * float(np.finfo(np.float32).eps)
"""How far, relative to its size, a number may move in a few steps of float32 arithmetic."""
_WIDEST_TOLERANCE = 0.25
"""However large they are, different whole numbers are never the same key."""
_MICROSECONDS_A_DAY = 86_400_000_000
_WORTH_SORTING = 1 << 14
"""Above this many values, searching in order stays in the cache and repays the sort."""
_NO_MATCH = np.array([-1])


def _find_twelfth_digit(known: Floats) -> Floats:
    """Return half a unit of the twelfth significant digit of each number."""
    with np.errstate(divide="ignore"):
        last_digit = 10 ** (np.floor(np.log10(abs(known))) - 11)
    # A zero that was reached by adding steps is off by the rounding of those steps.
    rounding_of_steps = 1e-15 * _largest_finite(known)
    tolerance: Floats = np.maximum(last_digit / 2, rounding_of_steps)
    return tolerance


def _find_float32_rounding(known: Floats) -> Floats:
    """Return float32's rounding for each sorted number, but at most a hundredth of its spacing."""
    gaps = np.diff(known, prepend=-np.inf, append=np.inf)
    spacing = np.fmin(gaps[:-1], gaps[1:])
    tolerance: Floats = np.fmin(spacing / 100, FLOAT32_ROUNDING * _largest_finite(known))
    return tolerance


def _largest_finite(values: Floats) -> float:
    return float(abs(values[np.isfinite(values)]).max(initial=0))


@dataclass(frozen=True)
class MatchPolicy:
    """All the ways in which matching depends on the form of the data.

    Attributes:
        float_tolerance: Takes the sorted measured numbers of a key, and returns how far another
            number may lie from each and still match it.
        has_empty_group: Whether the points whose group is missing make a group of their own.
            Otherwise they are in no group, and count only in the total.
    """

    float_tolerance: Callable[[Floats], Floats]
    has_empty_group: bool


TABLE_POLICY = MatchPolicy(float_tolerance=_find_twelfth_digit, has_empty_group=True)
"""For a case whose measurements are a table, and for plain arrays and pandas objects."""
GRID_POLICY = MatchPolicy(float_tolerance=_find_float32_rounding, has_empty_group=True)
"""For a case whose measurements are a grid, whatever form the output has."""
XARRAY_POLICY = MatchPolicy(float_tolerance=_find_float32_rounding, has_empty_group=False)
"""For xarray objects in the array functions, where NaN marks the cells outside every region."""


def choose_policy(measured: Table) -> MatchPolicy:
    """Return the policy of a case that has these measurements."""
    return GRID_POLICY if measured.format == "netcdf" else TABLE_POLICY


def to_measured_precision(simulated_days: Floats, measured_days: Floats) -> Floats:
    """Drop the time of day from simulated dates, unless some measured date has one.

    Both are days since 1970, in any shape. A measured NaN is a date that was not measured.
    """
    if (measured_days > np.floor(measured_days)).any():
        return simulated_days
    whole_days: Floats = np.floor(simulated_days)
    return whole_days


class Matcher:
    """Translates one key column, batch after batch, into the codes of the measurements.

    Times match as instants, or by the day if no measured time has a time of day. Floats match
    within the policy's tolerance. Text matches exactly first, and what remains matches regardless
    of spelling, but only one to one. Longitudes match in either range.

    Args:
        name: What messages call the column.
        measured: The measured column, with its values sorted.
        whole: That column before `where` narrowed it. Narrowing must not loosen any match.
        policy: How far floats may differ.
        is_utc: Whether a time that has no zone is in UTC, as by the conventions of NetCDF.

    Attributes:
        revised: Whether a later batch undid or made a loose match of an earlier one. A second
            reading of the batches then gives the final answer.
    """

    def __init__(
        self,
        name: str,
        measured: Labels,
        whole: Labels | None = None,
        policy: MatchPolicy = TABLE_POLICY,
        is_utc: bool = False,
    ) -> None:
        self._is_utc = is_utc
        self.name = name
        self.measured = measured
        self.revised = False
        self._whole = measured if whole is None else whole
        self._policy = policy
        # The extra place at the end takes the -1 of the labels that match nothing.
        self._matched_exactly = np.zeros(len(measured.values) + 1, bool)
        self._stray_forms: dict[str, str] = {}
        """The loose form of each text so far that no measurement spells in just that way."""
        self._loose_matches: dict[str, int] = {}
        self._is_longitude = fold_spelling(name) in LONGITUDE_NAMES
        self._matched_as_written = np.zeros(len(measured.values) + 1, bool)
        self._matched_by_turning = np.zeros(len(measured.values) + 1, bool)

    def codes(self, labels: Labels, origin: str) -> Codes:
        """Return the measured code of each row of a column, or -1. `origin` names its table."""
        kinds = {self.measured.values.dtype.kind, labels.values.dtype.kind}
        if kinds == {"M"}:
            self._require_same_zoning(labels, origin)
            matches = self._match_times(labels.values)
        elif kinds == {"i"} and not self._stray_forms:
            matches = find_sorted(self.measured.values, labels.values)
            # A later batch may spell its numbers another way, and so come as text.
            self._matched_exactly[matches] = True
        elif kinds in ({"f"}, {"f", "i"}):
            matches = self._match_floats(labels.values.astype(float))
        else:
            matches = self._match_texts(label_texts(labels))
        if self._is_longitude:
            matches = self._add_turned_longitudes(labels.values, matches)
        # An empty cell's code is -1, which picks the last element.
        codes: Codes = np.concatenate((matches, _NO_MATCH))[labels.codes]
        return codes

    @cached_property
    def daily(self) -> bool:
        """Whether no measurement has a time of day, so that each stands for its whole day."""
        values = self._whole.values
        if values.dtype.kind != "M" or self.measured.zoned:
            return False
        return not (values.view(np.int64) % _MICROSECONDS_A_DAY).any()

    def snap_numbers(self, numbers: Floats) -> Floats:
        """Replace each number that matches a measured one by that very number."""
        if self.measured.values.dtype.kind not in "if":
            return numbers
        matches = self._match_floats(numbers)
        return np.where(matches >= 0, self.measured.values[matches], numbers)

    def _add_turned_longitudes(self, values: Array, matches: Codes) -> Codes:
        """Match 330 to -30, unless the output has -30 too, as one that repeats its seam does."""
        self._matched_as_written[matches] = True
        if (self._matched_as_written & self._matched_by_turning)[:-1].any():
            self.revised = True
            self._matched_by_turning &= ~self._matched_as_written
        if (matches >= 0).all():
            return matches
        turned = match_a_turn_away(self.measured.values, values)
        turned[(matches >= 0) | self._matched_as_written[turned]] = -1
        self._matched_by_turning[turned] = True
        return np.maximum(matches, turned)

    def _require_same_zoning(self, labels: Labels, origin: str) -> None:
        """Refuse to guess the zone of a time that has none."""
        if labels.zoned == self.measured.zoned or self._is_utc or not len(labels.values):
            return
        if labels.zoned:
            zoned, naive = origin, "the measurements"
        else:
            zoned, naive = "the measurements", origin
        raise InputError(
            f"column {self.name!r} has time zones in {zoned} but none in {naive}. "
            "Give both a zone, or neither."
        )

    def _match_times(self, times: Array) -> Codes:
        if self.daily:
            times = times.astype("datetime64[D]")
        microseconds = times.astype("datetime64[us]").view(np.int64)
        return find_sorted(self.measured.values.view(np.int64), microseconds)

    def _match_floats(self, numbers: Floats) -> Codes:
        known, tolerance, code_of_known = self._float_targets
        above = known.searchsorted(numbers).clip(max=len(known) - 1)
        below = (above - 1).clip(min=0)
        with np.errstate(invalid="ignore"):
            is_nearer_below = abs(known[below] - numbers) < abs(known[above] - numbers)
            nearest = np.where(is_nearer_below, below, above)
            is_close = abs(known[nearest] - numbers) <= tolerance[nearest]
        return np.where(is_close, code_of_known[nearest], -1)

    @cached_property
    def _float_targets(self) -> tuple[Floats, Floats, Codes]:
        """The numbers of the whole column in order, the tolerance of each, and its code or -1."""
        known = np.sort(self._whole.values.astype(float))
        with np.errstate(invalid="ignore"):
            tolerance = np.minimum(self._policy.float_tolerance(known), _WIDEST_TOLERANCE)
        return known, tolerance, find_sorted(self.measured.values.astype(float), known)

    def _match_texts(self, texts: list[str]) -> Codes:
        code_of_text = self._code_of_text
        matches = [code_of_text.get(text, -1) for text in texts]
        self._matched_exactly[matches] = True
        if -1 in matches or self._loose_matches:
            self._update_loose_matches(texts)
            loose = self._loose_matches
            matches = [loose.get(text, code) for text, code in zip(texts, matches, strict=True)]
        return np.array(matches, np.intp)

    @cached_property
    def _measured_texts(self) -> list[str]:
        return label_texts(self.measured)

    @cached_property
    def _code_of_text(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self._measured_texts)}

    @cached_property
    def _texts_of_whole(self) -> set[str]:
        return set(label_texts(self._whole))

    def _update_loose_matches(self, texts: list[str]) -> None:
        """Take in a batch's texts, and note whether that changes the match of an earlier one."""
        earlier = set(self._stray_forms)
        measured_texts = self._texts_of_whole
        strays = [text for text in texts if text not in measured_texts and text not in earlier]
        self._stray_forms.update(zip(strays, self._loose_forms(strays), strict=True))
        matches = self._match_one_to_one()
        if any(matches.get(text) != self._loose_matches.get(text) for text in earlier):
            self.revised = True
        self._loose_matches = matches

    def _loose_forms(self, texts: list[str]) -> list[str]:
        """Return each text's loose form. A number near a measured one takes the form of that."""
        forms = [loose_form(text) for text in texts]
        kind = self.measured.values.dtype.kind
        if kind not in "if":
            return forms
        numeric = [position for position, text in enumerate(texts) if NUMBER.fullmatch(text)]
        if kind == "i":
            # Long whole numbers that differ could become equal as floats.
            numeric = [place for place in numeric if not forms[place].lstrip("-").isdigit()]
        matches = self._match_floats(np.array([float(texts[position]) for position in numeric]))
        for position, code in zip(numeric, matches.tolist(), strict=True):
            if code >= 0:
                forms[position] = loose_form(self._measured_texts[code])
        return forms

    def _match_one_to_one(self) -> dict[str, int]:
        """Match the strays whose loose form occurs once among them and once among what is left."""
        left = [
            (loose_form(text), code)
            for text, code in self._code_of_text.items()
            if not self._matched_exactly[code]
        ]
        measured_counts = Counter(form for form, _ in left)
        stray_counts = Counter(self._stray_forms.values())
        code_of_form = {
            form: code for form, code in left if measured_counts[form] == stray_counts[form] == 1
        }
        return {
            text: code_of_form[form]
            for text, form in self._stray_forms.items()
            if form in code_of_form
        }


def find_sorted(known: Array, values: Array) -> Codes:
    """Return each value's position in a sorted array, or -1."""
    if min(len(known), len(values)) > _WORTH_SORTING:
        order = values.argsort()
        positions = np.empty(len(values), np.intp)
        positions[order] = known.searchsorted(values[order])
    else:
        positions = known.searchsorted(values)
    return np.where(known.take(positions, mode="clip") == values, positions, -1)
