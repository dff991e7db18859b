"""Which measurements the output does not cover."""

import re

import numpy as np

from pytest_msd.cli.guessing.joining import Columns, Files, Join
from pytest_msd.cli.guessing.names import has_role
from pytest_msd.cli.guessing.sides import question
from pytest_msd.errors import listing
from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.labels import label_texts


def describe_gaps(files: Files, keys: Columns, join: Join) -> tuple[str, bool]:
    """Say what the output lacks, and whether that is only whole levels and periods."""
    left, parts = ~join.matched, []
    for name, own in keys.items():
        key = files.key(name, own)
        codes, shown = key.labels.codes, label_texts(key.labels)
        if not len(covered := key.simulated[key.simulated >= 0]):
            continue
        if key.labels.values.dtype.kind == "M" or has_role(name, "moment", "calendar"):
            before, after = covered.min() - 1, covered.max() + 1
            lacks = {f"{name} up to {shown[before]}": codes <= before}
            lacks[f"{name} from {shown[after % len(shown)]} on"] = codes >= after
        else:
            levels = [shown[code] for code in np.unique(codes[key.lacking()])]
            _refuse_misspelt(files, name, own, levels)
            lacks = {f"{name} {listing(levels, 5)}": key.lacking()}
        for text, rows in lacks.items():
            if (left & rows).any():
                parts.append(text)
                left &= ~rows
    if left.any():
        parts.append(f"points such as {join.points.key(int(join.points.of_row[left].min()))}")
    return "; ".join(parts), not left.any()


def _refuse_misspelt(files: Files, name: str, own: str, lacking: list[str]) -> None:
    """Keep 'North.' from being excused as a site that was not simulated."""
    if not lacking or files.measured.kind(name) != "text":
        return
    known = {_letters(label): label for label in label_texts(files.simulated.labels(own))}
    for label in lacking:
        if _letters(label) in known:
            raise question(
                f"{files.measured.origin} has {name} {label!r}, which the output spells "
                f"{known[_letters(label)]!r}. Spell them alike or, if they do differ, say what "
                "share must have output with --min-matched."
            )


def _letters(label: str) -> str:
    return re.sub(r"[\W_]", "", fold_spelling(label))
