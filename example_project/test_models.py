from models import barley, catchment, oats, soybean

from pytest_msd import assert_response


def test_flow(msd):
    msd.check("catchment", catchment.simulate())


def test_flow_paths(msd):
    msd.check("flow_paths", catchment.simulate())


def test_soybean(msd):
    msd.check("soybean", soybean.simulate())


def test_barley(msd):
    msd.check("barley", barley.simulate())


def test_oats(msd):
    msd.check("oats", oats.simulate())


def mean_discharge(**weather):
    return catchment.simulate(**weather)["discharge"].mean()


def test_flow_responds_to_weather_that_was_never_measured():
    today = {"rain_factor": 1.0, "evaporation_factor": 1.0}
    factors = [0.5, 0.75, 1, 1.5, 2]
    assert_response(
        mean_discharge, inputs=today, vary={"rain_factor": factors}, expect="increasing"
    )
    assert_response(
        mean_discharge, inputs=today, vary={"evaporation_factor": factors}, expect="decreasing"
    )
