"""How a model answers a change in one input at a time, where nothing need be measured."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Number
from typing import Any

import numpy as np

from pytest_msd.api.probe import ModelProbe, format_input, is_numeric
from pytest_msd.api.settings import require_number, require_probability
from pytest_msd.errors import InputError, listing, no_verdict_error, public, suggestion
from pytest_msd.tables.table import Floats, Mask
from pytest_msd.text import number, shorten, table, wrap

_EXPECTATIONS = {
    "increasing": "rise with",
    "decreasing": "fall with",
    "peak": "rise and then fall with",
    "constant": "stay constant with",
}
"""Each word for `expect`, and what the output should then do."""

_ROUNDING = 1e-12
"""A move below this share of the largest output counts as none."""
_MOST_ROWS = 12
_COLUMN_WIDTH = 24
_USUAL_DIGITS = 4
_MOST_DIGITS = 15


class Elasticities(dict[str, Any]):
    """Each input's elasticity, the largest first. For an array of outputs, each is an array."""

    @public
    def __bool__(self) -> bool:
        raise no_verdict_error(
            "a table of elasticities",
            "Test one of them, or use assert_response. For a plain dict, use dict(result).",
        )

    def __repr__(self) -> str:
        rows = [[shorten(name, 40), _format_range(value)] for name, value in self.items()]
        return "\n".join(table([["input", "elasticity"], *rows]))


@public
def sensitivity(
    model: Callable[..., Any],
    inputs: Mapping[str, Any],
    *,
    step: float = 0.1,
    vary: Iterable[str] | None = None,
    output: str | None = None,
) -> Elasticities:
    """Return the percentage by which the output moves for 1% of each input.

    With the others held, an input x gives the elasticity
    (f(x (1 + step)) - f(x (1 - step))) / (2 step f(x)). For interactions and wide ranges, use a
    global method, as in SALib.

    Args:
        model: A function that is called as `model(**inputs)`, or as `model(inputs)` if its one
            argument is none of the inputs.
        inputs: The value of each input, by name. An array of numbers is scaled as a whole.
        step: The share by which an input moves to either side, between 0 and 1.
        vary: The names of the inputs to probe. By default, all the numeric ones.
        output: The key, column or attribute to read, if the model returns several outputs.

    Returns:
        A dict of each input's elasticity, the largest first. If the output is an array, so is each
        elasticity, with NaN where the output is zero.

    Raises:
        InputError: If the model cannot take these inputs, an input to probe is zero or no number,
            or the output is zero, is not finite or changes its shape.

    Examples:
        >>> sensitivity(lambda rain, nitrogen: rain**2 * nitrogen, {"rain": 600, "nitrogen": 120})
        input     elasticity
        rain              +2
        nitrogen          +1
    """
    step = require_probability(step, "step")
    probe = ModelProbe(model, inputs, output)
    names = _choose_inputs(inputs, vary)
    base = probe.run({})
    if not base.any():
        raise InputError("the model's output is zero, so it has no elasticity. Try other inputs.")
    nonzero_base = np.where(base == 0, np.nan, base)

    elasticities = {}
    for name in names:
        values = [_scale_input(inputs[name], 1 - step), _scale_input(inputs[name], 1 + step)]
        low, high = probe.sweep(name, values)
        if low.shape != base.shape:
            raise InputError(
                f"the shape of the model's output changes with {name}. Return a total."
            )
        elasticity = (high - low) / (2 * step * nonzero_base)
        elasticities[name] = float(elasticity) if base.ndim == 0 else elasticity
    largest_first = sorted(elasticities, key=lambda name: -np.nanmax(np.abs(elasticities[name])))
    return Elasticities({name: elasticities[name] for name in largest_first})


