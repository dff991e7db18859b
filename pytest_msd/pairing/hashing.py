"""A hash of measurements that depends on neither their order nor their chunks.

It is the sum, modulo 2**64, of each value's bits times the hashes of its keys. Baselines store it,
so no constant here may change.
"""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from pytest_msd.spelling import fold_spelling
from pytest_msd.tables.labels import label_texts
from pytest_msd.tables.table import Array, Labels, Mask

# 2**64 over the golden ratio, which as a factor sends neighbouring numbers far apart.
_SCRAMBLING_FACTOR = 0x9E3779B97F4A7C15


def hash_key(name: str, key: Labels) -> Array:
    """Return an odd 64-bit number for each distinct label of a key, the same on every machine."""
    digests = []
    folded_name = fold_spelling(name)
    for text in label_texts(key):
        label = f"{folded_name}={text}".encode(errors="replace")
        digests.append(blake2b(label, digest_size=8).digest())
    # An even factor would shift bits of the value out of the product.
    return np.asarray(np.frombuffer(b"".join(digests), "<u8") | np.uint64(1))


def hash_values(values: Array) -> Array:
    """Return a 64-bit number for each value."""
    # Adding zero turns -0.0 into 0.0.
    bits: Array = np.add(values, 0.0, dtype=float).view(np.uint64)
    # A float's low bits are often all zero, and a product only carries bits upwards.
    bits ^= bits >> 32
    # A measured zero must count too.
    bits += 1
    return bits


def combine_sums(sums: Sequence[int]) -> int:
    """Join the sum for the measured values with that for their weights, if there are any."""
    of_values, *of_weights = sums
    return (of_values + _SCRAMBLING_FACTOR * sum(of_weights)) % 2**64


def mark_drawn(numbers: Array, share: float) -> Mask:
    """Mark about this share of some 64-bit numbers, as if at random but by their values alone."""
    draws = numbers.astype(np.uint64)
    for _ in range(2):
        draws *= _SCRAMBLING_FACTOR
        draws ^= draws >> 29
    return np.asarray((draws >> 32) < share * 2**32)
