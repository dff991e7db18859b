"""Finding today's points among stored ones. Labels match as they do in a case."""

import numpy as np

from pytest_msd.spelling import fold_spelling, loose_form
from pytest_msd.store.points import PointKeys
from pytest_msd.tables.labels import cross_labels, label_texts, number_items, number_values
from pytest_msd.tables.table import Codes, Labels


def find_stored_rows(stored: PointKeys, today: PointKeys) -> Codes:
    """Return the position of each of today's points among the stored ones, or -1.

    Labels match exactly first, and then loosely but only one to one. The keys may be in another
    order or spelling.
    """
    if stored is today:
        return np.arange(len(today))
    positions = _match_rows(stored, today, loosely=False)
    is_unused = np.ones(len(stored), bool)
    is_unused[positions[positions >= 0]] = False
    unused = np.flatnonzero(is_unused)
    unfound = np.flatnonzero(positions < 0)
    if len(unused) and len(unfound):
        found = _match_rows(stored.take(unused), today.take(unfound), loosely=True)
        positions[unfound[found >= 0]] = unused[found[found >= 0]]
    return positions


def _match_rows(stored: PointKeys, today: PointKeys, loosely: bool) -> Codes:
    """Return the position of each of today's points whose keys occur once on each side, or -1."""
    by_folded_name = {fold_spelling(name): key for name, key in stored.columns.items()}
    columns = [
        _join_keys(stored.columns.get(name) or by_folded_name[fold_spelling(name)], key, loosely)
        for name, key in today.columns.items()
    ]
    size = len(stored)
    if not loosely and all(np.array_equal(key.codes[:size], key.codes[size:]) for key in columns):
        return np.arange(size)

    combinations, examples = cross_labels(columns)
    old, new = combinations[:size], combinations[size:]
    position_of = np.full(len(examples), -1)
    position_of[old] = np.arange(size)
    for side in (old, new):
        position_of[np.bincount(side, minlength=len(examples)) != 1] = -1
    return position_of[new]


def _join_keys(stored: Labels, today: Labels, loosely: bool) -> Labels:
    """Return one key's stored rows followed by today's, with one code for labels that match."""
    kind = stored.values.dtype.kind
    if kind in "iM" and (kind, stored.zoned) == (today.values.dtype.kind, today.zoned):
        # Integers and dates have only one spelling.
        codes, values = number_values(np.concatenate([stored.values, today.values]))
    else:
        texts = label_texts(stored) + label_texts(today)
        codes, values = number_items(list(map(loose_form, texts)) if loosely else texts)
    stored_codes, todays_codes = np.split(codes, [len(stored.values)])
    return Labels(np.concatenate([stored_codes[stored.codes], todays_codes[today.codes]]), values)
