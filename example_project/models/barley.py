"""Barley yield: each variety responds along its own straight line to the fertility of a site."""

from models import calibrated


def simulate():
    """Return the yield (bushels/acre). The model knows no weather, so both years are alike."""
    parameters = calibrated("barley")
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
