"""How a model answers a change in one input at a time, where nothing need be measured."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from pytest_msd.api.inputs import numbers
from pytest_msd.api.settings import number_of, probability
from pytest_msd.errors import InputError, listing, public, suggestion
from pytest_msd.tables.table import Floats, Mask
from pytest_msd.text import number, shorten, table, wrap

_EXPECTATIONS = {
    "increasing": "rise with",
    "decreasing": "fall with",
    "peak": "rise and then fall with",
    "constant": "stay constant with",
}


class Elasticities(dict[str, Any]):
    """Each input's elasticity, the largest first. For an array of outputs, each is an array."""

    def __repr__(self) -> str:
        rows = [[shorten(name, 40), _span(value, "+")] for name, value in self.items()]
        return "\n".join(table([["input", "elasticity"], *rows]))


class _Model(NamedTuple):
    """A function of keyword arguments or of one dict, with the point at which it is probed."""

    function: Callable[..., Any]
    inputs: Mapping[str, Any]
    output: str | None
    takes_dict: bool = False

    def run(self, **changed: Any) -> Floats:
        place = listing(f"{k}={_text(v)}" for k, v in changed.items()) or "the inputs as given"
        # A model that works in place must not change the arrays of the next run.
        arguments = {name: _copy(value) for name, value in {**self.inputs, **changed}.items()}
        try:
            result = self.function(arguments) if self.takes_dict else self.function(**arguments)
        except Exception as error:
            error.add_note(f"The model was run{' on one dict' * self.takes_dict} with {place}.")
            raise
        name = f"the model's output for {place}"
        values = np.array(numbers(self._chosen(result), name))
        if not values.size or not np.isfinite(values).all():
            raise InputError(f"{name} is empty, None, NaN or infinite. It must be finite numbers.")
        return values

    def runs(self, name: str, values: Iterable[Any]) -> Floats:
        outputs = [self.run(**{name: value}) for value in values]
        if len({output.shape for output in outputs}) > 1:
            raise InputError(
                f"the shape of the model's output changes with {name}. "
                "Return one number, such as a total or the last value."
            )
        return np.stack(outputs)

    def _chosen(self, result: Any) -> Any:
        if self.output is None:
            if isinstance(result, Mapping) or hasattr(result, "columns"):
                names = listing(getattr(result, "columns", result))
                raise InputError(f"the model returns {names}. Say which to judge, with output=.")
            return result
        try:
            return result[self.output]
        except (LookupError, TypeError, ValueError):
            if hasattr(result, self.output):
                return getattr(result, self.output)
        advice = suggestion(self.output, map(str, result.keys() if hasattr(result, "keys") else ()))
        raise InputError(f"the model has no output {self.output!r}. {advice}")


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

    The model is called as `model(**inputs)`, or as `model(inputs)` if its one argument is none of
    them. With the others held, an input x gives the elasticity
    (f(x (1 + step)) - f(x (1 - step))) / (2 step f(x)). An array of numbers is scaled as a whole.
    `vary` names the inputs to probe, by default all the numeric ones, and `output` picks one of
    several named outputs. For interactions and wide ranges, use a global method, as in SALib.

    >>> sensitivity(lambda rain, nitrogen: rain**2 * nitrogen, {"rain": 600, "nitrogen": 120})
    input     elasticity
    rain              +2
    nitrogen          +1
    """
    step = probability(step, "step")
    probe = _probe(model, inputs, output)
    numeric = [name for name, value in inputs.items() if _is_numeric(value)]
    names = numeric if vary is None else [vary] if isinstance(vary, str) else list(vary)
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
    base = probe.run()
    if not base.any():
        raise InputError("the model's output is zero, so it has no elasticity. Try other inputs.")
    found = {}
    for name in names:
        low, high = probe.runs(name, (_scaled(inputs[name], 1 + s) for s in (-step, step)))
        if low.shape != base.shape:
            raise InputError(
                f"the shape of the model's output changes with {name}. Return a total."
            )
        found[name] = (high - low) / (2 * step * np.where(base == 0, np.nan, base))
    order = sorted(found, key=lambda name: -np.nanmax(np.abs(found[name])))
    return Elasticities({name: found[name] if base.ndim else float(found[name]) for name in order})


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
    """Fail unless the output answers each input as it should. Return the outputs, by input.

    Each input in `vary` takes its values in turn, numbers in rising order, with the rest held at
    `inputs`. `expect` is one word, or one for each input. "increasing" never falls and somewhere
    rises, so a plateau passes and an ignored input does not. The others are "decreasing", "peak"
    and "constant". A move within `tolerance`, in the output's unit, counts as none. In an array of
    outputs no element may move the wrong way. It is one test of the dynamic and biological validity
    that Huang, Yang and Wang (2003) ask for.

    >>> def crop(rain, nitrogen):
    ...     return min(rain / 100, 2 + nitrogen / 20)
    >>> inputs = {"rain": 600, "nitrogen": 120}
    >>> assert_response(crop, inputs, vary={"nitrogen": [0, 60, 120]}, expect="increasing")
    {'nitrogen': array([2., 5., 6.])}
    """
    __tracebackhide__ = True
    if not isinstance(vary, Mapping) or not vary:
        raise InputError("vary must map an input to its values, as in {'nitrogen': [0, 60, 120]}.")
    if number_of(tolerance, "tolerance") < 0:
        raise InputError(f"tolerance cannot be negative, and is {tolerance}. Drop the sign.")
    shapes = dict(expect) if isinstance(expect, Mapping) else dict.fromkeys(vary, expect)
    if shapes.keys() != vary.keys():
        raise InputError(f"expect must have one entry for each input in vary: {listing(vary)}.")
    levels = {name: _levels(name, values, shapes[name]) for name, values in vary.items()}
    probe = _probe(model, inputs, output, list(vary))
    outputs = {name: probe.runs(name, values) for name, values in levels.items()}
    failures = [
        _failure(output or "output", name, shapes[name], levels[name], values, tolerance)
        for name, values in outputs.items()
    ]
    if any(failures):
        raise AssertionError("\n\n".join(filter(None, failures)))
    return outputs


def _probe(
    model: Callable[..., Any],
    inputs: Mapping[str, Any],
    output: str | None,
    varied: Iterable[str] = (),
) -> _Model:
    if not callable(model) or not isinstance(inputs, Mapping):
        raise InputError("give the model as a function, and inputs as a dict of its arguments.")
    try:
        signature = inspect.signature(model)
    except ValueError:
        # A compiled function may have no signature to check.
        return _Model(model, inputs, output)
    for name in varied:
        if name not in inputs and name not in signature.parameters:
            raise InputError(f"vary names {name!r}, which is no input. {suggestion(name, inputs)}")
    for call in [{**inputs, name: None} for name in varied] or [dict(inputs)]:
        if fault := _fault_in_call(signature, **call):
            if call.keys().isdisjoint(signature.parameters) and not _fault_in_call(signature, call):
                return _Model(model, inputs, output, takes_dict=True)
            raise InputError(
                f"the model is called as model(**inputs), which fails: {fault}. "
                f"Its arguments are: {listing(signature.parameters)}."
            )
    return _Model(model, inputs, output)


def _fault_in_call(signature: inspect.Signature, /, *arguments: Any, **keywords: Any) -> str | None:
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        return str(error)
    return None


def _levels(name: str, values: Any, shape: str) -> list[Any]:
    if not isinstance(shape, str) or shape not in _EXPECTATIONS:
        raise InputError(f"unknown expect {shape!r}. {suggestion(str(shape), _EXPECTATIONS)}")
    levels = list(values) if np.iterable(values) and not isinstance(values, str) else []
    if all(isinstance(level, Number) for level in levels):
        for level in levels:
            number_of(level + 0, f"a value of {name}")
        levels = sorted(set(levels))
    if len(levels) < (fewest := 3 if shape == "peak" else 2):
        raise InputError(f"vary needs {fewest} or more different values of {name}. Add some.")
    return levels


def _failure(
    subject: str, name: str, shape: str, levels: list[Any], outputs: Floats, tolerance: float
) -> str | None:
    columns = outputs.reshape(len(outputs), -1)
    wrong, moved = _departures(shape, columns, tolerance + 1e-12 * np.abs(columns).max(axis=0))
    if moved and not wrong.any():
        return None
    element = int((wrong.any(axis=0) if wrong.any() else np.ptp(columns, axis=0)).argmax())
    if outputs.ndim > 1:
        subject += str([int(i) for i in np.unravel_index(element, outputs.shape[1:])])
    column, marked = columns[:, element], wrong[:, element]
    at = int(marked.argmax())
    if wrong.any():
        fault = f"it breaks that at {name}={_text(levels[at])}"
    else:
        fault = "it has no peak" if shape == "peak" and np.ptp(column) else "it does not respond"
    # Enough digits to show the move that is blamed.
    digits = next(
        (d for d in range(4, 16) if len({number(v, d) for v in column[at - 1 : at + 1]}) > 1), 4
    )
    first = max(0, min(at - 6, len(levels) - 12))
    rows = [
        [f"  {shorten(_text(levels[i]), 24)}", number(column[i], digits), "<--" * int(marked[i])]
        for i in range(first, min(first + 12, len(levels)))
    ]
    heading = [f"  {shorten(name, 24)}", shorten(subject, 24), ""]
    sentence = f"The {subject} should {_EXPECTATIONS[shape]} {name}, but {fault}."
    return "\n".join([*wrap(sentence), *table([heading, *rows])])


def _departures(shape: str, columns: Floats, slack: Floats) -> tuple[Mask, bool]:
    """Return the outputs that break the shape, and whether any moves as the shape demands."""
    # Against the extremes so far, not the last value, so that small steps cannot add up unseen.
    highest = np.maximum.accumulate(columns)
    fell, rose = columns < highest - slack, columns > np.minimum.accumulate(columns) + slack
    if shape == "increasing":
        return fell, bool(rose.any())
    if shape == "decreasing":
        return rose, bool(fell.any())
    if shape == "constant":
        return fell | rose, True
    will_rise = columns < np.maximum.accumulate(columns[::-1])[::-1] - slack
    return fell & will_rise, bool((will_rise.any(axis=0) & fell.any(axis=0)).any())


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_is_numeric, value))
    return type(value) in (int, float) or getattr(getattr(value, "dtype", 0), "kind", "O") in "fiu"


def _scaled(value: Any, factor: float) -> Any:
    if isinstance(value, list | tuple):
        return [_scaled(item, factor) for item in value]
    return value * factor


def _copy(value: Any) -> Any:
    return value.copy() if _is_numeric(value) and hasattr(value, "copy") else value


def _text(value: Any) -> str:
    return (
        f"{value:.10g}" if isinstance(value, float) else shorten(" ".join(str(value).split()), 40)
    )


def _span(value: Any, sign: str) -> str:
    low, high = (number(float(bound(value)), 3, sign) for bound in (np.nanmin, np.nanmax))
    return low if low == high else f"{low} to {high}"
