"""A baseline as text: a short header, then the simulated values at the measured points."""

import math
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path

import numpy as np
from msgspec import DecodeError, Struct, json

from pytest_msd.errors import InputError
from pytest_msd.outcome import EncodedBaseline
from pytest_msd.store.cells import decode_cells, encode_cell, escape_text, unescape_text
from pytest_msd.store.files import display_path, has_conflict, read_stored
from pytest_msd.tables.table import Floats
from pytest_msd.tables.times import dates_as_days, days_as_dates

FORMAT = 1
MOST_POINTS = 200_000
"""Above this many, a baseline keeps only the statistics of its groups."""
STORED_STATISTICS = ("n", "msd", "sb", "sdsd", "lcs", "bias", "sd_ratio", "r")
"""They are enough for a breakdown of the error."""

_STORED_SETTINGS = ("keys", "transform", "aggregate", "members", "weights", "values")
_DIGITS = 10
"""The significant digits of a stored statistic."""
_TITLE = "# pytest-msd baseline, format "
_HOW_TO_RESOLVE = (
    "Keep the target branch's file (git checkout main -- FILE), "
    "then run pytest --msd-accept or pytest-msd check --accept."
)
# It reads seventeen digits several times faster than float() does, and as exactly.
_FLOAT_LIST_DECODER = json.Decoder(list[float])


class Baseline(Struct, kw_only=True):
    """The output that was accepted for one variable of one check."""

    settings: dict[str, str]
    """The settings that shape the score. One that is not in use is absent."""
    statistics: dict[str, float]
    measurements: str
    """A fingerprint of the measurements that the statistics were scored against."""
    rms: float
    """The root mean square of those measurements."""
    best: dict[str, float] = {}
    """For each group that has been better than this, its best accepted MSD over its MSD here."""
    best_total: float = 1.0
    """The same for the variable as a whole."""
    reason: str | None = None
    """Why a worse result was accepted."""
    columns: list[str] = []
    """The names of the keys, then of the variable or of each member."""
    rows: list[str] = []
    """Each point's keys, as cells joined by commas."""
    values: Floats | None = None
    """Points by members, with dates in days. None if there are too many."""
    groups: dict[str, dict[str, float]] = {}
    """The statistics of each group, only where there are no values."""
    checksum: str = ""
    """The checksum of the file that this was read from."""


def read_baseline(path: Path) -> Baseline | None:
    """Return the baseline in a file, or None if there is no file.

    Raises:
        InputError: If the file cannot be read, or `parse_baseline` refuses it.
    """
    data = read_stored(path)
    if data is None:
        return None
    try:
        return parse_baseline(data)
    except InputError as error:
        raise InputError(f"{display_path(path)}: {error}") from None


def parse_baseline(data: bytes) -> Baseline:
    """Read what `baseline_text` wrote, whatever git or an editor did to its line ends.

    Raises:
        InputError: If it was edited, damaged or merged, or has another format.
    """
    data = data.removeprefix(BOM_UTF8).replace(b"\r", b"").rstrip()
    header, _, rest = data.partition(b"\n# checksum: ")
    stated_checksum, _, table = rest.partition(b"\n")
    title, *header_lines = header.decode(errors="replace").split("\n")
    checksum = _compute_checksum(header, table)
    is_intact = stated_checksum == checksum.encode()

    if not is_intact and has_conflict(data):
        raise InputError(f"the baseline holds a merge conflict. {_HOW_TO_RESOLVE}")
    # Another format may have another kind of checksum, so the format is looked at first.
    version = title.removeprefix(_TITLE)
    if version.isdecimal() and version != str(FORMAT):
        raise InputError(
            f"the baseline has format {version}, and this pytest-msd reads format {FORMAT}. "
            "Upgrade pytest-msd."
        )
    if not is_intact:
        raise InputError(
            "the baseline does not match its checksum: it was edited, damaged, or merged from "
            f"two branches. {_HOW_TO_RESOLVE}"
        )
    try:
        return _parse_lines(header_lines, table.decode().split("\n"), checksum)
    except (ValueError, KeyError, DecodeError):
        raise InputError(f"the baseline is damaged. {_HOW_TO_RESOLVE}") from None


def encode_baseline(baseline: Baseline) -> EncodedBaseline:
    """Return a baseline as it is stored. That depends on nothing but the baseline."""
    return EncodedBaseline(baseline_text(baseline))


def decode_baseline(encoded: EncodedBaseline) -> Baseline:
    """Undo `encode_baseline`."""
    return parse_baseline(encoded.text.encode())


def list_baseline_files(path: Path, encoded: EncodedBaseline | None) -> dict[Path, bytes | None]:
    """Return the content of each file that stores a baseline at a path, or None to remove it."""
    return {path: encoded.text.encode() if encoded else None}


