"""Fit every model to its measurements by least squares, and write models/parameters.json."""

import json

import numpy as np
from models import PARAMETERS, catchment, oats, read_rows, soybean
from scipy.optimize import least_squares

YEARS = (1988, 1989, 1990)

# Each parameter's lowest, first and highest value.
CATCHMENT = {
    "capacity": (20, 200, 600),
    "shape": (0.5, 3, 10),
    "crop": (0.5, 1, 2.5),
    "quick_rate": (0.01, 0.2, 1),
    "recharge": (0, 0.4, 1),
    "slow_rate": (0.001, 0.03, 0.2),
    "curvature": (0, 0.5, 2),
    "delayed": (0, 0.3, 1),
}
SOYBEAN = {
    **{f"seedling {variety} {year}": (1e-4, 0.01, 1) for variety in "FP" for year in YEARS},
    **{f"top_rate {variety} {year}": (0.05, 0.5, 5) for variety in "FP" for year in YEARS},
    **{f"relative_rate {year}": (0.05, 0.17, 0.5) for year in YEARS},
    "maturity": (40, 70, 100),
    "ripening": (1, 5, 30),
}
OATS = {
    **{f"potential {variety}": (100, 150, 300) for variety in oats.VARIETIES},
    "soil_nitrogen": (0, 0.4, 2),
    "uptake": (0.1, 2, 10),
}


def fit(errors, ranges):
    """Return the parameters that minimise the sum of squared errors."""
    low, first, high = np.array(list(ranges.values()), float).T
    best = least_squares(
        lambda values: errors(dict(zip(ranges, values.tolist(), strict=True))),
        first,
        bounds=(low, high),
        x_scale=first,
        ftol=1e-12,
    )
    return {name: rounded(value) for name, value in zip(ranges, best.x, strict=True)}


def rounded(value):
    return float(f"{value:.4g}")


def fit_catchment(switched_off):
    """Fit to 2013 and 2014. Square roots give floods and droughts a say."""
    years = catchment.weather()[0].astype("datetime64[Y]").astype(str)
    fitted = np.isin(years, ["2013", "2014"])
    measured = np.array(
        [float(row["Discharge[ls-1]"]) for row in read_rows("hymod_input.csv", ";")]
    )

    def errors(parameters):
        simulated = catchment.simulate(parameters | switched_off)["discharge"]
        return np.sqrt(simulated[fitted]) - np.sqrt(measured[fitted])

    free = {name: bounds for name, bounds in CATCHMENT.items() if name not in switched_off}
    return fit(errors, free) | switched_off


def fit_soybean():
    """Fit to the mean of every harvest, in logs, because the plots differ by a constant share."""
    harvests = {}
    for row in read_rows("soybean.csv"):
        key = row["Variety"], int(row["Year"]), int(row["Time"])
        harvests.setdefault(key, []).append(float(row["weight"]))
    measured = np.array([np.mean(plots) for plots in harvests.values()])

    def errors(parameters):
        records = soybean.simulate(parameters)
        weights = {(row["variety"], row["year"], row["day"]): row["leaf_weight"] for row in records}
        return np.log([weights[key] for key in harvests] / measured)

    return fit(errors, SOYBEAN)


def fit_barley():
    """Fit to 1931 alone. A site's fertility is its mean yield less the mean of all sites."""
    rows = [row for row in read_rows("barley.csv") if row["year"] == "1931"]
    yields = {(row["variety"], row["site"]): float(row["yield"]) for row in rows}
    varieties, sites = (sorted(set(names)) for names in zip(*yields, strict=True))
    table = np.array([[yields[variety, site] for site in sites] for variety in varieties])
    fertility = table.mean(axis=0) - table.mean()
    lines = np.polyfit(fertility, table.T, 1).T
    return {
        "fertility": dict(zip(sites, map(rounded, fertility), strict=True)),
        "varieties": {
            variety: {"mean": rounded(mean), "response": rounded(response)}
            for variety, (response, mean) in zip(varieties, lines, strict=True)
        },
    }


def fit_oats():
    """Fit to every plot."""
    rows = read_rows("oats.csv")

    def errors(parameters):
        return [
            oats.grain_yield(float(row["nitro"]), row["Variety"], parameters) - float(row["yield"])
            for row in rows
        ]

    return fit(errors, OATS)


if __name__ == "__main__":
    found = {
        "catchment": {name: fit_catchment(off) for name, off in catchment.RELEASES.items()},
        "soybean": fit_soybean(),
        "barley": fit_barley(),
        "oats": fit_oats(),
    }
    PARAMETERS.write_text(json.dumps(found, indent=2) + "\n", "utf-8", newline="\n")
    print(f"Wrote {PARAMETERS}")
