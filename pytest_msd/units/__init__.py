"""The units that files state: whether two are one, and if not, what would convert between them.

Nothing here converts a value. A unit that is not known is still compared, word by word.
"""

from fractions import Fraction

_LARGEST_PLAIN_TERM = 10**6
"""A fraction whose terms are larger than this reads better as a decimal."""


def is_same_unit(first: str, second: str) -> bool:
    """Tell whether two texts spell one unit, as 'kg/ha' and 'kg ha-1' do."""
    return first == second or find_conversion(first, second) == {}


def has_arbitrary_zero(text: str) -> bool:
    """Tell whether a unit is one of temperature, of which a percentage says little."""
    from pytest_msd.units.parsing import parse_unit

    unit = parse_unit(text)
    return bool(unit and unit.temperature)


def is_unit(text: str) -> bool:
    """Tell a unit such as 'g/plant' from a remark such as 'observed' or '0-30 cm'."""
    from pytest_msd.units.parsing import parse_unit

    unit = parse_unit(text)
    if unit is None or not unit.known_words:
        return False
    # One known word may be chance, as in 'model A'.
    return unit.known_words > unit.unknown_words or any(sign in text for sign in "/%-")


def find_conversion(source: str, target: str) -> dict[str, str] | None:
    """Return the `scale` and `offset` that take values to another unit, as msd.yaml has them.

    Args:
        source: The unit that the values are in.
        target: The unit that they should be in.

    Returns:
        Only the keys that are needed, and so none for two spellings of one unit. None if the
        units are of different kinds, or are not known.
    """
    # Most files state no unit or the same text, and do not pay for the tables.
    from pytest_msd.units.parsing import parse_unit
    from pytest_msd.units.symbols import TEMPERATURES

    old = parse_unit(source)
    new = parse_unit(target)
    if old is None or new is None:
        return {} if source.split() == target.split() else None

    offset = Fraction(0)
    if old.temperature and new.temperature:
        old_degree, old_zero = TEMPERATURES[old.temperature]
        new_degree, new_zero = TEMPERATURES[new.temperature]
        scale = old_degree / new_degree
        offset = (old_zero - new_zero) / new_degree
    elif old.measures_same_as(new):
        scale = old.size / new.size
    else:
        return None

    keys = {}
    if scale != 1:
        keys["scale"] = _format_fraction(scale)
    if offset != 0:
        keys["offset"] = _format_fraction(offset)
    return keys


def _format_fraction(value: Fraction) -> str:
    decimal = f"{float(value):.12g}"
    is_exact = Fraction(decimal) == value
    if is_exact or max(abs(value.numerator), value.denominator) > _LARGEST_PLAIN_TERM:
        return decimal
    return str(value)