def baseline_text(baseline: Baseline) -> str:
    """Return the text of a baseline's file. It depends on nothing but the baseline."""
    fields = [f"# {name}: {escape_text(text)}" for name, text in _list_header_fields(baseline)]
    header = "\n".join([f"{_TITLE}{FORMAT}", *fields])
    if baseline.values is None:
        table = "\n".join(_format_groups(baseline.groups))
    else:
        table = "\n".join(_format_points(baseline, baseline.values))
    checksum = _compute_checksum(header.encode(), table.encode())
    return f"{header}\n# checksum: {checksum}\n{table}\n"


def _compute_checksum(header: bytes, table: bytes) -> str:
    return sha256(b"\n".join((header, table))).hexdigest()[:16]


def _list_header_fields(baseline: Baseline) -> Iterator[tuple[str, str]]:
    for name in _STORED_SETTINGS:
        if name in baseline.settings:
            yield name, baseline.settings[name]
    statistics = _format_statistics(baseline.statistics)
    yield "statistics", " ".join(f"{name}={text}" for name, text in statistics.items())
    yield "measurements", f"{baseline.measurements} rms={baseline.rms:.4g}"
    if baseline.values is None:
        yield "points", "too many to keep"
    for label, ratio in sorted(baseline.best.items()):
        yield "best", f"{ratio:.{_DIGITS}g} {label}"
    if baseline.best_total < 1:
        yield "best total", f"{baseline.best_total:.{_DIGITS}g}"
    if baseline.reason:
        yield "reason", baseline.reason


def _format_statistics(statistics: Mapping[str, float]) -> dict[str, str]:
    """Write the stored statistics without the rounding noise that differs between machines."""
    # A component far below the total has no ten good digits, so each is rounded where the total
    # is. The bias is the root of a component, and so has about half as many decimals.
    msd = statistics["msd"]
    msd_decimals = _DIGITS - 1 - math.floor(math.log10(msd)) if msd > 0 else 0
    decimals = {
        "sb": msd_decimals,
        "sdsd": msd_decimals,
        "lcs": msd_decimals,
        "bias": msd_decimals // 2 + 3,
        "r": _DIGITS,
    }
    texts = {}
    for name in STORED_STATISTICS:
        value = statistics[name]
        if name in decimals:
            value = round(value, decimals[name])
        # The 'z' writes a negative zero as 0.
        texts[name] = f"{value:z.{_DIGITS}g}"
    return texts


def _format_groups(groups: Mapping[str, Mapping[str, float]]) -> Iterator[str]:
    yield ",".join(("group", *STORED_STATISTICS))
    for label, statistics in groups.items():
        yield ",".join((encode_cell(label), *_format_statistics(statistics).values()))


def _format_points(baseline: Baseline, values: Floats) -> list[str]:
    if baseline.settings.get("values") == "dates":
        members = np.datetime_as_string(days_as_dates(values.T), unit="auto").tolist()
    else:
        # Adding zero turns -0.0 into 0.0.
        members = [map(repr, member) for member in (values.T + 0.0).tolist()]
    heading = ",".join(encode_cell(name) for name in baseline.columns)
    return [heading, *map(",".join, zip(baseline.rows, *members, strict=True))]


def _parse_lines(header: list[str], table: list[str], checksum: str) -> Baseline:
    fields = {}
    best = {}
    for line in header:
        name, escaped = line[len("# ") :].split(": ", 1)
        text = unescape_text(escaped)
        if name == "best":
            ratio, label = text.split(" ", 1)
            best[label] = float(ratio)
        else:
            fields[name] = text
    statistics = [entry.split("=") for entry in fields["statistics"].split()]
    fingerprint, rms = fields["measurements"].split(" rms=")
    baseline = Baseline(
        settings={name: fields[name] for name in _STORED_SETTINGS if name in fields},
        statistics={name: float(value) for name, value in statistics},
        measurements=fingerprint,
        rms=float(rms),
        best=best,
        best_total=float(fields.get("best total", 1)),
        reason=fields.get("reason"),
        checksum=checksum,
    )

    columns = decode_cells(table[0])
    if "points" in fields:
        baseline.groups = _parse_groups(columns[1:], table[1:])
    else:
        member_count = len(columns) - len(decode_cells(fields["keys"]))
        are_dates = fields.get("values") == "dates"
        baseline.columns = columns
        baseline.rows, baseline.values = _parse_points(table[1:], member_count, are_dates)
    return baseline


def _parse_groups(names: list[str], lines: list[str]) -> dict[str, dict[str, float]]:
    groups = {}
    for line in lines:
        label, *cells = decode_cells(line)
        groups[label] = {name: float(cell) for name, cell in zip(names, cells, strict=True)}
    return groups


def _parse_points(lines: list[str], member_count: int, are_dates: bool) -> tuple[list[str], Floats]:
    """Return the keys of each point, still as one text, and the values as points by members."""
    # A key may hold a comma, but no value does, so each line is split from its end.
    split_lines = [line.rsplit(",", member_count) for line in lines]
    keys, *members = zip(*split_lines, strict=True)
    if are_dates:
        values = dates_as_days(np.array(members, "datetime64[us]"))
    else:
        values = np.array([_FLOAT_LIST_DECODER.decode(f"[{','.join(cells)}]") for cells in members])
    return list(keys), values.T
