"""Words for the size of a change in output, with the slips of unit that it may point to.

A factor is passed as its *growth*, the factor less 1, which keeps the digits of one near 1.
"""

import math

_ZERO_CELSIUS = 273.15
"""In kelvin."""
_LARGER_UNITS = (("second", "minute", 60), ("minute", "hour", 60), ("hour", "day", 24))
_UNIT_FACTORS = {
    24: "hours and days",
    60: "seconds, minutes, hours",
    365: "days and years",
    1440: "minutes and days",
    3600: "seconds and hours",
    86400: "seconds and days",
    86.4: "seconds and days",
    3.6: "m/s and km/h, or kWh and MJ",
    2.54: "inches and cm",
    25.4: "inches and mm",
    3.28084: "feet and metres",
    35.3147: "cubic feet and cubic metres",
    28.3168: "cubic feet and litres",
    2.20462: "pounds and kg",
    2.47105: "acres and hectares",
    4.184: "calories and joules",
    44 / 12: "C and CO2",
    180 / math.pi: "degrees and radians",
}


def describe_offset(offset: float, unit: str | None) -> str:
    """Return what an offset did to some output, as in 'is 2.5 l/s higher'."""
    text = f"is {describe_shift_of_values(offset, unit, dated=False)}"
    if abs(abs(offset) - _ZERO_CELSIUS) < 0.2:
        text += ", a likely unit slip: kelvin and Celsius"
    return text


def describe_shift_of_values(change: float, unit: str | None, dated: bool) -> str:
    """Write a difference, as in '2.5 l/s higher' or, for dates, '4 days earlier'."""
    if change == 0:
        return "no earlier or later" if dated else "no higher or lower"
    if dated:
        direction = "later" if change > 0 else "earlier"
        return f"{format_duration(_round_to_three_digits(abs(change)), 'day')} {direction}"
    direction = "higher" if change > 0 else "lower"
    return f"{format_amount(abs(change), unit)} {direction}"


def describe_share(share: float) -> str:
    """Write a relative change, as in '9.1% higher'."""
    direction = "higher" if share > 0 else "lower"
    percentage = 100 * abs(share)
    if percentage < 1e-10:
        return "no higher or lower"
    if percentage >= 1e6:
        return f"{percentage:.2g}% {direction}"
    # 100% lower would mean that nothing is left.
    if share < 0 and 99.5 <= percentage < 100:
        return f"{min(round(percentage, 1), 99.9):g}% {direction}"
    rounded = round(percentage) if percentage >= 10 else float(f"{percentage:.2g}")
    return f"{rounded:g}% {direction}"


def describe_lag(length: float, unit: str, comparative: bool = False) -> str:
    """Write a lag, as in '1 day late' or, as a `comparative`, '0.4 days later'."""
    if comparative:
        direction = "later" if length > 0 else "earlier"
    else:
        direction = "late" if length > 0 else "early"
    for smaller, larger, size in _LARGER_UNITS:
        if unit == smaller and length % size == 0:
            length, unit = length / size, larger
    rounded = round(abs(length)) if abs(length) >= 10 else float(f"{abs(length):.2g}")
    return f"{format_duration(rounded, unit)} {direction}"


def describe_scaling(growth: float) -> str:
    """Return what a factor did to some output, as in 'is multiplied by 1.08'."""
    factor = 1 + growth
    if abs(factor) < 1e-14:
        return "is now almost zero"
    if abs(factor + 1) < 1e-3:
        return "has changed sign"
    if 0 < factor < math.inf:
        slip = _describe_unit_slip(factor)
        if slip is not None:
            return slip
    return f"is multiplied by {format_factor(growth)}"


def format_factor(growth: float) -> str:
    """Write 1 + growth with enough digits to show the growth."""
    digits = 3
    if 0 < abs(growth) < 0.1:
        digits = 2 - math.floor(math.log10(abs(growth)))
    return f"{1 + growth:.{digits}g}"


def format_amount(value: float, unit: str | None) -> str:
    """Write a value to three digits, with its unit if it has one."""
    return f"{_round_to_three_digits(value):g} {unit or ''}".rstrip()


def format_duration(length: float, unit: str) -> str:
    """Write a length of time, such as '1 day' or '1.5 days'."""
    ending = "" if length == 1 else "s"
    return f"{length:g} {unit}{ending}"


def _describe_unit_slip(factor: float) -> str | None:
    """Describe a positive factor if it is a power of ten, or converts between two known units."""
    if factor > 1:
        verb, size = "multiplied", factor
    else:
        verb, size = "divided", 1 / factor
    power = round(math.log10(size))
    if power != 0 and math.isclose(size, 10.0**power, rel_tol=5e-3):
        return f"is {verb} by {10.0**power:g}, a likely unit slip"
    for known, units in _UNIT_FACTORS.items():
        if math.isclose(size, known, rel_tol=1e-3):
            return f"is {verb} by {known:.5g}, a likely unit slip: {units}"
    return None


def _round_to_three_digits(value: float) -> float:
    """Round before formatting, so that 1200 is written as such and not as 1.2e+03."""
    return float(f"{value:.3g}")
