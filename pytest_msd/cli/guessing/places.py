"""Measurements that lie between the output's layers or cells, or before its first values."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.cli.guessing.guessed_case import GuessedCase, VariableColumns
from pytest_msd.cli.guessing.input_file import NUMBERS, InputFile
from pytest_msd.cli.guessing.joining import FilePair, RowJoin, join_rows
from pytest_msd.cli.guessing.stations import round_up
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.pairing.points import Points
from pytest_msd.shell import quote_word
from pytest_msd.tables.labels import label_texts, number_values
from pytest_msd.tables.roles import extract_words, has_role, is_key_name, is_time_name
from pytest_msd.tables.table import Labels, Mask

_ROOM_FOR_LAYERS = 1.5
"""The layers of a later version may be this much thicker than today's."""
_LONGEST_SPIN_UP = 0.5
"""As a share of the measurements. An output that is blank for longer is more likely broken."""


class Depths(NamedTuple):
    """A measured key that lies between the output's layers.

    Attributes:
        are_tops: Whether the output's column holds the heights of the layers' tops.
    """

    measured: str
    simulated: str
    are_tops: bool


def find_depths(files: FilePair, options: Namespace) -> Depths | None:
    """Return the key to interpolate along, if the user names one or the depths do not pair."""
    named = dict(text.partition("=")[::2] for text in options.keys or ())
    if options.along:
        name = files.measured.require_column(options.along)
    else:
        names = [name for name in files.measured.names if has_role(name, "depth")]
        names = files.measured.select_columns(NUMBERS, names)
        if options.layer_tops and len(names) != 1:
            raise ask_user(
                "cannot tell which measured column is the depth. Add:", "  --along COLUMN"
            )
        if len(names) != 1 or (named and names[0] not in named):
            return None
        (name,) = names
    if options.layer_tops:
        return Depths(name, files.simulated.require_column(options.layer_tops), True)

    output_name = _find_layers(files.simulated, named.get(name) or name)
    if options.along:
        return Depths(name, output_name or files.simulated.require_column(name), False)
    is_scored = any(text.partition("=")[0] == name for text in options.variables or ())
    if output_name is None or is_scored or not _lie_between_layers(files, name, output_name):
        return None
    if named.get(name) or extract_words(output_name) == extract_words(name):
        return Depths(name, output_name, False)
    return Depths(name, output_name, _are_layer_tops(files.simulated, name, output_name))


def list_keys(
    files: FilePair, station_keys: Sequence[str], depths: Depths | None
) -> dict[str, str]:
    """Return the keys by their names alone, since the rows do not pair as they are."""
    keys = {name: name for name in station_keys}
    shared = files.find_shared_columns()
    texts = files.measured.select_columns(["text"], shared)
    keys |= {name: shared[name] for name in shared if is_key_name(name) or name in texts}
    keys |= {name: shared[name] for name in shared if has_role(name, "depth", "site")}
    dates = files.measured.select_columns(["date"], filter(is_key_name, files.measured.names))
    output_dates = files.simulated.select_columns(
        ["date"], filter(is_key_name, files.simulated.names)
    )
    if dates and output_dates:
        if not keys.keys() & set(dates):
            keys[dates[0]] = output_dates[0]
        # Beside a date, 'day' may well count from another start on each side.
        keys = {
            name: keys[name] for name in keys if name in dates or not has_role(name, "calendar")
        }
    if depths:
        keys[depths.measured] = depths.simulated
    return {name: keys[name] for name in files.measured.names if name in keys}


def settle_interpolation(
    guess: GuessedCase, join: RowJoin, depths: Depths | None, options: Namespace
) -> None:
    """Add `interpolate`. The flags are for the depth if there is one, unless they have a unit."""
    flags = {"max_gap": options.max_gap, "hold": options.hold}
    in_time: dict[str, Any] = {key: value for key, value in flags.items() if value}
    if depths is None:
        if in_time:
            guess.mapping["interpolate"] = in_time
        return

    along: dict[str, Any] = {"along": depths.measured}
    if depths.are_tops:
        along["layer_tops"] = depths.simulated
        # The depth is worked out from that column, which keeps its name.
        guess.mapping["simulated"]["rename"].pop(depths.simulated)
        if not guess.mapping["simulated"]["rename"]:
            del guess.mapping["simulated"]["rename"]
        guess.assumed.append(
            f"{depths.simulated!r} is the height of each layer's top above the bottom, and "
            f"{depths.measured!r} counts down from the highest."
        )
    is_dated = join.files.measured.classify(depths.measured) == "date"
    for key in flags:
        if key in in_time and (is_dated or not in_time[key][-1].isalpha()):
            along[key] = in_time.pop(key)
    if "max_gap" not in along and not is_dated:
        along["max_gap"] = round_up(_ROOM_FOR_LAYERS * _find_widest_gap(guess, join, depths))
        along.setdefault("hold", round_up(along["max_gap"] / 2))
        guess.assumed.append(
            f"The output is interpolated along {depths.measured!r} across gaps of up to "
            f"{along['max_gap']:g}, and its outer layers hold for {along['hold']} beyond them."
        )
    guess.mapping["interpolate"] = [in_time, along] if in_time else along


