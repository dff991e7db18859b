"""Whether a stated size, factor or lag is that of the data. Nothing here uses the product."""

import math
import re

import numpy as np

NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e[+-]\d+)?"
SIZE = (
    r"(?:no higher or lower|no earlier or later|no mean change|"
    rf"{NUMBER}%?(?: \S+)? (?:higher|lower|later|earlier|either way))"
)
LAG = rf"(?P<length>{NUMBER}) (?P<unit>minute|hour|day)s? (?P<way>late|early|later|earlier)"
_DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1}


class UntrueError(Exception):
    """A statement that the data do not bear out."""


class UnreadError(Exception):
    """A statement that the checker has no rule for."""


def require(condition, fault):
    if not condition:
        raise UntrueError(fault)


def to_number(text):
    return float(text.replace(",", ""))


def require_count(text, count):
    require(to_number(text) == count, f"{text} should be {count}")


def half_unit(value, digits):
    """Return half a unit in the last of so many digits."""
    return 0.5001 * 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits) if value else 0.0


def require_amount(stated, value):
    require(abs(stated - value) <= half_unit(stated, 3), f"{stated:g} should be {value:.4g}")


def require_size(text, points, rows, combine=None):
    """Check a size such as '9% lower' against the mean change of some points.

    With `combine`, `rows` are several sets of points, and it makes one number of their changes.
    """
    is_share = "%" in text.split()[0]

    def measure(inside):
        delta = points.delta[inside]
        if text.endswith("either way"):
            delta = abs(delta)
        return 100 * delta.sum() / points.old[inside].sum() if is_share else delta.mean()

    value = combine([measure(each) for each in rows]) if combine else measure(rows)
    if text.startswith("no "):
        scale = 1e-8 * abs(points.delta).mean()
        require(abs(value) <= scale, f"the mean change is {value:.4g}")
        return
    stated = to_number(re.match(NUMBER, text)[0])
    if text.endswith(("lower", "earlier")):
        stated = -stated
    if not is_share:
        require_amount(stated, value)
        return
    require(points.old.min() >= 0, "a percentage of values that can be negative")
    slack = 0.5001 if 10 <= abs(stated) < 1e6 else half_unit(stated, 2)
    require(abs(stated - value) <= slack, f"{stated:g}% should be {value:.4g}%")


def check_factor(stated, shape, delta, slack=None):
    """Check a factor on a shape by least squares, and return the change that it makes."""
    growth = shape @ delta / (shape @ shape)
    if slack is None:
        slack = min(half_unit(stated, 3), half_unit(stated - 1, 2))
    require(abs(1 + growth - stated) <= slack, f"the factor is {1 + growth:.5g}")
    return growth * shape


def check_straight_line(predicate, points, rows):
    """Check an offset or a factor at some points, and return the change that it makes there."""
    old, delta = points.old[rows], points.delta[rows]
    words, is_slip, _ = predicate.removeprefix("is ").partition(", a likely unit slip")
    if re.fullmatch(SIZE, words):
        require_size(words, points, rows)
        require(not is_slip or abs(abs(delta.mean()) - 273.15) < 0.5, "it is no unit slip")
        return np.full(len(old), delta.mean())
    if words == "now zero":
        require(not points.new[rows].any(), "some values are not zero")
        return -old
    if words == "now constant":
        require(np.ptp(points.new[rows]) <= 1e-4 * np.ptp(old), "it varies")
        return delta
    if words == "has changed sign":
        return check_factor(-1, old, delta, 1e-3)
    found = re.fullmatch(rf"(multiplied|divided) by ({NUMBER})", words)
    if not found:
        raise UnreadError(predicate)
    factor = to_number(found[2]) if found[1] == "multiplied" else 1 / to_number(found[2])
    return check_factor(factor, old, delta, 5e-3 * factor if is_slip else None)


def read_lag(found):
    """Return a matched lag in days, and how far rounding may have moved it."""
    length = to_number(found["length"])
    slack = 0.5 if length >= 10 else half_unit(length, 2)
    sign = 1 if found["way"].startswith("late") else -1
    return sign * length * _DAYS[found["unit"]], slack * _DAYS[found["unit"]]


def check_lag(found, points, share=None):
    """Check that a lag explains the stated percentage of the change, or else over half of it."""
    lag, slack = read_lag(found)
    # Either output may be the one that is moved.
    for shift in points.shift_today_back, points.shift_baseline_on:
        shares = []
        for nearby in lag, lag - slack, lag + slack, lag - slack / 2, lag + slack / 2:
            fitted = shift(nearby)
            if 2 * np.isfinite(fitted).sum() >= len(fitted):
                shares.append(points.share_explained(fitted))
            if shares and share is None and max(shares) >= 50:
                return
            if (
                shares
                and share is not None
                and min(shares) < share + 1
                and max(shares) > share - 0.1
            ):
                return
    raise UntrueError(
        f"the lag explains {points.share_explained(points.shift_today_back(lag)):.1f}%"
    )


def check_smoother(points):
    old, new = (points.measure_roughness(each) / each.std() for each in (points.old, points.new))
    require(new < old, "its steps are no smaller for its spread")


def check_uneven(found, points):
    """Check that the best lag differs between the early and late, or low and high, points."""
    lag, _ = read_lag(found)
    lags = lag * np.linspace(0, 3, 31)
    errors = np.array([(points.shift_today_back(each) - points.delta) ** 2 for each in lags])
    is_known = np.isfinite(errors[:21]).all(axis=0)
    errors = np.where(np.isfinite(errors), errors, np.inf)
    for values in points.read("age").to_numpy(), points.old, points.shift_today_back(lag):
        is_high = values > np.median(values[is_known])
        low, high = (
            errors[:, is_known & half].sum(axis=1).argmin() for half in (~is_high, is_high)
        )
        if low != high:
            return
    raise UntrueError("the lag is the same throughout")
