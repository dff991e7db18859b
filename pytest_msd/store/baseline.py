"""A baseline on disk: a short header, then the simulated values at the measured points.

Few points follow the header as text. More go into Parquet beside it, and the header's checksum
covers them through their hash. Of still more, only the groups' statistics and a sample are kept.
"""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from msgspec import DecodeError, Struct

from pytest_msd.errors import InputError
from pytest_msd.outcome import EncodedBaseline
from pytest_msd.results import Share
from pytest_msd.store.cells import decode_cells, encode_cell, escape_text, unescape_text
from pytest_msd.store.files import display_path, has_conflict, read_stored
from pytest_msd.store.points import HASH_DIGITS, PointKeys, PointTable, StoredPoints, assemble_table
from pytest_msd.store.points_text import format_heading, format_points, parse_points
from pytest_msd.store.statistics_text import DIGITS, format_groups, format_statistics, parse_groups
from pytest_msd.store.values_files import (
    ValuesFile,
    describe_file,
    list_values_files,
    read_values_files,
    split_values,
    values_path,
)

FORMAT = 2
MOST_POINTS = 5_000_000
"""Above this many, a baseline keeps the statistics of its groups, and a sample of the points."""
MOST_TEXT_POINTS = 20_000
"""Above this many, the points are not in the text."""

PAIRING_SETTINGS = (
    "interpolate",
    "nearest",
    "resample",
    "periods",
)
"""The settings that say how the output came to the points, where its values are stored."""
_STORED_SETTINGS = (
    "keys",
    "transform",
    "aggregate",
    "members",
    "weights",
    "values",
    "where",
    "censored",
    "wrap",
    "since",
    "if_never",
    "measured",
    *PAIRING_SETTINGS,
)
_TITLE = "# pytest-msd baseline, format "
_HOW_TO_RESOLVE = (
    "Keep the target branch's file (git checkout main -- FILE), "
    "then run pytest --msd-accept or pytest-msd check --accept."
)
_DAMAGED = f"the baseline is damaged. {_HOW_TO_RESOLVE}"


class Baseline(Struct, kw_only=True):
    """The output that was accepted for one variable of one check."""

    format: int = FORMAT
    """That of the file that this was read from. Format 1 has no points that were not matched."""
    settings: dict[str, str]
    """The settings that shape the score. One that is not in use is absent."""
    statistics: dict[str, float]
    measurements: str
    """A fingerprint of the measurements that the statistics were scored against."""
    rms: float
    """The root mean square of those measurements."""
    all_measurements: str | None = None
    """The fingerprint with the points that were not matched too, if `points` has any such."""
    not_finite: Share | None = None
    """How many values of the whole output were not finite. Format 1 does not say."""
    has_output_weights: bool = False
    """Whether the points are stored with weights that came from the output."""
    best: dict[str, float] = {}
    """For each group that has been better than this, its best accepted MSD over its MSD here."""
    best_total: float = 1.0
    """The same for the variable as a whole."""
    reason: str | None = None
    """Why a worse result was accepted."""
    points: StoredPoints | None = None
    """All the measured points. None if there are too many, and then the next three stand in."""
    groups: dict[str, dict[str, float]] = {}
    """The statistics of each group."""
    matched: Share | None = None
    """How many of the measured points were matched. Format 1 does not say."""
    sample: StoredPoints | None = None
    """Some of the matched points. Format 1 has none."""
    cells: Mapping[str, tuple[float, float]] = {}
    """With `nearest`, the latitude and longitude of each station's cell."""
    checksum: str = ""
    """The checksum of the file that this was read from."""


class _Text(NamedTuple):
    """The parts of a baseline's text, which has been found intact."""

    format: int
    header: list[tuple[str, str]]
    table: list[str]
    checksum: str

    def list_values_files(self) -> list[ValuesFile]:
        described = [text.split(" sha256=") for name, text in self.header if name == "file"]
        return [ValuesFile(int(size.removeprefix("bytes=")), digest) for size, digest in described]


def read_baseline(path: Path) -> Baseline | None:
    """Return the baseline at a path, or None if there is no file.

    Raises:
        InputError: If it cannot be read, was edited, damaged or merged, has a newer format, or
            lacks its values.
    """
    data = read_stored(path)
    if data is None:
        return None
    try:
        return _parse_baseline(data, partial(read_values_files, path), path)
    except InputError as error:
        raise InputError(f"{display_path(path)}: {error}") from None


