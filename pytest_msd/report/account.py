"""How one variable's output moved, in words and in a table of the classes that changed alike."""

import math
from collections.abc import Sequence

from pytest_msd.accountdata import Cause, ChangeClass
from pytest_msd.errors import listing
from pytest_msd.overall import LEAST_CHANGE, has_changed
from pytest_msd.report.digest import list_drift_groups
from pytest_msd.results import Drift, GroupResult, VariableResult
from pytest_msd.text import (
    WIDTH,
    measure_columns,
    number,
    number_pair,
    shorten,
    table,
    with_unit,
    wrap,
)

_FEWEST_GROUPS = 5
"""Fewer groups than this are read one by one, and need no summary."""
_LONGEST_UNIT = 12
_LONGEST_CLASS_IN_A_ROW = 32
_MOST_GROUPS_IN_A_ROW = 3
_LEAST_OPPOSITE_WEIGHT = 0.1
_BETWEEN_DIMENSIONS = "; "


def find_cause(drift: Drift | None) -> Cause | None:
    """Return how the output moved, or None if it did not."""
    if drift is None or drift.cause is None:
        return None
    # Release 1.0 saved a cause for an output that had not moved.
    if drift.cause.text.startswith("the output has not changed"):
        return None
    return drift.cause


def has_output_moved(drift: Drift) -> bool:
    """Tell whether anything shows that the output differs from its baseline's."""
    return drift.moved is not None or find_cause(drift) is not None or drift.status != "unchanged"


def summarise_change(drift: Drift | None) -> str:
    """Return the change of the output in a few words, or nothing if there is no account of it."""
    cause = find_cause(drift)
    if cause is None:
        return ""
    return cause.summary or cause.text


def summarise_variation(variable: VariableResult) -> str:
    """Say where the bulk of an uneven change lies, as in '-84% at month=8..12'.

    The text is empty if the summary of the change has said that already.
    """
    cause = find_cause(variable.drift)
    if cause is None or cause.kind != "profile":
        return ""
    names = [name for name in cause.along if name != "lag"]
    moved = variable.drift.moved if variable.drift else None
    if not names and moved and moved.within:
        groups = moved.within[0]
        if groups.grouping not in cause.summary and len(groups.labels) <= _MOST_GROUPS_IN_A_ROW:
            return f"only in {listing(groups.labels)}"
    if all(name in summarise_change(variable.drift) for name in names):
        return ""
    # The labels of two dimensions are too long for a row.
    if len(names) > 1 or len(cause.classes) < 2:
        return f"differs by {' and '.join(names)}"

    parts = []
    for each in _pick_main_classes(cause.classes):
        if each.ratio is None:
            change = with_unit(number(each.mean, 3, "+"), variable.unit)
        else:
            change = _format_ratio(each.ratio)
        parts.append(f"{change} at {_shorten_label(each.label, _LONGEST_CLASS_IN_A_ROW)}")
    return " but ".join(parts)


def _pick_main_classes(classes: Sequence[ChangeClass]) -> list[ChangeClass]:
    """Return the class that holds most of the change, and any that holds much the other way."""

    def weigh_class(each: ChangeClass) -> float:
        change = each.mean if each.ratio is None else each.ratio
        return each.n * change * change

    # The class of all the groups that are left over names no place.
    classes = [each for each in classes if not each.label.endswith("=(others)")]
    first = max(classes, key=weigh_class)
    opposite = [each for each in classes if each.mean * first.mean < 0]
    second = max(opposite, key=weigh_class, default=None)
    if second and weigh_class(second) >= _LEAST_OPPOSITE_WEIGHT * weigh_class(first):
        return [first, second]
    return [first]


def list_statements(drift: Drift | None) -> list[tuple[str, str]]:
    """Return the sentences of the account, each after its label. There are none without a cause."""
    cause = find_cause(drift)
    if drift is None or cause is None:
        return []
    if cause.kind == "profile":
        return [("Change", f"{cause.text}.")]
    statements = [("Likely cause", f"{cause.text}.")]
    if drift.moved and drift.moved.text and drift.moved.text not in cause.text:
        statements.append(("Output", f"{drift.moved.text}."))
    return statements


def describe_change(variable: VariableResult, *, with_classes: bool = True) -> list[str]:
    """Return the account of a variable's change as lines of text."""
    lines = []
    for label, text in list_statements(variable.drift):
        lines += wrap(f"{label}: {text}", most=6)
    if with_classes:
        lines += _lay_out_classes(list_class_cells(variable))
    return lines


def list_class_cells(variable: VariableResult) -> list[list[str]]:
    """Return a header and a row for each class, or nothing unless there are several classes.

    The columns are the label, the number of points, the change of the output, and that of MSD.
    """
    cause = find_cause(variable.drift)
    if cause is None or len(cause.classes) < 2:
        return []
    classes = cause.classes
    moved = [each for each in classes if each.mean or each.msd]
    # The cause has named the one class that moved, and given its size.
    if cause.kind in ("group", "points") and len(moved) < 2:
        return []
    ratios = [each.ratio for each in classes if each.ratio is not None]
    heading = "output"
    if len(ratios) == len(classes):
        changes = [_format_ratio(ratio) for ratio in ratios]
    else:
        changes = _format_alike([each.mean for each in classes])
        # The output is described before any transform, so this is not the unit of the scores.
        if variable.unit:
            heading += f" ({shorten(variable.unit, _LONGEST_UNIT)})"
    parts = _format_alike([each.msd for each in classes])

    rows = [["", "n", heading, "adds to MSD"]]
    for each, change, part in zip(classes, changes, parts, strict=True):
        rows.append([each.label, str(each.n), change, part])
    return rows


