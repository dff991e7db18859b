"""Daily growth of soybean leaves: limited by the light that they catch, and ended by maturity."""

import math

from models import bug, calibrated

LAST_DAY = 100


def simulate(parameters=None):
    """Return the leaf weight per plant (g) on each day after planting, as a list of records."""
    parameters = parameters or calibrated("soybean")
    records = []
    for variety in "F", "P":
        for year in 1988, 1989, 1990:
            # A look-up that falls back on the first variety.
            crop = f"{'F' if bug('variety') else variety} {year}"
            weights = grow(
                seedling=parameters[f"seedling {crop}"],
                top_rate=parameters[f"top_rate {crop}"],
                relative_rate=parameters[f"relative_rate {year}"],
                maturity=parameters["maturity"],
                ripening=parameters["ripening"],
            )
            records += [
                {"variety": variety, "year": year, "day": day, "leaf_weight": weight}
                for day, weight in enumerate(weights)
            ]
    return records


def grow(*, seedling, top_rate, relative_rate, maturity, ripening):
    """Yield the weight on each day. Growth is exponential, then linear under a closed canopy."""
    step = 1.15 if bug("clock") else 1.0  # The time step no longer matches the calendar.
    if bug("maturity"):  # It is counted from emergence, while the days count from planting.
        maturity -= 8
    weight = seedling
    for day in range(LAST_DAY + 1):
        yield weight
        light_caught = 1 - math.exp(-relative_rate * weight / top_rate)
        still_growing = 1 / (1 + math.exp((day * step - maturity) / ripening))
        weight += step * top_rate * light_caught * still_growing