def encode_baseline(baseline: Baseline) -> EncodedBaseline:
    """Return a baseline as it is stored. That depends on nothing but the baseline."""
    fields = list(_list_header_fields(baseline))
    points = baseline.points
    files = []
    if points and len(points.table.keys) <= MOST_TEXT_POINTS:
        lines = format_points(points.table, baseline.settings.get("values") == "dates")
    else:
        lines = [] if points else format_groups(baseline.groups)
        beside = points or baseline.sample
        if beside:
            from pytest_msd.store.points_parquet import encode_files

            files = encode_files(beside.table)
            fields += _describe_values_files(beside, files)

    header_lines = [f"# {name}: {escape_text(text)}" for name, text in fields]
    header = "\n".join([f"{_TITLE}{FORMAT}", *header_lines])
    checksum = _compute_checksum(header.encode(), "\n".join(lines).encode())
    text = "\n".join([header, f"# checksum: {checksum}", *lines, ""])
    return EncodedBaseline(text, b"".join(files) or None)


def decode_baseline(encoded: EncodedBaseline) -> Baseline:
    """Undo `encode_baseline`.

    Raises:
        InputError: If the text or the values were changed.
    """

    def take_values(expected: Sequence[ValuesFile]) -> list[bytes]:
        contents = split_values(encoded.values, expected)
        if list(map(describe_file, contents)) != list(expected):
            raise InputError("the baseline's values are missing or damaged.")
        return contents

    return _parse_baseline(encoded.text.encode(), take_values, path=None)


def list_baseline_files(path: Path, encoded: EncodedBaseline | None) -> dict[Path, bytes | None]:
    """Return the content of each file that stores a baseline at a path, or None to remove it."""
    if encoded is None:
        return {path: None} | list_values_files(path, [])
    return {path: encoded.text.encode()} | list_values_files(path, _list_encoded_values(encoded))


def _list_encoded_values(encoded: EncodedBaseline) -> list[bytes]:
    """Return the content of each of a baseline's files of values. Most have one, or none."""
    if encoded.values is None:
        return []
    return split_values(encoded.values, _split_text(encoded.text.encode()).list_values_files())


def list_stated_values_files(path: Path) -> list[Path]:
    """Return the files of values that the baseline at a path has, if its text can be read."""
    try:
        count = len(_split_text(read_stored(path) or b"").list_values_files())
    except (InputError, ValueError):
        return []
    return [values_path(path, number) for number in range(1, count + 1)]


def _compute_checksum(header: bytes, table: bytes) -> str:
    return sha256(b"\n".join((header, table))).hexdigest()[:HASH_DIGITS]


def _list_header_fields(baseline: Baseline) -> Iterator[tuple[str, str]]:
    for name in _STORED_SETTINGS:
        if name in baseline.settings:
            yield name, baseline.settings[name]
    if baseline.has_output_weights:
        yield "weights from", "the output"
    statistics = format_statistics(baseline.statistics)
    yield "statistics", " ".join(f"{name}={text}" for name, text in statistics.items())
    yield "measurements", f"{baseline.measurements} rms={baseline.rms:.4g}"
    if baseline.all_measurements:
        yield "all measurements", baseline.all_measurements
    if baseline.not_finite:
        yield "not finite", _format_share(baseline.not_finite)
    if baseline.points is None:
        yield "points", "too many to keep"
    if baseline.matched:
        yield "matched", _format_share(baseline.matched)
    for station, (lat, lon) in sorted(baseline.cells.items()):
        yield "cell", f"{lat:.5f} {lon:.5f} {encode_cell(station)}"
    for label, ratio in sorted(baseline.best.items()):
        yield "best", f"{ratio:.{DIGITS}g} {label}"
    if baseline.best_total < 1:
        yield "best total", f"{baseline.best_total:.{DIGITS}g}"
    if baseline.reason:
        yield "reason", baseline.reason


def _describe_values_files(points: StoredPoints, files: list[bytes]) -> Iterator[tuple[str, str]]:
    yield "columns", format_heading(points.table)
    yield "digest", points.digest
    for described in map(describe_file, files):
        yield "file", f"bytes={described.size} sha256={described.sha256}"


def _format_share(share: Share) -> str:
    # How long an output runs is no part of its baseline, unless a share of it must be known.
    return f"{share.part} of {share.whole}" if share.part else "0"


def _parse_share(text: str | None) -> Share | None:
    if text is None:
        return None
    part, _, whole = text.partition(" of ")
    return Share(int(part), int(whole or 0))


