"""Four small simulation models, their calibrated parameters, and a switch that breaks them."""

import csv
import json
import os
from pathlib import Path

DATA = Path(__file__).parent.parent / "data"
PARAMETERS = Path(__file__).with_name("parameters.json")

# Each is a mistake that a modeller could really make. Search the models for bug("name").
BUGS = (
    *("recession", "storms", "warmup", "evaporation", "channel", "lag", "units", "paths"),
    *("maturity", "variety", "clock", "nitrogen", "site"),
)


def bug(name):
    """Say whether the environment variable BUG asks for this mistake."""
    return os.environ.get("BUG") == name


def calibrated(model):
    """Return the parameters that calibrate.py found."""
    return json.loads(PARAMETERS.read_text("utf-8"))[model]


def read_rows(name, delimiter=","):
    with (DATA / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))
