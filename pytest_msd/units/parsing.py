"""The text of a unit, taken apart into a size and the powers of base units."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache

from pytest_msd.units.symbols import COUNTED_THINGS, SUBSTANCES, TEMPERATURES, find_symbol

_LONGEST_UNIT = 100
_LARGEST_SIZE = 10**100
"""Below this, the ratio of two sizes is still a float."""
_NO_DIMENSION = ("", "1", "-", "--", "0-1", "0..1", "0 to 1")
_CHARACTERS = str.maketrans(
    {
        "\N{GREEK SMALL LETTER MU}": "u",
        "\N{MINUS SIGN}": "-",
        "\N{EN DASH}": "-",
        "\N{MIDDLE DOT}": " ",
        "\N{DOT OPERATOR}": " ",
        "\N{MULTIPLICATION SIGN}": " ",
        "\N{COMBINING RING ABOVE}": "\N{DEGREE SIGN}",
        "_": " ",
    }
)
# Each phrase is replaced by a form that `_TERM` reads, in this order.
_PHRASES = (
    (r"(?:\bat |@ ?)25 ?(?:deg(?:rees)? ?|\u00b0)?C(?:elsius)?$", ""),
    (r"(?:\u00b0|\bdeg(?:rees?)?|\bo) ?(?:(c)(?:elsius|entigrade)?|(f)(?:ahrenheit)?|(k)(?:elvin)?)"
     r"(?=\b|d\b|days?\b)", r" deg\1\2\3"),
    (r"\u00b0", " deg "),
    (r"\bdeg(?:ree)?[ .-]d(?:ays?)?\b", "degCd"),
    (r"\bper (cent|mil|mille)\b", r"per\1"),
    (r"\bparts per million\b", "ppm"),
    (r"\bmetric tons?\b", "t"),
    (r"\bdry (?:matter|weight)\b", "DM"),
    (r"\bper\b", "/"),
    (r"\b(?:square|sq\.?) ([a-z]+)", r"\g<1>2"),
    (r"\b(?:cubic|cu\.?) ([a-z]+)", r"\g<1>3"),
    (r"(?:\^|\*\*) ?[({]?([-+]?\d)[)}]?", r"^\1"),
    # Symbols that are run together, as in 'Wm-2'. Nobody means 'ms-1' as per millisecond.
    (r"\b(W|[kM]?J|[kmu]?gC?|t|mm|[mu]?mol|m(?=s))(m|ha|s|d|day|h|yr|l)(?=\^?-\d)", r"\1 \2"),
    (r"\b10\^([-+]?\d+)", r"1e\1"),
    (r"(?<=[a-z])(co2|ch4|n2o|no3|nh4|h2o|photons?)\b", r" \1"),
)  # fmt: skip
_TERM = re.compile(
    r"(?P<slash>/)"
    r"|(?P<word>(?i:co2|ch4|n2o|no3|nh4|h2o|o2)\b|[^\W\d]+|[%#\u2030])(?:\^?(?P<power>[-+]?\d))?(?!\d)"
    r"|(?P<number>\d+(?:\.\d+)?(?:[eE][-+]?\d\d?)?)(?!\d)"
    r"|[\s.*()\[\]]|-(?=[^\W\d])"
)
# A power of a bracket, or a bracket that divides and has a division of its own.
_NESTED = re.compile(r"\)\^?[-+]?\d|/ ?\([^)]*/")
_JOINED_SUBSTANCE = re.compile(r"(.*(?:g|t|mol))(C|N|P|K|DM|DW|FW)")


@dataclass
class Unit:
    """A unit, whatever its spelling.

    Attributes:
        size: In base units.
        powers: Of the base units. A word that is not known is a base unit of its own.
        substances: What it is a mass or a number of, if it says.
        known_words: How many of its words are known units.
        unknown_words: How many are not.
    """

    size: Fraction = Fraction(1)
    powers: Counter[str] = field(default_factory=Counter)
    substances: list[str] = field(default_factory=list)
    known_words: int = 0
    unknown_words: int = 0

    @property
    def dimensions(self) -> dict[str, int]:
        """The powers that did not cancel."""
        return {base: power for base, power in self.powers.items() if power}

    @property
    def temperature(self) -> str | None:
        """Its scale, if it is a plain temperature."""
        for scale in TEMPERATURES:
            if self.size == 1 and self.dimensions == {scale: 1}:
                return scale
        return None

    def measures_same_as(self, other: "Unit") -> bool:
        """Tell whether a factor is all that could lie between two units."""
        if self.substances and other.substances and self.substances != other.substances:
            return False
        if self.dimensions != other.dimensions:
            return False
        # Either of kg/kg and m3/m3 may be written as 1, but they are not each other.
        are_ratios = not self.dimensions and self.powers and other.powers
        return not are_ratios or self.powers.keys() == other.powers.keys()


@lru_cache(maxsize=1024)
def parse_unit(text: str) -> Unit | None:
    """Return the unit that a text spells, or None if it does not have the form of one.

    All that follows a slash divides, since 'MJ/m2.d' is always meant as MJ m-2 d-1.
    """
    if len(text) > _LONGEST_UNIT:
        return None
    text = _normalise_spelling(text)
    if text.strip("()[]") in _NO_DIMENSION:
        return Unit(known_words=1)
    terms = list(_TERM.finditer(text))
    if sum(len(term[0]) for term in terms) < len(text) or _NESTED.search(text):
        return None

    unit = Unit()
    sign = 1
    follows_amount = False
    for term in terms:
        if term["slash"]:
            sign = -1
            follows_amount = False
        elif term["number"]:
            factor = Fraction(term["number"])
            if factor == 0:
                return None
            unit.size *= factor**sign
        elif term["word"]:
            word = term["word"]
            if follows_amount and _is_substance(word) and not term["power"]:
                unit.substances.append(SUBSTANCES[word.lower()])
            else:
                follows_amount = _multiply_by_word(unit, word, sign * int(term["power"] or 1))
    if max(unit.size, 1 / unit.size) > _LARGEST_SIZE:
        return None
    return unit


def _normalise_spelling(text: str) -> str:
    # This form also turns superscripts into digits, and the micro sign into a mu.
    text = unicodedata.normalize("NFKC", text).translate(_CHARACTERS)
    text = " ".join(text.split())
    for phrase, replacement in _PHRASES:
        text = re.sub(phrase, replacement, text, flags=re.IGNORECASE)
    return text.strip()


def _is_substance(word: str) -> bool:
    return word.lower() in SUBSTANCES


def _multiply_by_word(unit: Unit, word: str, power: int) -> bool:
    """Multiply a unit by a power of a word, and tell whether that is a mass or an amount."""
    symbol = find_symbol(word)
    joined = _JOINED_SUBSTANCE.fullmatch(word)
    if symbol is None and joined and find_symbol(joined[1]):
        symbol = find_symbol(joined[1])
        unit.substances.append(SUBSTANCES[joined[2].lower()])

    if symbol is None:
        name = word.lower().removesuffix("s") or word
        # 'plants/m2' is '/m2', but 'g/plant' is not 'g'.
        if name in COUNTED_THINGS and power == 1:
            unit.substances.append(name)
            unit.known_words += 1
        else:
            unit.powers[name] += power
            unit.unknown_words += 1
        return False

    unit.known_words += 1
    unit.size *= symbol.size**power
    for base, own_power in symbol.powers.items():
        unit.powers[base] += own_power * power
    return symbol.powers in ({"g": 1}, {"mol": 1})