def _split_text(data: bytes) -> _Text:
    """Split and verify a baseline's text, whatever git or an editor did to its line ends."""
    data = data.removeprefix(BOM_UTF8).replace(b"\r", b"").rstrip()
    header, _, rest = data.partition(b"\n# checksum: ")
    stated_checksum, _, table = rest.partition(b"\n")
    title, *header_lines = header.decode(errors="replace").split("\n")
    checksum = _compute_checksum(header, table)
    is_intact = stated_checksum == checksum.encode()

    if not is_intact and has_conflict(data):
        raise InputError(f"the baseline holds a merge conflict. {_HOW_TO_RESOLVE}")
    # A newer format may have another kind of checksum, so the format is looked at first.
    version = title.removeprefix(_TITLE)
    if version.isdecimal() and int(version) > FORMAT:
        raise InputError(
            f"the baseline has format {version}, and this pytest-msd reads format {FORMAT}. "
            "Upgrade pytest-msd."
        )
    if not is_intact:
        raise InputError(
            "the baseline does not match its checksum: it was edited, damaged, or merged from "
            f"two branches. {_HOW_TO_RESOLVE}"
        )
    fields = []
    for line in header_lines:
        name, escaped = line[len("# ") :].split(": ", 1)
        fields.append((name, unescape_text(escaped)))
    return _Text(int(version), fields, table.decode().split("\n"), checksum)


def _parse_baseline(
    data: bytes, read_values: Callable[[Sequence[ValuesFile]], list[bytes]], path: Path | None
) -> Baseline:
    """Read a baseline's text.

    Args:
        data: The text.
        read_values: Returns the contents of the files that its header describes.
        path: Of the text, for a message if those later turn out to be damaged.
    """
    try:
        text = _split_text(data)
        baseline = _parse_header(text)
        fields = dict(text.header)
        key_count = len(decode_cells(fields["keys"]))
        beside = None
        if "file" in fields:
            files = read_values(text.list_values_files())
            beside = _open_values(files, fields, key_count, path)

        if "points" in fields:
            baseline.groups = parse_groups(text.table)
            baseline.sample = beside
        else:
            are_dates = fields.get("values") == "dates"
            baseline.points = beside or parse_points(
                text.table, key_count, are_dates, baseline.has_output_weights
            )
    except InputError:
        raise
    except (ValueError, KeyError, DecodeError):
        raise InputError(_DAMAGED) from None
    return baseline


def _parse_header(text: _Text) -> Baseline:
    fields = dict(text.header)
    statistics = [entry.split("=") for entry in fields["statistics"].split()]
    fingerprint, rms = fields["measurements"].split(" rms=")
    best = [entry.split(" ", 1) for name, entry in text.header if name == "best"]
    cells = [entry.split(" ", 2) for name, entry in text.header if name == "cell"]
    return Baseline(
        format=text.format,
        settings={name: fields[name] for name in _STORED_SETTINGS if name in fields},
        statistics={name: float(value) for name, value in statistics},
        measurements=fingerprint,
        rms=float(rms),
        all_measurements=fields.get("all measurements"),
        not_finite=_parse_share(fields.get("not finite")),
        has_output_weights="weights from" in fields,
        best={label: float(ratio) for ratio, label in best},
        best_total=float(fields.get("best total", 1)),
        reason=fields.get("reason"),
        matched=_parse_share(fields.get("matched")),
        cells={decode_cells(name)[0]: (float(lat), float(lon)) for lat, lon, name in cells},
        checksum=text.checksum,
    )


def _open_values(
    files: list[bytes], fields: dict[str, str], key_count: int, path: Path | None
) -> StoredPoints:
    """Return the points in some Parquet files, which are decoded when they are first needed."""
    names = decode_cells(fields["columns"])
    digest = fields["digest"]

    def list_candidates(likely_keys: PointKeys | None) -> Iterator[PointTable]:
        from pytest_msd.store.points_parquet import decode_keys, decode_numbers

        numbers = decode_numbers(files, range(key_count, len(names)))
        has_weights = "weights from" in fields
        if likely_keys and len(likely_keys) == len(numbers[0]):
            yield assemble_table(likely_keys, names[key_count:], numbers, has_weights)
        keys = decode_keys(files, names[:key_count])
        yield assemble_table(keys, names[key_count:], numbers, has_weights)

    def decode(likely_keys: PointKeys | None) -> PointTable:
        with suppress(ValueError, IndexError, OSError):
            for table in list_candidates(likely_keys):
                # An output with this digest passes unread, so it must be that of the values.
                if table.compute_digest() == digest:
                    return table
        place = f"{display_path(path)}: " if path else ""
        raise InputError(f"{place}{_DAMAGED}")

    return StoredPoints(names[:key_count], digest, decode)
