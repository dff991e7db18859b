"""The files of a DSSAT crop's folder or a STICS workspace, and which of them pair."""

import re
from pathlib import Path
from typing import NamedTuple

from pytest_msd.cli.source_flags import ask_user
from pytest_msd.errors import InputError
from pytest_msd.formats import open_table

# A crop's code, and then A for a season's values or T for a time course.
_DSSAT_MEASUREMENTS = re.compile(r"\.([A-Z]{2})([AT])", re.IGNORECASE)
_NOT_CROPS = (".out", ".txt", ".dat", ".lst", ".hlt")
_DSSAT_SEASONS = ("Summary.OUT", "Evaluate.OUT")
_DSSAT_SERIES = (
    *("PlantGro.OUT", "PlantGr2.OUT", "PlantGrf.OUT", "FreshWt.OUT", "PlantN.OUT", "PlantC.OUT"),
    *("PlantP.OUT", "SoilWat.OUT", "SoilNi.OUT", "SoilPi.OUT", "SoilTemp.OUT", "SoilOrg.OUT"),
    *("ET.OUT", "N2O.OUT", "Mulch.OUT"),
)


class FolderCase(NamedTuple):
    """Measurements of one kind, and the outputs that may hold their variables.

    Attributes:
        name: The case's.
        measured: A pattern.
        outputs: Paths or patterns. A variable is taken from the first that has it.
        keys: The first names the experiment.
        wanted_output: What a message asks for, if there is none.
    """

    name: str
    measured: str
    outputs: list[str]
    keys: list[str]
    wanted_output: str


def find_folder_cases(folder: Path, output_folder: Path) -> list[FolderCase]:
    """Return a case for each kind of measurements in a folder.

    Raises:
        InputError: If it has none that DSSAT or STICS would read.
    """
    cases = _find_dssat_cases(folder, output_folder) + _find_stics_cases(folder, output_folder)
    if not cases:
        raise ask_user(
            f"{folder} holds neither DSSAT's A or T files, such as UFGA8201.MZT, nor STICS's .obs "
            "files. For other files, name the measurements and the output:",
            '  pytest-msd init "obs/{site}.csv" "out/{site}.csv"',
        )
    return cases


def _find_dssat_cases(folder: Path, output_folder: Path) -> list[FolderCase]:
    cases: dict[str, FolderCase] = {}
    for path in sorted(folder.iterdir()):
        match = _DSSAT_MEASUREMENTS.fullmatch(path.suffix)
        if not match or path.suffix in cases or path.suffix.lower() in _NOT_CROPS:
            continue
        if not _is_dssat(path):
            continue
        names: tuple[str, ...]
        if match[2].upper() == "A":
            kind, names, keys = "season", _DSSAT_SEASONS, ["EXNAME", "TRNO"]
        else:
            kind, names, keys = "daily", _DSSAT_SERIES, ["EXNAME", "TRNO", "date"]
        name = f"{match[1].lower()}_{kind}"
        if any(case.name == name for case in cases.values()):
            raise InputError(
                f"{path} differs from other files in the letter case of its ending. Rename it."
            )
        outputs = [pattern for each in names for pattern in _locate_dssat(output_folder, each)]
        measured = (folder / f"*{path.suffix}").as_posix()
        cases[path.suffix] = FolderCase(name, measured, outputs, keys, names[0])
    return list(cases.values())


def _find_stics_cases(folder: Path, output_folder: Path) -> list[FolderCase]:
    outputs = _locate(output_folder, "mod_s*.sti")
    return [
        FolderCase("stics", measured, outputs, ["usm", "date"], "mod_s*.sti")
        for measured in _locate(folder, "*.obs")
    ]


def _is_dssat(path: Path) -> bool:
    try:
        return open_table(path).format == "dssat"
    except InputError:
        # Barley's T files end in .BAT, as Windows' scripts do.
        if path.suffix.lower() == ".bat":
            return path.is_file() and b"@TRNO" in path.read_bytes()
        # The fault is reported when the crop's files are read together.
        return path.is_file()


def _locate_dssat(folder: Path, name: str) -> list[str]:
    """Return the pattern of an output, or else of the CSV that DSSAT writes in its place."""
    return _locate(folder, name) or _locate(folder, name.lower().replace(".out", ".csv"))


def _locate(folder: Path, name: str) -> list[str]:
    """Return the pattern of a file that is in a folder, or in one below it for each run, if any."""
    for pattern in (name, f"*/{name}"):
        if any(folder.glob(pattern)):
            return [(folder / pattern).as_posix()]
    return []