def leave_out_spin_up(
    guess: GuessedCase, join: RowJoin, variables: Sequence[VariableColumns]
) -> None:
    """Start each variable at its first simulated value, if all its output is blank until then."""
    times = [name for name in join.keys if is_time_name(name)]
    if len(times) != 1:
        return
    (time,) = times
    files = join.files
    if files.measured.classify(time) not in ("date", *NUMBERS):
        return
    column = files.match_column(time, join.keys[time])
    key = guess.mapping["keys"][list(join.keys).index(time)]
    for variable in variables:
        if files.simulated.classify(variable.simulated) not in NUMBERS:
            continue
        has_value = ~np.isnan(files.simulated.read_numbers(variable.simulated))
        is_measured_time = column.output_codes >= 0
        if not (has_value & is_measured_time).any() or has_value.all():
            continue
        # The labels are sorted, so their codes are in the order of time.
        start = int(column.output_codes[has_value & is_measured_time].min())
        is_measured = ~np.isnan(files.measured.read_numbers(variable.measured[0]))
        is_early = is_measured & join.has_output & (column.labels.codes < start)
        if 0 < is_early.sum() <= _LONGEST_SPIN_UP * is_measured.sum() and _starts_blank(
            files.simulated.read_labels(join.keys[time]), has_value, is_measured_time
        ):
            first = label_texts(column.labels)[start]
            settings = guess.mapping["variables"][variable.name]
            settings.setdefault("where", {})[key] = {"from": first}
            guess.assumed.append(
                f"The output of {variable.name} is blank at first, as in a spin-up, so the "
                f"{is_early.sum()} measured before {first} are left out."
            )


def _starts_blank(times: Labels, has_value: Mask, is_measured: Mask) -> bool:
    """Tell whether no value, at a measured time or not, comes before a blank measured time."""
    first_measured_value = times.codes[has_value & is_measured].min()
    last_blank = times.codes[is_measured & (times.codes < first_measured_value)].max()
    return bool(times.codes[has_value].min() > last_blank)


def _find_layers(output: InputFile, name: str) -> str | None:
    """Return the output's column of that name, or else its only one that is named as a depth."""
    if output.table.find(name):
        return output.table.find(name)
    names = [each for each in output.names if has_role(each, "depth", "height")]
    names = output.select_columns(NUMBERS, names)
    return names[0] if len(names) == 1 else None


def _lie_between_layers(files: FilePair, name: str, output_name: str) -> bool:
    """Tell whether the output has profiles, and most measured depths are none of its layers."""
    others = list_keys(files, (), None)
    others.pop(name, None)
    profiles = _number_profiles(files.simulated, list(others.values()))
    if profiles.size == len(files.simulated.rows):
        # With one row for each time, a depth is a result, such as that of the snow.
        return False
    if files.simulated.classify(output_name) not in NUMBERS:
        return False
    measured = files.measured.read_numbers(name)
    simulated = files.simulated.read_numbers(output_name)
    layer_count = len(np.unique(simulated[~np.isnan(simulated)]))
    has_fixed_layers = layer_count <= np.bincount(profiles.of_row).max()
    if has_fixed_layers:
        is_on_layer = np.isin(measured.astype(np.float32), simulated.astype(np.float32))
        return bool(is_on_layer.mean() <= 0.5)
    keys = others | {name: output_name}
    return bool(join_rows(files, keys).has_output.mean() <= 0.5)


def _are_layer_tops(output: InputFile, name: str, output_name: str) -> bool:
    """Tell heights above the bottom from depths, or ask if the file does not say."""
    if "depth" in extract_words(output_name):
        return False
    description = output.table.describe_column(output_name).lower()
    if "layer height" in description:
        return True
    if "depth" in description:
        return False
    raise ask_user(
        f"the measured {name!r} lies between the layers of {output.origin}, which does not say "
        f"what {output_name!r} is. Add one of:",
        f"  --along {quote_word(name)}    it is a depth too",
        f"  --layer-tops {quote_word(output_name)}    the height of each layer's top",
    )


def _number_profiles(output: InputFile, keys: Sequence[str]) -> Points:
    # An empty cell counts as one more label.
    columns = {name: Labels(*number_values(output.read_labels(name).codes)) for name in keys}
    return Points(columns, len(output.rows))


def _find_widest_gap(guess: GuessedCase, join: RowJoin, depths: Depths) -> float:
    """Return the widest gap between two layers of one profile."""
    output = join.files.simulated
    keys = [name for name in join.keys.values() if name != depths.simulated]
    if "members" in guess.mapping:
        keys.append(output.table.require(guess.mapping["members"]))
    profiles = _number_profiles(output, keys).of_row
    places = output.read_numbers(depths.simulated)
    order = np.lexsort((places, profiles))
    is_first = np.diff(profiles[order], prepend=-1) != 0
    lowest_gap = places[order] if depths.are_tops else np.nan
    gaps = np.where(is_first, lowest_gap, np.diff(places[order], prepend=np.nan))
    widest = float(np.fmax.reduce(gaps, initial=0))
    if not widest:
        raise ask_user(
            f"{output.origin} has one {depths.simulated!r} at a time. Say how far it reaches:",
            "  --max-gap 1 --hold 1",
        )
    return widest
