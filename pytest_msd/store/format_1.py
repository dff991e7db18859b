"""What it takes to read format 1, beyond what later formats need.

Its text is a subset of format 2, and most of its fingerprints are worked out alike. But a baseline
without values may have a hash of the sorted columns, which no later format writes.
"""

from hashlib import sha256

from pytest_msd.store.cells import encode_cell
from pytest_msd.store.points import PointKeys, finish_hash
from pytest_msd.tables.labels import label_texts, sort_labels
from pytest_msd.tables.table import Array


def fingerprint_by_columns(keys: PointKeys, numbers: list[Array]) -> str:
    """Hash the keys of the matched points, and the numbers that the measurements give them."""
    digest = sha256()
    for key in keys.columns.values():
        labels = sort_labels(key)
        digest.update("\n".join(encode_cell(text) for text in label_texts(labels)).encode())
        digest.update(labels.codes.astype("<i4").tobytes())
    return finish_hash(digest, numbers)
