"""Oat yield: diminishing returns to nitrogen, up to a potential that depends on the variety."""

import math

from models import bug, calibrated

VARIETIES = ("Golden Rain", "Marvellous", "Victory")


def grain_yield(nitrogen, variety, parameters=None):
    """Return the yield, in the units of the trial, for a dose of nitrogen."""
    parameters = parameters or calibrated("oats")
    if bug("nitrogen"):  # The fertiliser's losses are taken off, though the fit allows for them.
        nitrogen *= 0.6
    supply = parameters["soil_nitrogen"] + nitrogen
    return parameters[f"potential {variety}"] * (1 - math.exp(-parameters["uptake"] * supply))


def simulate():
    return [
        {"variety": variety, "nitro": dose, "yield": grain_yield(dose, variety)}
        for variety in VARIETIES
        for dose in (0.0, 0.2, 0.4, 0.6)
    ]