@public
def assert_response(
    model: Callable[..., Any],
    inputs: Mapping[str, Any],
    *,
    vary: Mapping[str, Iterable[Any]],
    expect: str | Mapping[str, str],
    output: str | None = None,
    tolerance: float = 0.0,
) -> dict[str, Floats]:
    """Fail unless the output answers each input as it should.

    It is one test of the dynamic and biological validity that Huang, Yang and Wang (2003) ask for.
    In an array of outputs, no element may move the wrong way.

    Args:
        model: A function that is called as `model(**inputs)`, or as `model(inputs)` if its one
            argument is none of the inputs.
        inputs: The value at which each input is held while another is varied.
        vary: For each input to probe, the values that it takes in turn. Numbers are put in rising
            order, and other values keep theirs.
        expect: One word for all the inputs in `vary`, or a mapping with one for each.
            "increasing" never falls and somewhere rises, so a plateau passes and an ignored input
            does not. "decreasing" is the reverse, "peak" rises and then falls, and "constant" does
            not move.
        output: The key, column or attribute to read, if the model returns several outputs.
        tolerance: The largest move, in the output's unit, that counts as none.

    Returns:
        For each input in `vary`, the outputs at its values, along the first axis.

    Raises:
        AssertionError: If a response is not as expected, with a table of the outputs.
        InputError: If the model cannot take these inputs, `vary` has too few values, or the output
            is not finite or changes its shape.

    Examples:
        >>> def crop(rain, nitrogen):
        ...     return min(rain / 100, 2 + nitrogen / 20)
        >>> inputs = {"rain": 600, "nitrogen": 120}
        >>> assert_response(crop, inputs, vary={"nitrogen": [0, 60, 120]}, expect="increasing")
        {'nitrogen': array([2., 5., 6.])}
    """
    __tracebackhide__ = True
    if not isinstance(vary, Mapping) or not vary:
        raise InputError("vary must map an input to its values, as in {'nitrogen': [0, 60, 120]}.")
    if require_number(tolerance, "tolerance") < 0:
        raise InputError(f"tolerance cannot be negative, and is {tolerance}. Drop the sign.")
    expected = dict(expect) if isinstance(expect, Mapping) else dict.fromkeys(vary, expect)
    if expected.keys() != vary.keys():
        raise InputError(f"expect must have one entry for each input in vary: {listing(vary)}.")
    levels = {name: _read_levels(name, values, expected[name]) for name, values in vary.items()}

    probe = ModelProbe(model, inputs, output, varied=list(vary))
    outputs = {name: probe.sweep(name, levels[name]) for name in vary}

    failures = []
    for name in vary:
        failure = _judge_response(
            output or "output", name, expected[name], levels[name], outputs[name], tolerance
        )
        if failure is not None:
            failures.append(failure)
    if failures:
        raise AssertionError("\n\n".join(failures))
    return outputs


def _choose_inputs(inputs: Mapping[str, Any], vary: Iterable[str] | None) -> list[str]:
    """Return the names of the inputs to probe, each of which a relative step can move."""
    numeric = [name for name, value in inputs.items() if is_numeric(value)]
    if vary is None:
        names = numeric
    elif isinstance(vary, str):
        names = [vary]
    else:
        names = list(vary)
    if not names:
        raise InputError("there is no numeric input to vary. Give one in inputs.")
    for name in names:
        if name not in numeric:
            raise InputError(f"{name!r} is not a numeric input. {suggestion(name, numeric)}")
        if not np.any(np.asarray(inputs[name])):
            raise InputError(
                f"input {name!r} is zero, which a relative step cannot move. "
                "Give it another value, or name the other inputs in vary=."
            )
    return names


def _scale_input(value: Any, factor: float) -> Any:
    if isinstance(value, list | tuple):
        return [_scale_input(item, factor) for item in value]
    return value * factor


def _format_range(elasticity: Any) -> str:
    low = number(float(np.nanmin(elasticity)), 3, "+")
    high = number(float(np.nanmax(elasticity)), 3, "+")
    return low if low == high else f"{low} to {high}"


