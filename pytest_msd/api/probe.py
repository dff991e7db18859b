"""Call a user's model with some of its inputs changed, and read one output as numbers."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pytest_msd.api.values import is_pandas, is_xarray, to_floats
from pytest_msd.errors import InputError, listing, suggestion
from pytest_msd.tables.table import Floats
from pytest_msd.text import shorten


class ModelProbe:
    """A function of keyword arguments or of one dict, with the inputs about which it is probed.

    Args:
        model: The function.
        inputs: The value of each input while it is not changed.
        output: Which of several named outputs to read, or None if there is only one.
        varied: The inputs that will be changed, where some of them may be absent from `inputs`.
    """

    def __init__(
        self,
        model: Callable[..., Any],
        inputs: Mapping[str, Any],
        output: str | None,
        varied: Sequence[str] = (),
    ) -> None:
        if not callable(model) or not isinstance(inputs, Mapping):
            raise InputError("give the model as a function, and inputs as a dict of its arguments.")
        self._model = model
        self._inputs = inputs
        self._output = output
        self._takes_dict = _needs_one_dict(model, inputs, varied)

    def run(self, changed: Mapping[str, Any]) -> Floats:
        """Return the output with these inputs changed. It is finite, and not empty."""
        settings = [f"{name}={format_input(value)}" for name, value in changed.items()]
        setting = listing(settings) if settings else "the inputs as given"
        # A model that works in place must not change the inputs of the next run.
        arguments = _copy_data({**self._inputs, **changed})
        try:
            result = self._model(arguments) if self._takes_dict else self._model(**arguments)
        except Exception as error:
            manner = " on one dict" if self._takes_dict else ""
            error.add_note(f"The model was run{manner} with {setting}.")
            raise

        subject = f"the model's output for {setting}"
        # A copy, since the model may write its next output into the same array.
        values = np.array(to_floats(self._pick_output(result), subject))
        if values.size == 0 or not np.isfinite(values).all():
            raise InputError(
                f"{subject} is empty, None, NaN or infinite. It must be finite numbers."
            )
        return values

    def sweep(self, name: str, values: Iterable[Any]) -> Floats:
        """Return the output for each value of one input, stacked along a new first axis."""
        outputs = [self.run({name: value}) for value in values]
        if len({output.shape for output in outputs}) > 1:
            raise InputError(
                f"the shape of the model's output changes with {name}. "
                "Return one number, such as a total or the last value."
            )
        return np.stack(outputs)

    def _pick_output(self, result: Any) -> Any:
        if self._output is None:
            if isinstance(result, Mapping) or hasattr(result, "columns"):
                names = listing(getattr(result, "columns", result))
                raise InputError(f"the model returns {names}. Say which to judge, with output=.")
            return result
        try:
            return result[self._output]
        except (LookupError, TypeError, ValueError):
            if hasattr(result, self._output):
                return getattr(result, self._output)
        keys = result.keys() if hasattr(result, "keys") else []
        advice = suggestion(self._output, [str(key) for key in keys])
        raise InputError(f"the model has no output {self._output!r}. {advice}")


def is_numeric(value: Any) -> bool:
    """Tell whether an input is a real number, or a list or array of them. A bool is not."""
    if isinstance(value, list | tuple):
        return len(value) > 0 and all(is_numeric(item) for item in value)
    if type(value) in (int, float):
        return True
    dtype = getattr(value, "dtype", None)
    return getattr(dtype, "kind", None) in ("f", "i", "u")


def format_input(value: Any) -> str:
    """Write the value of an input on one short line."""
    if isinstance(value, float):
        return f"{value:.10g}"
    return shorten(" ".join(str(value).split()), 40)


def _copy_data(value: Any) -> Any:
    """Copy arrays, data frames, and the dicts and lists that hold them. Share all else."""
    if type(value) is dict:
        return {key: _copy_data(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_copy_data, value))
    if is_pandas(value) or is_xarray(value):
        return value.copy(deep=True)
    if isinstance(value, np.ndarray):
        # A compiled model may need Fortran's order.
        return value.copy(order="K")
    if is_numeric(value) and hasattr(value, "copy"):
        return value.copy()
    return value


def _needs_one_dict(
    model: Callable[..., Any], inputs: Mapping[str, Any], varied: Sequence[str]
) -> bool:
    """Tell whether the model must be called as `model(inputs)`. Raise if no call can work."""
    try:
        signature = inspect.signature(model)
    except ValueError:
        # A compiled function may have no signature to check.
        return False
    for name in varied:
        if name not in inputs and name not in signature.parameters:
            raise InputError(f"vary names {name!r}, which is no input. {suggestion(name, inputs)}")

    calls = [{**inputs, name: None} for name in varied] if varied else [dict(inputs)]
    for keywords in calls:
        fault = _find_fault_in_call(signature, [], keywords)
        if fault is None:
            continue
        names_no_input = keywords.keys().isdisjoint(signature.parameters)
        if names_no_input and _find_fault_in_call(signature, [keywords], {}) is None:
            return True
        raise InputError(
            f"the model is called as model(**inputs), which fails: {fault}. "
            f"Its arguments are: {listing(signature.parameters)}."
        )
    return False


def _find_fault_in_call(
    signature: inspect.Signature, positional: list[Any], keywords: dict[str, Any]
) -> str | None:
    """Say why these arguments do not fit a signature, or return None if they do."""
    try:
        signature.bind(*positional, **keywords)
    except TypeError as error:
        return str(error)
    return None
