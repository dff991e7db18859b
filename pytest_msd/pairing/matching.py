"""Which measured value each value of another table's key column stands for."""

from collections import Counter
from functools import cached_property

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.spelling import loose_form
from pytest_msd.tables.labels import label_texts
from pytest_msd.tables.table import Array, Codes, Labels


class Matcher:
    """Translates one key column, batch after batch, into the codes of the measurements.

    A loose match must be one-to-one over the whole column, so a later batch can undo one. Then
    `revised` is set, and a second reading gives the final answer.
    """

    def __init__(self, name: str, measured: Labels, whole: Labels | None = None) -> None:
        """`whole` is the column before `where` narrowed it, which must not loosen any match."""
        self.name, self.measured, self._whole = name, measured, whole or measured
        self.revised = False
        self._seen = np.zeros(len(measured.values) + 1, bool)
        self._strays: dict[str, str] = {}
        self._loose: dict[str, int] = {}

    def codes(self, labels: Labels, origin: str) -> Codes:
        """Return each row's measured code, or -1."""
        own, other = self.measured.values.dtype.kind, labels.values.dtype.kind
        if own == other == "M":
            self.require_same_zoning(labels, origin)
            days = labels.values.astype("datetime64[D]") if self.daily else labels.values
            found = find(self.measured.values.view(np.int64), days.astype("M8[us]").view(np.int64))
        elif own == other == "i" and not self._strays:
            found = find(self.measured.values, labels.values)
            # A later batch may spell its numbers another way, and so come as text.
            self._seen[found] = True
        elif own + other in ("if", "fi", "ff"):
            found = _find_near(self.measured.values.astype(float), labels.values.astype(float))
        else:
            found = self._find_texts(label_texts(labels))
        translated: Codes = np.concatenate((found, _NONE))[labels.codes]
        return translated

    def require_same_zoning(self, labels: Labels, origin: str) -> None:
        """Refuse to guess the zone of a time that has none."""
        if labels.zoned != self.measured.zoned and len(labels.values):
            sides = (origin, "the measurements") if labels.zoned else ("the measurements", origin)
            raise InputError(
                f"column {self.name!r} has time zones in {sides[0]} but none in {sides[1]}. "
                "Give both a zone, or neither."
            )

    @cached_property
    def daily(self) -> bool:
        """Whether no measurement has a time of day, so that each stands for its whole day."""
        values = self._whole.values
        if values.dtype.kind != "M" or self.measured.zoned:
            return False
        return not (values.view(np.int64) % 86_400_000_000).any()

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(label_texts(self.measured))}

    @cached_property
    def _taken(self) -> set[str]:
        return set(label_texts(self._whole))

    def _find_texts(self, items: list[str]) -> Array:
        exact = self._exact
        found = [exact.get(text, -1) for text in items]
        self._seen[found] = True
        if -1 in found or self._loose:
            earlier, taken = set(self._strays), self._taken
            self._strays |= {t: loose_form(t) for t in items if t not in taken and t not in earlier}
            matches = self._one_to_one()
            self.revised |= any(matches.get(t) != self._loose.get(t) for t in earlier)
            self._loose = matches
            found = [matches.get(text, code) for text, code in zip(items, found, strict=True)]
        return np.array(found, np.intp)

    def _one_to_one(self) -> dict[str, int]:
        left = [
            (loose_form(text), code) for text, code in self._exact.items() if not self._seen[code]
        ]
        ours, theirs = Counter(form for form, _ in left), Counter(self._strays.values())
        single = {form: code for form, code in left if ours[form] == theirs[form] == 1}
        return {text: single[form] for text, form in self._strays.items() if form in single}


_NONE = np.array([-1])


def find(known: Array, values: Array) -> Array:
    """Return each value's position in a sorted array, or -1."""
    if min(len(known), len(values)) > 1 << 14:
        # Searching in order stays in the cache, which repays the sort several times over.
        order, positions = values.argsort(), np.empty(len(values), np.intp)
        positions[order] = known.searchsorted(values[order])
    else:
        positions = known.searchsorted(values)
    return np.where(known.take(positions, mode="clip") == values, positions, -1)


def _find_near(known: Array, values: Array) -> Array:
    """Find floats to 12 significant digits. Different whole numbers are never the same key."""
    above = known.searchsorted(values).clip(max=len(known) - 1)
    below = (above - 1).clip(min=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        nearest = np.where(abs(known[below] - values) < abs(known[above] - values), below, above)
        last_digit = 10 ** (np.floor(np.log10(abs(known[nearest]))) - 11)
        # A zero that was reached by adding steps is off by the rounding of those steps.
        slack = np.minimum(np.maximum(last_digit / 2, 1e-15 * abs(known).max()), 0.25)
        return np.where(abs(known[nearest] - values) <= slack, nearest, -1)