def _read_levels(name: str, values: Any, expected: str) -> list[Any]:
    """Return the values that an input takes, in order, if they are enough for what is expected."""
    if not isinstance(expected, str) or expected not in _EXPECTATIONS:
        advice = suggestion(str(expected), _EXPECTATIONS)
        raise InputError(f"unknown expect {expected!r}. {advice}")
    levels = list(values) if np.iterable(values) and not isinstance(values, str) else []
    if all(isinstance(level, Number) for level in levels):
        for level in levels:
            # A switch may be varied too.
            if not isinstance(level, bool):
                require_number(level, f"a value of {name}")
        levels = sorted(set(levels))
    fewest = 3 if expected == "peak" else 2
    if len(levels) < fewest:
        raise InputError(f"vary needs {fewest} or more different values of {name}. Add some.")
    return levels


def _judge_response(
    subject: str, name: str, expected: str, levels: list[Any], outputs: Floats, tolerance: float
) -> str | None:
    """Say how the response to one input is not as expected, or return None if it is.

    Args:
        subject: What to call the output.
        name: The input.
        expected: One of `_EXPECTATIONS`.
        levels: The input's values.
        outputs: The output at each of them, along the first axis.
        tolerance: The largest move that counts as none.
    """
    # A row for each level, and a column for each element of the output.
    columns = outputs.reshape(len(outputs), -1)
    slack = tolerance + _ROUNDING * np.abs(columns).max(axis=0)
    wrong, responds = _find_wrong_moves(expected, columns, slack)

    if wrong.any():
        element = int(wrong.any(axis=0).argmax())
        level = levels[int(wrong[:, element].argmax())]
        fault = f"it breaks that at {name}={format_input(level)}"
    elif not responds:
        spans = np.ptp(columns, axis=0)
        element = int(spans.argmax())
        moves = spans[element] > 0
        fault = "it has no peak" if expected == "peak" and moves else "it does not respond"
    else:
        return None

    if outputs.ndim > 1:
        index = np.unravel_index(element, outputs.shape[1:])
        subject += str([int(position) for position in index])
    sentence = f"The {subject} should {_EXPECTATIONS[expected]} {name}, but {fault}."
    lines = _tabulate_response(subject, name, levels, columns[:, element], wrong[:, element])
    return "\n".join([*wrap(sentence), *lines])


def _find_wrong_moves(expected: str, columns: Floats, slack: Floats) -> tuple[Mask, bool]:
    """Return the outputs that break the expectation, and whether any moves as it demands."""
    # Against the extremes so far, not the last value, so that small steps cannot add up unseen.
    fell = columns < np.maximum.accumulate(columns) - slack
    rose = columns > np.minimum.accumulate(columns) + slack
    if expected == "increasing":
        return fell, bool(rose.any())
    if expected == "decreasing":
        return rose, bool(fell.any())
    if expected == "constant":
        return fell | rose, True
    highest_to_come = np.maximum.accumulate(columns[::-1])[::-1]
    will_rise = columns < highest_to_come - slack
    in_valley = fell & will_rise
    has_peak = will_rise.any(axis=0) & fell.any(axis=0)
    return in_valley, bool(has_peak.any())


def _tabulate_response(
    subject: str, name: str, levels: list[Any], outputs: Floats, wrong: Mask
) -> list[str]:
    """Return a table of the levels around the first wrong output, with the wrong ones marked."""
    first_wrong = int(wrong.argmax())
    digits = _USUAL_DIGITS
    if first_wrong > 0:
        digits = _count_digits_to_differ(outputs[first_wrong - 1], outputs[first_wrong])
    start = max(0, min(first_wrong - _MOST_ROWS // 2, len(levels) - _MOST_ROWS))

    rows = [[f"  {shorten(name, _COLUMN_WIDTH)}", shorten(subject, _COLUMN_WIDTH), ""]]
    for row in range(start, min(start + _MOST_ROWS, len(levels))):
        level = shorten(format_input(levels[row]), _COLUMN_WIDTH)
        rows.append([f"  {level}", number(outputs[row], digits), "<--" if wrong[row] else ""])
    return table(rows)


def _count_digits_to_differ(before: float, after: float) -> int:
    """Return enough digits to show the move that is blamed."""
    for digits in range(_USUAL_DIGITS, _MOST_DIGITS + 1):
        if number(before, digits) != number(after, digits):
            return digits
    return _USUAL_DIGITS
