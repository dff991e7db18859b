from pathlib import Path

import pytest

from pytest_msd import InputError
from tests.support import parse_config


@pytest.fixture
def parse():
    """Return the cases of a YAML text."""

    def cases(text):
        data = text if isinstance(text, bytes) else text.encode()
        return parse_config(data, Path("project/msd.yaml"), "msd.yaml").cases

    return cases


@pytest.fixture
def refusal(parse):
    """Return the message with which a YAML text is refused."""

    def message(text):
        with pytest.raises(InputError) as caught:
            parse(text)
        return str(caught.value)

    return message


@pytest.fixture
def write():
    """Return a file with the case 'soy' and its variable 'lai', and one more line for each.

    The case's line is line 5, and the variable's is line 8. Semicolons part several lines.
    """

    def text(case="", variable="drift: on", keys="[site, date]", measured="plots.csv"):
        case, variable = case.replace("; ", "\n    "), variable.replace("; ", "\n        ")
        return (
            f"cases:\n  soy:\n    measured: {measured}\n    keys: {keys}\n    {case}\n"
            f"    variables:\n      lai:\n        {variable}\n"
        )

    return text
