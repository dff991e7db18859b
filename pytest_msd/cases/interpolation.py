"""The key `interpolate`: along which keys the output is interpolated, and how far."""

from datetime import timedelta
from typing import Any

from msgspec import Struct

from pytest_msd.cases.kinds import ConfigError, Fields, Kind, is_list, record, several
from pytest_msd.cases.scalars import GAP, TEXT, or_off

Span = timedelta | float
"""A distance along a key: a length of time for dates, and otherwise a number in the key's unit."""

_SECONDS_IN = {"d": 86400, "h": 3600, "min": 60}


class Interpolation(Struct, frozen=True, kw_only=True):
    """How the output is interpolated along one key."""

    along: str | None = None
    """None stands for the case's time."""
    max_gap: Span | None = None
    """The widest gap between two rows that is bridged. With None, no gap is."""
    hold: Span | None = None
    """How far past its ends a series keeps its first and last value."""
    layer_tops: str | None = None
    """The output's column of heights above the bottom, from which `along` is found as a depth."""

    def __str__(self) -> str:
        words = []
        if self.along:
            words.append(f"along {self.along}")
        if self.layer_tops:
            words.append(f"layer_tops {self.layer_tops}")
        if self.max_gap is not None:
            words.append(f"max_gap {format_span(self.max_gap)}")
        if self.hold is not None:
            words.append(f"hold {format_span(self.hold)}")
        return " ".join(words)


def format_span(span: Span) -> str:
    """Return a distance as it is written in msd.yaml, such as '2d' or '0.5'."""
    if not isinstance(span, timedelta):
        return f"{span:.12g}"
    seconds = span.total_seconds()
    for unit, length in _SECONDS_IN.items():
        if seconds % length == 0:
            return f"{seconds // length:.0f}{unit}"
    return f"{seconds:.12g}s"


def describe_for_baseline(interpolations: tuple[Interpolation, ...]) -> str | None:
    """Return the setting that a baseline records, or None if it records none.

    A `max_gap` in time alone is left out, since baselines of format 1 were made with it and do not
    say so. Changing it can only add or remove points, which other rules see.
    """
    if all(each == Interpolation(max_gap=each.max_gap) for each in interpolations):
        return None
    return " and ".join(map(str, interpolations))


def build_interpolations(
    own: tuple[Fields, ...], of_case: tuple[Fields, ...] = ()
) -> tuple[Interpolation, ...]:
    """Make one `Interpolation` for each key that is interpolated along.

    Args:
        own: The mappings under `interpolate`.
        of_case: Those of the case, if `own` are a variable's. One mapping that has no `along`
            changes the settings of the case's one mapping. Anything else replaces them all.
    """
    if len(own) == len(of_case) == 1 and not own[0].get("along"):
        own = (of_case[0] | own[0],)
    interpolations = []
    for fields in own:
        if fields.get("max_gap") is None and fields.get("hold") is None:
            raise ConfigError(
                "'max_gap' is missing. Add it, as in {max_gap: 2d}, or give 'hold'.", "interpolate"
            )
        keys = fields.get("along") or (None,)
        if fields.get("layer_tops") and (len(keys) > 1 or keys[0] is None):
            raise ConfigError(
                "it needs the one key that is a depth. Name that under 'along'.",
                "interpolate",
                "layer_tops",
            )
        interpolations += [Interpolation(**(fields | {"along": key})) for key in keys]
    return tuple(interpolations)


_MAPPING = record(
    {
        "along": several(TEXT).about("The key to interpolate along. The default is the time."),
        "max_gap": or_off(GAP).about("The widest gap between two rows to bridge, such as 2d."),
        "hold": or_off(GAP).about("How far past its ends a series keeps its first or last value."),
        "layer_tops": TEXT.about("The output's column of layers' heights above the bottom."),
    },
    "{max_gap: 2d}",
)


def _read_mappings(value: Any) -> tuple[Fields, ...]:
    if not is_list(value):
        return (_MAPPING.read(value),)
    if not value:
        raise ConfigError("the list is empty. Give at least one item.")
    return tuple(_MAPPING.at(index, item) for index, item in enumerate(value))


INTERPOLATE = or_off(Kind(_read_mappings, several(_MAPPING).schema)).about(
    "Interpolate the output to the measured times or depths, and hold its ends."
)