def _format_ratio(ratio: float) -> str:
    if ratio == 0:
        return "0%"
    if abs(ratio) < 0.095:
        return f"{100 * ratio:+.2g}%"
    return f"{100 * ratio:+.0f}%"


def _format_alike(values: Sequence[float]) -> list[str]:
    """Write changes with the same decimals, which give the largest three digits."""
    largest = max(abs(value) for value in values)
    texts = []
    for value in values:
        if abs(value) <= 1e-9 * largest:
            texts.append("0")
        elif not 1e-3 <= largest < 1e9:
            texts.append(f"{value:+.2g}")
        else:
            decimals = max(0, 2 - math.floor(math.log10(largest)))
            if round(value, decimals) == 0:
                # Zeros would say that these points did not move.
                texts.append(f"{value:+.1g}")
            else:
                texts.append(f"{value:+.{decimals}f}")
    return texts


def _lay_out_classes(cells: list[list[str]]) -> list[str]:
    """Set the classes side by side if they share one dimension and fit, and else one to a line."""
    if not cells:
        return []
    header, *rows = cells
    labels, _, changes, parts = zip(*rows, strict=True)
    dimension = labels[0].partition("=")[0]
    prefix = f"{dimension}="
    if all(label.startswith(prefix) and _BETWEEN_DIMENSIONS not in label for label in labels):
        values = [label.removeprefix(prefix) for label in labels]
        lines = table(
            [[f"  {dimension}", *values], [f"  {header[2]}", *changes], [f"  {header[3]}", *parts]]
        )
        if max(len(line) for line in lines) <= WIDTH:
            return lines

    room = WIDTH - len("  ") - sum(width + 2 for width in measure_columns(cells)[1:])
    return table([[f"  {_shorten_label(label, room)}", *numbers] for label, *numbers in cells])


def _shorten_label(label: str, width: int) -> str:
    """Fit a class's label in a width, by cutting its longest list of values first."""
    parts = label.split(_BETWEEN_DIMENSIONS)
    longest = max(range(len(parts)), key=lambda index: len(parts[index]))
    excess = len(label) - width
    if excess > 0:
        kept = parts[longest][: max(0, len(parts[longest]) - excess - len(",..."))]
        whole_values = kept.rpartition(",")[0]
        if whole_values:
            parts[longest] = f"{whole_values},..."
    return shorten(_BETWEEN_DIMENSIONS.join(parts), width)


def summarise_groups(variable: VariableResult) -> str:
    """Say how many groups are worse and how the typical one did, or nothing if there are few."""
    groups = _find_summarised_groups(variable)
    return _summarise_grouping(groups, variable.dated) if groups else ""


def describe_contrary_groups(variable: VariableResult) -> str:
    """Say that most groups went one way while the total went the other, or else nothing.

    The total is ruled by the groups with the largest values, such as the main stem of a river.
    """
    groups = _find_summarised_groups(variable)
    if variable.drift is None or not groups or not has_changed(variable.drift):
        return ""
    worse, better = _count_worse_and_better(groups)
    count, word = (better, "better") if variable.drift.change > 0 else (worse, "worse")
    if 2 * count <= len(groups):
        return ""
    return f"but {count} of {len(groups)} {_name_groups(groups[0])} are {word}"


def _find_summarised_groups(variable: VariableResult) -> list[GroupResult]:
    """Return the groups of the first grouping that has many, if the output has moved."""
    drift = variable.drift
    if drift is None or not has_output_moved(drift):
        return []
    by_grouping: dict[str, list[GroupResult]] = {}
    for group in list_drift_groups(variable):
        if group.baseline:
            by_grouping.setdefault(group.grouping, []).append(group)
    return next((groups for groups in by_grouping.values() if len(groups) >= _FEWEST_GROUPS), [])


def _count_worse_and_better(groups: Sequence[GroupResult]) -> tuple[int, int]:
    msds = [(group.baseline["msd"], group.statistics["msd"]) for group in groups if group.baseline]
    worse = sum(1 for old, new in msds if new > (1 + LEAST_CHANGE) * old)
    better = sum(1 for old, new in msds if old > (1 + LEAST_CHANGE) * new)
    return worse, better


def _summarise_grouping(groups: Sequence[GroupResult], dated: bool) -> str:
    scores = [(group.baseline or {}, group.statistics) for group in groups]
    worse, _ = _count_worse_and_better(groups)
    verb = "is" if worse == 1 else "are"
    text = f"{worse} of {len(groups)} {_name_groups(groups[0])} {verb} worse"

    kges = [(old.get("kge", math.nan), new.get("kge", math.nan)) for old, new in scores]
    pairs = [pair for pair in kges if math.isfinite(sum(pair))]
    statistic = "KGE"
    # KGE needs a true zero, and a median of the groups that happen to have one would mislead.
    if dated or len(pairs) < len(groups):
        pairs = [(math.sqrt(old["msd"]), math.sqrt(new["msd"])) for old, new in scores]
        statistic = "RMSD"
    from statistics import median

    before = median(old for old, _ in pairs)
    after = median(new for _, new in pairs)
    return f"{text}; median {statistic} {number_pair(before, after, 2)}"


def _name_groups(group: GroupResult) -> str:
    """Return a plural for the groups of one grouping, such as 'basins' or 'groups of EXNAME'."""
    name = group.grouping if "," in group.grouping else group.label.partition("=")[0]
    is_plain_word = name.isascii() and name.isalpha() and name.islower() and len(name) > 2
    if not is_plain_word or name.endswith(("s", "x", "ch", "sh")):
        return f"groups of {shorten(name, 20)}"
    if name.endswith("y") and name[-2] not in "aeiou":
        return f"{name[:-1]}ies"
    return f"{name}s"
