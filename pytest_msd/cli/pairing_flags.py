"""The flags with which `init` and `compare` say how two files pair."""

from argparse import ArgumentParser

from pytest_msd.options import some_text


def add_pairing_flags(parser: ArgumentParser) -> None:
    """Add them. What is left out is worked out from the files, and printed."""
    for flag, value, text in (
        ("keys", "COLUMN", "the columns that pair the rows"),
        ("variables", "NAME", "the columns to score; MEASURED=SIMULATED if their names differ"),
        ("groups", "COLUMN", "also score each group, such as site or 'year(date)'"),
    ):
        parser.add_argument(
            f"--{flag}", nargs="+", action="extend", type=some_text, metavar=value, help=text
        )
    parser.add_argument(
        "--replicate",
        type=some_text,
        metavar="COLUMN",
        help="the column that tells replicates apart, or 'rows' if none does",
    )
    for side in ("measured", "simulated"):
        parser.add_argument(
            f"--{side}-with",
            action="append",
            metavar="KEY=VALUE",
            help=f"how to read the {side} file: missing=-99, sheet=2012, date_format=%%d/%%m/%%Y, "
            "rename=OLD:NEW and the like",
        )
