"""A baseline as text: a short header, then the simulated values at the measured points."""

import math
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path

import numpy as np
from msgspec import DecodeError, Struct, json

from pytest_msd.errors import InputError
from pytest_msd.store.cells import decode_cells, encode_cell, guarded, unguarded
from pytest_msd.store.files import display_path, has_conflict, read_stored
from pytest_msd.tables.table import Floats
from pytest_msd.tables.times import days_as_dates

FORMAT = 1
MOST_POINTS = 200_000
"""Above this many, a baseline keeps only the statistics of its groups."""
SETTINGS = ("keys", "transform", "aggregate", "members", "weights", "values")
KEPT = ("n", "msd", "sb", "sdsd", "lcs", "bias", "sd_ratio", "r")
"""The statistics that are stored: enough for a breakdown."""
_FLOATS = json.Decoder(list[float])
"""It reads seventeen digits several times faster than float() does, and as exactly."""
_TITLE = "# pytest-msd baseline, format "
_RESOLVE = (
    "Keep the target branch's file (git checkout main -- FILE), "
    "then run pytest --msd-accept or pytest-msd check --accept."
)


class Baseline(Struct, kw_only=True):
    """The output that was accepted for one variable of one check."""

    settings: dict[str, str]
    """What shapes the score. A setting that is not in use is absent."""
    statistics: dict[str, float]
    measurements: str
    """A fingerprint of those that the statistics were scored against."""
    rms: float
    """Of those measurements."""
    best: dict[str, float] = {}
    """For each group that has been better than this, its best accepted MSD over its MSD here."""
    reason: str | None = None
    columns: list[str] = []
    """The names of the keys, then of the variable or of each member."""
    rows: list[str] = []
    """Each point's keys, as cells joined by commas."""
    values: Floats | None = None
    """Points by members, with dates in days. None if there are too many."""
    groups: dict[str, dict[str, float]] = {}
    """The statistics of each group, only where there are no values."""
    checksum: str = ""
    """Of the file that it was read from."""


def read_baseline(path: Path) -> Baseline | None:
    """Return the baseline in a file, or None if there is no file."""
    if (data := read_stored(path)) is None:
        return None
    try:
        return parse_baseline(data)
    except InputError as error:
        raise InputError(f"{display_path(path)}: {error}") from None


def parse_baseline(data: bytes) -> Baseline:
    """Read what `baseline_text` wrote, whatever git or an editor did to its line ends."""
    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"").rstrip()
    before, _, rest = data.partition(b"\n# checksum: ")
    checksum, _, body = rest.partition(b"\n")
    title, *header = before.decode(errors="replace").split("\n")
    version = title.removeprefix(_TITLE)
    sound = checksum == _checksum(before, body)
    if not sound and has_conflict(data):
        raise InputError(f"the baseline holds a merge conflict. {_RESOLVE}")
    if version.isdecimal() and version != str(FORMAT):
        raise InputError(
            f"the baseline has format {version}, and this pytest-msd reads format {FORMAT}. "
            "Upgrade pytest-msd."
        )
    if not sound:
        raise InputError(
            "the baseline does not match its checksum: it was edited, damaged, or merged from "
            f"two branches. {_RESOLVE}"
        )
    try:
        return _parsed(header, body.decode().split("\n"), checksum.decode())
    except (ValueError, KeyError, DecodeError):
        raise InputError(f"the baseline is damaged. {_RESOLVE}") from None


def baseline_text(baseline: Baseline) -> str:
    """Return the file's text. It depends on nothing but the baseline."""
    fields = "".join(f"\n# {name}: {guarded(text)}" for name, text in _fields(baseline))
    header, body = f"{_TITLE}{FORMAT}{fields}", "\n".join(_table(baseline))
    return f"{header}\n# checksum: {_checksum(header.encode(), body.encode()).decode()}\n{body}\n"


def _checksum(header: bytes, body: bytes) -> bytes:
    return sha256(b"\n".join((header, body))).hexdigest()[:16].encode()


def _fields(baseline: Baseline) -> Iterator[tuple[str, str]]:
    yield from ((name, baseline.settings[name]) for name in SETTINGS if name in baseline.settings)
    yield (
        "statistics",
        " ".join(map("=".join, zip(KEPT, _numbers(baseline.statistics), strict=True))),
    )
    yield "measurements", f"{baseline.measurements} rms={baseline.rms:.4g}"
    if baseline.values is None:
        yield "points", "too many to keep"
    yield from (("best", f"{ratio:.10g} {label}") for label, ratio in sorted(baseline.best.items()))
    if baseline.reason:
        yield "reason", baseline.reason


def _numbers(statistics: Mapping[str, float]) -> list[str]:
    # A component far below the total has no ten good digits, so all are rounded at the total's.
    msd = statistics["msd"]
    decimals = 9 - math.floor(math.log10(msd)) if msd > 0 else 0
    places = {"sb": decimals, "sdsd": decimals, "lcs": decimals, "bias": decimals // 2 + 3, "r": 10}
    return [f"{round(statistics[n], places.get(n, 400)) + 0:z.10g}" for n in KEPT]


def _table(baseline: Baseline) -> Iterator[str]:
    if baseline.values is None:
        yield ",".join(("group", *KEPT))
        for label, statistics in baseline.groups.items():
            yield ",".join((encode_cell(label), *_numbers(statistics)))
        return
    yield ",".join(map(encode_cell, baseline.columns))
    if baseline.settings.get("values") == "dates":
        columns = np.datetime_as_string(days_as_dates(baseline.values.T), unit="auto").tolist()
    else:
        columns = [map(repr, column) for column in (baseline.values.T + 0.0).tolist()]
    yield from map(",".join, zip(baseline.rows, *columns, strict=True))


def _parsed(header: list[str], table: list[str], checksum: str) -> Baseline:
    pairs = [line[2:].split(": ", 1) for line in header]
    fields = {name: unguarded(text) for name, text in pairs}
    ratios = (unguarded(text).split(" ", 1) for name, text in pairs if name == "best")
    statistics = (entry.split("=") for entry in fields["statistics"].split())
    fingerprint, rms = fields["measurements"].split(" rms=")
    baseline = Baseline(
        settings={name: fields[name] for name in SETTINGS if name in fields},
        statistics={name: float(value) for name, value in statistics},
        measurements=fingerprint,
        rms=float(rms),
        best={label: float(ratio) for ratio, label in ratios},
        reason=fields.get("reason"),
        checksum=checksum,
    )
    columns = decode_cells(table[0])
    if "points" in fields:
        baseline.groups = {
            label: dict(zip(columns[1:], map(float, values), strict=True))
            for label, *values in map(decode_cells, table[1:])
        }
        return baseline
    members = len(columns) - len(decode_cells(fields["keys"]))
    rows, *values = zip(*[line.rsplit(",", members) for line in table[1:]], strict=True)
    baseline.columns, baseline.rows = columns, list(rows)
    if fields.get("values") == "dates":
        baseline.values = np.array(values, "datetime64[us]").view(np.int64).T / 86_400e6
    else:
        baseline.values = np.array([_FLOATS.decode(f"[{','.join(own)}]") for own in values]).T
    return baseline
