"""Changes that were made inside models, each with its account and the drivers that would be right.

The drivers are model-labelled, from what each change is known to do. A driver is a dimension or
the kind of a named cause, and an account is right if it names any one of those listed.
"""

import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pandas as pd
import yaml

from benchmarks.causes.edits import EXAMPLE, example_models
from benchmarks.causes.points import Points, join_outputs
from benchmarks.causes.running import Gate, open_gate

# Each bug's variable, and its drivers. `lag` and `units` act on the output alone, `paths` moves no
# variable that has a baseline, and `clock` has no one driver.
EXAMPLE_DRIVERS = {
    "recession": ("catchment/discharge", "level"),
    "storms": ("catchment/discharge", "rainfall[mm] level"),
    "warmup": ("catchment/discharge", "time year"),
    "evaporation": ("catchment/discharge", "month season"),
    "channel": ("catchment/discharge", "lag"),
    "maturity": ("soybean/leaf_weight", "time age"),
    "variety": ("soybean/leaf_weight", "variety"),
    "nitrogen": ("oats/yield", "nitro"),
    "site": ("barley/yield", "site"),
}
REFERENCE_KEYS = {
    "hydro": ["basin", "date"],
    "flux": ["time"],
    "lake": ["depth", "date"],
    "forest": ["variable", "date"],
}
# The changes that are not here move next to nothing, or have no one driver.
REFERENCE_DRIVERS = {
    "hydro/area_factor": "scale",
    "hydro/as_released_et_bug": "level month",
    "hydro/baseflow_faster": "level",
    "hydro/baseflow_leak": "offset level",
    "hydro/fc_half": "month level",
    "hydro/melt_fix": "month",
    "hydro/melt_half": "basin",
    "hydro/negative_melt": "temp month",
    "hydro/no_quickflow": "level",
    "hydro/no_warmup": "time age",
    "hydro/one_basin_params": "basin",
    "hydro/routing_off_by_one": "lag",
    "flux/alpha_slow": "month time",
    "flux/cold_cutoff": "tc",
    "flux/kphio_fixed": "tc",
    "flux/kphio_plus20": "scale",
    "flux/no_acclimation": "ppfd",
    "flux/utc_forcing": "lag",
    "flux/vpd_x10": "vpd",
    "flux/window_morning": "month",
    "lake/hyp_mix_x10": "depth",
    "lake/init_warm": "depth",
    "lake/no_deep_mixing": "depth",
    "lake/release_3.3.1a12": "depth",
    "lake/stability_on": "depth",
    "lake/thick_layers": "depth",
    "lake/uncalibrated_nml": "depth",
    "forest/allometry_aWS": "variable",
    "forest/alpha_plus15": "time age",
    "forest/no_co2": "time age",
    "forest/no_thinning": "time age",
    "forest/thin_late": "lag time age",
    "dssat/mz_gwad_unit/maize_growth/GWAD": "scale",
    "dssat/mz_one_cultivar/maize_season/HWAM": "EXNAME",
}
DSSAT_BASELINE = "v4.8.2.0"


class Change(NamedTuple):
    """One variable that one change moved."""

    name: str
    drift: dict
    points: Points
    drivers: list[str]


def read_example_measurements():
    """Return each case's measurements, keys and time."""
    data = EXAMPLE / "data"
    flow = pd.read_csv(data / "hymod_input.csv", sep=";")
    flow["date"] = pd.to_datetime(flow.pop("Date"), dayfirst=True)
    flow["discharge"] = flow.pop("Discharge[ls-1]")
    soybean = pd.read_csv(data / "soybean.csv").rename(columns=str.lower)
    soybean = soybean.rename(columns={"time": "day", "weight": "leaf_weight"})
    oats = pd.read_csv(data / "oats.csv").rename(columns=str.lower)
    return {
        "catchment": (flow, ["date"], "date"),
        "soybean": (soybean, ["variety", "year", "day"], "day"),
        "barley": (pd.read_csv(data / "barley.csv"), ["variety", "site", "year"], None),
        "oats": (oats, ["variety", "nitro"], None),
    }


