"""The files of simulators and agencies, each known by its content."""

from pytest_msd.readers.files import Format
from pytest_msd.readers.simulators import apsim, apsim_next, dssat, fluxnet, stics, usgs
from pytest_msd.readers.sqlite import is_sqlite


def _of_text(known: Format) -> Format:
    """Keep a format of text from decoding a database."""
    return known._replace(recognise=lambda file: not is_sqlite(file) and known.recognise(file))


FORMATS: tuple[Format, ...] = (
    apsim_next.FORMAT,
    *(_of_text(module.FORMAT) for module in (dssat, apsim, stics, usgs, fluxnet)),
)
