"""The flags with which `init` and `compare` say how two files pair."""

from argparse import ArgumentParser

from pytest_msd.options import some_text

_LISTS = {
    "keys": ("COLUMN", "the columns that pair the rows; MEASURED=SIMULATED if the names differ"),
    "variables": ("COLUMN", "the columns to score, likewise; A,B,C=SIMULATED for replicates"),
    "groups": ("COLUMN", "also score each group, such as site or 'year(date)'"),
}
_VALUES = {
    "replicate": ("COLUMN", "the column that tells replicates apart, or 'rows' if none does"),
    "members": ("COLUMN", "the column that tells apart the runs of a stochastic model"),
    "min-matched": ("SHARE", "excuse measurements with no output, down to a share such as 90%%"),
    "max-gap": ("GAP", "interpolate the output in time, across gaps of up to 2d, 0.5 or the like"),
}


def add_pairing_flags(parser: ArgumentParser) -> None:
    """Add them. What is left out is worked out from the files, and printed."""
    for flag, (value, text) in _LISTS.items():
        parser.add_argument(
            f"--{flag}", nargs="+", action="extend", type=some_text, metavar=value, help=text
        )
    for flag, (value, text) in _VALUES.items():
        parser.add_argument(f"--{flag}", type=some_text, metavar=value, help=text)
    for side in ("measured", "simulated"):
        parser.add_argument(
            f"--{side}-with",
            action="append",
            metavar="KEY=VALUE",
            help=f"how to read the {side} file: missing=-99, sheet=2012, date_format=%%d/%%m/%%Y, "
            "rename=OLD:NEW, where=COLUMN:VALUE and the like",
        )