def run_example_bugs():
    """Yield each variable that a bug of the example project moves from its stored baseline."""
    models, *simulators = example_models()
    cases = read_example_measurements()
    gate = Gate(EXAMPLE)
    for simulator, (case, (measured, keys, time)) in zip(simulators, cases.items(), strict=True):
        outputs = {}
        for bug in "", *models.BUGS:
            with mock.patch.dict(os.environ, BUG=bug, RELEASE="1.2"):
                outputs[bug] = pd.DataFrame(simulator.simulate())
        for bug in models.BUGS:
            for name, variable in gate.check(case, outputs[bug]).items():
                column = name.removeprefix("log_")
                tables = measured, outputs[""], outputs[bug]
                points = join_outputs(
                    *tables, name=column, keys=keys, time=time, is_logged=column != name
                )
                judged, drivers = EXAMPLE_DRIVERS.get(bug, ("", ""))
                drivers = drivers.split() if judged == f"{case}/{name}" else []
                yield Change(f"{bug}/{case}/{name}", variable["drift"], points, drivers)


def run_reference_models(folder):
    """Yield the changes to four models, each of which is set up with nothing but its keys."""
    for model, keys in REFERENCE_KEYS.items():
        time = keys[-1]
        table = pd.read_csv(folder / f"{model}.csv", parse_dates=[time])
        first = table.columns.get_loc("base")
        measured = table.iloc[:, :first].rename(columns={"measured": "value"})
        outputs = {name: table[keys].assign(value=table[name]) for name in table.columns[first:]}
        old = outputs.pop("base")
        with open_gate(measured, old, keys=keys) as gate:
            for column, new in outputs.items():
                for variable in gate.check("case", new).values():
                    points = join_outputs(measured, old, new, name="value", keys=keys, time=time)
                    yield _label_change(f"{model}/{column}", variable, points)


def run_dssat(source):
    """Yield each variable that each version of the crop suite moves."""
    cases = yaml.safe_load((source / "msd.yaml").read_text("utf-8"))["cases"]
    with tempfile.TemporaryDirectory() as name:
        first = _lay_out_version(source, DSSAT_BASELINE, Path(name))
        Gate(first).accept({case: first / cases[case]["simulated"] for case in cases})
        for version in sorted(path.name for path in (source / "simulated").iterdir()):
            if version == DSSAT_BASELINE:
                continue
            folder = _lay_out_version(source, version, Path(name))
            shutil.copytree(first / "msd-baselines", folder / "msd-baselines")
            gate = Gate(folder)
            for case, settings in cases.items():
                tables = _read_dssat_case(settings, first, folder)
                keys = settings["keys"]
                time = "date" if "date" in keys else None
                for column, variable in gate.check(case, folder / settings["simulated"]).items():
                    measured, *outputs, measured_before = tables
                    # A point that the baseline was not scored at is not shared.
                    shared = measured_before.dropna(subset=column)[keys].drop_duplicates()
                    measured = measured.merge(shared)
                    points = join_outputs(measured, *outputs, name=column, keys=keys, time=time)
                    yield _label_change(f"dssat/{version}/{case}/{column}", variable, points)


def _label_change(name, variable, points):
    return Change(name, variable["drift"], points, REFERENCE_DRIVERS.get(name, "").split())


def _lay_out_version(source, version, parent):
    """Copy the baseline's files, and over them those that differ in a version."""
    folder = parent / version
    for part, target in ("measured", "obs"), (f"simulated/{DSSAT_BASELINE}", "out"):
        (folder / target).mkdir(parents=True)
        own = source / part.split("/")[0] / version
        for path in *(source / part).glob("*.csv"), *own.glob("*.csv"):
            shutil.copyfile(path, folder / target / path.name)
    shutil.copyfile(source / "msd.yaml", folder / "msd.yaml")
    return folder


def _read_dssat_case(settings, before, now):
    """Return today's measurements, the old and the new output, and the old measurements."""
    measured = settings["measured"]
    if isinstance(measured, str):
        measured = {"path": measured, "where": {}}
    paths = measured["path"], settings["simulated"]
    tables = []
    for path in now / paths[0], before / paths[1], now / paths[1], before / paths[0]:
        table = pd.read_csv(path)
        for name in {"date", "ADAT", "MDAT"} & set(table):
            table[name] = pd.to_datetime(table[name], errors="coerce")
        for name, condition in measured["where"].items():
            table = table[table[name] != condition["not"]]
        tables.append(table)
    return tables
