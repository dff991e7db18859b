"""Daily rainfall and runoff: a soil store that feeds a quick and a slow store. Depths are in mm."""

import os
from datetime import datetime
from functools import cache

import numpy as np

from models import bug, calibrated, read_rows

AREA = 1.783e6  # m2
SECONDS_A_DAY = 86400

# The processes that each release added. In earlier releases these parameters switch them off.
RELEASES = {
    "1.0": {"recharge": 0.0, "slow_rate": 0.0, "curvature": 0.0, "delayed": 0.0},
    "1.1": {"curvature": 0.0, "delayed": 0.0},
    "1.2": {},
}


@cache
def weather():
    """Return the dates, rain and potential evaporation. The first year is for warming up."""
    rows = read_rows("hymod_input.csv", ";")
    return (
        np.array([datetime.strptime(row["Date"], "%d.%m.%Y") for row in rows], "datetime64[D]"),
        np.array([float(row["rainfall[mm]"]) for row in rows]),
        np.array([float(row["TURC [mm d-1]"]) for row in rows]),
    )


def simulate(parameters=None, rain_factor=1.0, evaporation_factor=1.0):
    """Return the daily discharge and its two parts, in l/s."""
    parameters = parameters or calibrated("catchment")[os.environ.get("RELEASE", "1.2")]
    dates, rain, evaporation = weather()
    if bug("storms"):  # A check against faulty gauges has its threshold far too low.
        rain = np.minimum(rain, 20)
    if bug("warmup"):  # The run starts with the measurements, without its year of warming up.
        dates, rain, evaporation = dates[366:], rain[366:], evaporation[366:]
    depths = drain(rain * rain_factor, evaporation * evaporation_factor, **parameters)
    if bug("lag"):  # The stores are written out before the day's update instead of after it.
        depths = np.vstack([depths[:1], depths[:-1]])
    quick, slow = depths.T * AREA / SECONDS_A_DAY
    if bug("units"):  # m3/s where l/s was meant.
        quick, slow = quick / 1000, slow / 1000
    if bug("paths"):  # Half of the groundwater is booked as storm runoff.
        quick, slow = quick + slow / 2, slow / 2
    return {"date": dates, "discharge": quick + slow, "quickflow": quick, "baseflow": slow}


def drain(
    rain, evaporation, *, capacity, shape, crop, quick_rate, recharge, slow_rate, curvature, delayed
):
    """Return each day's outflow from the quick and the slow store."""
    soil, quick, slow, on_its_way = capacity / 2, 0.0, 0.0, 0.0
    if bug("recession"):  # A rate per week is taken for one per day.
        slow_rate *= 7
    if bug("channel"):  # The travel time in the channel is lost.
        delayed = 0.0
    ignores_drought = bug("evaporation")  # Dry soil no longer holds back evaporation.
    outflows = []
    for falling, demand in zip(rain.tolist(), evaporation.tolist(), strict=True):
        # The wetter the soil, the more of the rain runs off, and the more freely it evaporates.
        runoff = max(falling * (soil / capacity) ** shape, soil + falling - capacity)
        soil += falling - runoff
        if ignores_drought:
            soil -= min(soil, crop * demand)
        else:
            soil -= min(soil, crop * demand * soil / capacity)

        slow += recharge * runoff
        storm = (1 - recharge) * runoff
        quick += on_its_way + (1 - delayed) * storm
        on_its_way = delayed * storm

        from_quick = quick * min(1.0, quick_rate * (quick / 10) ** curvature)
        from_slow = slow * slow_rate
        quick -= from_quick
        slow -= from_slow
        outflows.append((from_quick, from_slow))
    return np.array(outflows)
