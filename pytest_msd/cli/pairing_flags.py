"""The flags with which `init` and `compare` say how two files pair."""

from argparse import ArgumentParser, Namespace

from pytest_msd.cli.source_flags import add_side_flag
from pytest_msd.options import some_text

# Each flag has a placeholder for its value, and its help.
_FLAGS_WITH_LISTS = {
    "keys": ("COLUMN", "the columns that pair the rows; MEASURED=SIMULATED if the names differ"),
    "variables": ("COLUMN", "the columns to score, likewise; A,B,C=SIMULATED for replicates"),
    "groups": ("COLUMN", "also score each group, such as site or 'year(date)'"),
    "scale": ("VARIABLE=FACTOR", "multiply its output, as by 1000 or 1/12.011, to convert units"),
    "offset": ("VARIABLE=VALUE", "add to its output after that, such as -273.15"),
}
_FLAGS_WITH_ONE_VALUE = {
    "replicate": ("COLUMN", "the column that tells replicates apart, or 'rows' if none does"),
    "members": ("COLUMN", "the column that tells apart the runs of a stochastic model"),
    "min-matched": ("SHARE", "excuse measurements with no output, down to a share such as 90%%"),
    "resample": ("HOW", "combine the shorter periods over the longer: mean, sum, min or max"),
    "max-gap": ("GAP", "interpolate the output in time, across gaps of up to 2d, 0.5 or the like"),
    "hold": ("GAP", "keep each series' first and last value this far past its ends, such as 30d"),
    "along": ("COLUMN", "interpolate along this key, such as depth, and not in time"),
    "layer-tops": ("COLUMN", "the output's heights of its layers' tops, from which depths follow"),
    "nearest": ("DISTANCE", "give each station the nearest cell that has values, such as 30km"),
}


def add_pairing_flags(parser: ArgumentParser) -> None:
    """Add the flags. Whatever the user leaves out is worked out from the files, and printed."""
    add = parser.add_argument
    for name, (placeholder, text) in _FLAGS_WITH_LISTS.items():
        add(f"--{name}", nargs="+", action="extend", type=some_text, metavar=placeholder, help=text)
    for name, (placeholder, text) in _FLAGS_WITH_ONE_VALUE.items():
        add(f"--{name}", type=some_text, metavar=placeholder, help=text)
    add_side_flag(parser, "measured")
    add_side_flag(parser, "simulated")


def list_given_flags(options: Namespace) -> list[str]:
    """Return those of the flags that the user gave."""
    names = [*_FLAGS_WITH_LISTS, *_FLAGS_WITH_ONE_VALUE, "measured-with", "simulated-with"]
    return [f"--{name}" for name in names if getattr(options, name.replace("-", "_"))]
