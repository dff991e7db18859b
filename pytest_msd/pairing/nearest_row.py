"""The row of output that a point with no row was most likely meant to have."""

from difflib import get_close_matches

import numpy as np

from pytest_msd.pairing.output import Output
from pytest_msd.pairing.resampled_output import ResampledOutput
from pytest_msd.tables.labels import key_at, label_texts, sort_labels, text_at
from pytest_msd.tables.table import Floats, Labels
from pytest_msd.text import format_cell

_WRONG_KEY = 10
"""What a key that differs adds to a row's distance. How much it differs adds at most 1 more."""
_MOST_TIES = 100
_MOST_SPELLINGS = 5000


def describe_nearest_row(output: Output, point: int) -> str:
    """Name the row of output that has the most keys of a point, and is closest in the rest."""
    least_distance = np.inf
    nearest_key = ""
    for batch in output.batches([]):
        keys = {name: sort_labels(batch.labels[column]) for name, column in output.keys.items()}
        distances = np.where(output.selected(batch), 0.0, np.inf)
        for name, labels in keys.items():
            wanted = output.measurements.points.keys[name]
            codes = output.matchers[name].codes(labels, output.table.origin)
            # An empty cell has the code -1, and so takes the distance that is appended.
            apart = np.append(_label_distances(labels, wanted, point), 1.0)[labels.codes]
            distances += np.where(codes == wanted.codes[point], 0, _WRONG_KEY + apart)

        least = float(distances.min(initial=np.inf))
        if least < np.inf:
            # Ties go to the first key in the alphabet, so that the rows' order does not matter.
            rows = np.flatnonzero(distances == least)[:_MOST_TIES].tolist()
            key = min(key_at(keys, row) for row in rows)
            least_distance, nearest_key = min((least_distance, nearest_key), (least, key))

    if not nearest_key:
        return "The output has no rows"
    return f"The nearest simulated key is {nearest_key}"


def describe_missing_step(output: Output, point: int) -> str | None:
    """Name the step that keeps a resampled output from covering a point's period, if one does."""
    table = output.table
    if not isinstance(table, ResampledOutput):
        return None
    for holes in table.holes:
        is_point = output.locate(holes.batch, output.measurements.points) == point
        if is_point.any():
            return table.describe_hole(holes, int(is_point.argmax()))
    return None


def _label_distances(labels: Labels, wanted: Labels, point: int) -> Floats:
    """Return, from 0 to 1, how far each distinct label is from that of a point."""
    kinds = {labels.values.dtype.kind, wanted.values.dtype.kind}
    if kinds == {"M"} or kinds <= {"i", "f"}:
        apart = abs(labels.values - wanted.values[wanted.codes[point]]).astype(np.float64)
        # The logarithm of any float is under 1,000.
        return np.asarray(np.log1p(apart) / 1000)

    spellings = label_texts(labels._replace(values=labels.values[:_MOST_SPELLINGS]))
    # Matching long texts takes quadratic time.
    texts = [format_cell(text) for text in spellings]
    distances = np.ones(len(labels.values))
    for text in get_close_matches(format_cell(text_at(wanted, point)), texts, n=1, cutoff=0.3):
        distances[texts.index(text)] = 0.5
    return distances
