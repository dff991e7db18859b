"""What it takes to read format 1, beyond what later formats need.

Its text is a subset of format 2, and most of its fingerprints are worked out alike. But a baseline
without values may have a hash of the sorted columns, at any size.
"""

from pytest_msd.store.points import PointKeys, finish_hash, hash_columns
from pytest_msd.tables.table import Array


def fingerprint_by_columns(keys: PointKeys, numbers: list[Array]) -> str:
    """Hash the keys of the matched points, and the numbers that the measurements give them."""
    return finish_hash(hash_columns(keys.columns.values()), numbers)
