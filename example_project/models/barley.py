"""Barley yield: each variety responds along its own straight line to the fertility of a site."""

from models import bug, calibrated


def simulate():
    """Return the yield (bushels/acre). The model knows no weather, so both years are alike."""
    parameters = calibrated("barley")
    if bug("site"):  # A look-up misses one site, and falls back on average fertility.
        parameters["fertility"]["Waseca"] = 0.0
    return [
        {
            "variety": variety,
            "site": site,
            "year": year,
            "yield": line["mean"] + line["response"] * fertility,
        }
        for variety, line in parameters["varieties"].items()
        for site, fertility in parameters["fertility"].items()
        for year in (1931, 1932)
    ]
