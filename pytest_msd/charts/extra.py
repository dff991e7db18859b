"""The [report] extra, which figures and the HTML report need."""

from importlib.util import find_spec

from pytest_msd.errors import InputError


def require_extra() -> None:
    """Refuse to go on without the packages of the extra. This imports neither."""
    if missing := [name for name in ("matplotlib", "Jinja2") if not find_spec(name.lower())]:
        raise InputError(
            f"figures and HTML reports need {' and '.join(missing)}, from the [report] extra. "
            "Install it with: python -m pip install matplotlib Jinja2"
        )
