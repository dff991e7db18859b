from pathlib import Path

import pytest

from tests.support import Config, loosened


@pytest.fixture
def compare(parse):
    def findings(old, new):
        return list(loosened(*(Config(Path("msd.yaml"), parse(text)) for text in (old, new))))

    return findings


@pytest.fixture
def of_variable(compare, write):
    def texts(old, new):
        files = (write("replicate: plot; groups: year; drift: on", line) for line in (old, new))
        findings = compare(*files)
        assert all(subject == "soy/lai" for subject, _ in findings)
        return [text for _, text in findings]

    return texts


@pytest.mark.parametrize(
    ("tight", "loose", "text"),
    [
        ("limits: {max_sb: 1}", "limits: {max_sb: 1.5}", "max_sb was loosened from 1 to 1.5"),
        ("limits: {min_nse: 0.5}", "limits: {min_nse: 0}", "min_nse was loosened from 0.5 to 0"),
        ("limits: {max_sb: 0}", "", "max_sb was removed (it was 0)"),
        ("group_limits: {each: {max_sb: 1}}", "", "max_sb for each group was removed (it was 1)"),
        (
            "group_limits: {each: {max_sb: 1}}",
            "group_limits: {each: {max_sb: 1}, year=1: {max_sb: 2}}",
            "max_sb for year=1 was loosened from 1 to 2",
        ),
        (
            "group_limits: {each: {max_sb: 2}, year=1: {max_sb: 1}}",
            "group_limits: {each: {max_sb: 2}}",
            "max_sb for year=1 was loosened from 1 to 2",
        ),
        (
            "group_limits: {each: {min_r: 0}, year=1: {min_r: 0}}",
            "group_limits: {each: {min_r: 0}}",
            "min_r for year=1 was removed (it was 0)",
        ),
        (
            "group_limits: {year: {median: {min_kge: 0.8}}}",
            "group_limits: {YEAR: {median: {min_kge: 0.7}}}",
            "min_kge for the median year was loosened from 0.8 to 0.7",
        ),
        (
            "group_limits: {each: {max_sb: 1}}",
            "group_limits: {each: {max_sb: 1}, year: {each: {max_sb: 2}}}",
            "max_sb for each year was loosened from 1 to 2",
        ),
        (
            "group_limits: {year: {each: {max_sb: 1}}}",
            "group_limits: {year: {each: {max_sb: 1}}, year=1: {max_sb: 2}}",
            "max_sb for year=1 was loosened from 1 to 2",
        ),
        (
            "group_limits: {year: {median: {max_sb: 1}}}",
            "",
            "max_sb for the median year was removed (it was 1)",
        ),
        ("", "drift: 7%", "drift.total was loosened from 5% to 7%"),
        ("", "drift: {group: off}", "drift.group was removed (it was 25%)"),
        ("realism: {min: 0}", "realism: {min: 0}; drift: off", "drift was removed"),
        ("f_test: on", "", "f_test was removed"),
        ("f_test: on", "f_test: {alpha: 0.01}", "f_test.alpha was loosened from 0.05 to 0.01"),
        (
            "equivalence: {tolerance: 1}",
            "equivalence: {tolerance: 2}",
            "equivalence.tolerance was loosened from 1 to 2",
        ),
        (
            "equivalence: {tolerance: 1}",
            "equivalence: {tolerance: 1, alpha: 0.2}",
            "equivalence.alpha was loosened from 0.05 to 0.2",
        ),
        ("regression_test: on", "", "regression_test.alpha was removed (it was 0.05)"),
        ("realism: {min: 0}", "realism: {min: -1}", "realism.min was loosened from 0 to -1"),
        (
            "realism: {max: 1, increasing: date}",
            "realism: {max: 1}",
            "realism.increasing was changed from date to nothing",
        ),
    ],
)
def test_a_looser_gate_counts_and_a_tighter_one_does_not(of_variable, tight, loose, text):
    assert of_variable(tight, loose) == [text]
    assert of_variable(loose, tight) == []


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("", "offset: 2", "offset was changed from 0 to 2"),
        ("", "scale: 0.9", "scale was changed from 1 to 0.9"),
        ("", "transform: {log: 1}", "transform was changed from nothing to log(x+1)"),
        ("", "measured_column: [a, b]", "measured_column was changed from lai to [a, b]"),
        ("naive: a", "naive: b", "naive was changed from a to b"),
        (
            "f_test: on",
            "f_test: {variance: equal}",
            "f_test.variance was changed from auto to equal",
        ),
        (
            "f_test: on",
            "f_test: on; measurement_error: 50%",
            "measurement_error was changed from nothing to 50%",
        ),
        (
            "prediction_variance: v",
            "prediction_variance: v; level: 99%",
            "level was changed from 95% to 99%",
        ),
    ],
)
def test_a_changed_setting_of_a_variable_counts_either_way(of_variable, old, new, text):
    assert of_variable(old, new) == [text]
    assert len(of_variable(new, old)) == 1


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("", "min_matched: 90%", "min_matched was loosened from 100% to 90%"),
        ("groups: [site, year(date)]", "groups: site", "the grouping year(date) was removed"),
        ("", "calibration: {site: a}", "calibration was changed from nothing to site=a"),
        ("", "aggregate: {by: site}", "aggregate was changed from nothing to mean by site"),
        ("", "members: seed", "members was changed from nothing to seed"),
        ("weights: a", "", "weights was changed from a to nothing"),
        ("replicate: p", "replicate: p; blocks: on", "blocks was changed from false to true"),
        (
            "",
            "interpolate: {max_gap: 6h}",
            "interpolate was changed from nothing to max_gap 6h",
        ),
        ("simulated: a.csv", "simulated: b.csv", "simulated.path was changed from a.csv to b.csv"),
        (
            "",
            "simulated: {rename: {a: lai}}",
            "simulated.rename was changed from nothing to {a: lai}",
        ),
        (
            "replicate: p",
            "replicate: p; trial: {genotype: g, environment: [s, y], denoise: on}",
            "trial was changed from nothing to g by [s, y], denoised",
        ),
    ],
)
def test_a_change_to_a_case_counts(compare, write, old, new, text):
    assert compare(write(old), write(new)) == [("soy", text)]


def test_narrowing_the_measurements_counts(compare, write):
    narrowed = write(measured="{path: plots.csv, where: {site: {not: NY}}, missing: 0}")
    assert [text for _, text in compare(write(), narrowed)] == [
        "measured.missing was changed from nothing to 0",
        "measured.where was changed from nothing to site!=NY",
    ]


def test_removed_cases_and_variables_count(compare, write):
    assert compare(write(), write().replace("soy", "bean")) == [("soy", "the case was removed")]
    assert compare(write(), write().replace("lai", "mass")) == [
        ("soy/lai", "the variable was removed")
    ]


def test_a_looser_default_counts_for_the_variables_that_take_it(compare, write):
    text = "defaults: {drift: 5%}\n" + write() + "      mass: {drift: 5%}\n"
    assert compare(text, text.replace("5%", "9%", 1)) == [
        ("soy/lai", "drift.total was loosened from 5% to 9%")
    ]


def test_rewording_and_additions_do_not_count(compare, write):
    old = write(
        "groups: [[a, b]]; aggregate: {by: [a, b]}; interpolate: {max_gap: 2d}", "drift: 5%"
    )
    new = write(
        "groups: [c, [b, a]]; aggregate: {by: [b, a]}; interpolate: {max_gap: 24h}; "
        "covariates: rain; simulated: out.csv; trial: {genotype: a, environment: b}",
        "drift: {total: 0.05}; unit: g; naive: z; limits: {min_skill: 0}",
        keys="[date, site]",
    )
    assert compare(old, new) == []


def test_another_sd_counts_only_where_something_uses_it(compare, write):
    def changes(case):
        return compare(*(write(case, f"drift: on; count: n; sd: {name}") for name in "ab"))

    assert changes("") == []
    denoised = "trial: {genotype: g, environment: e, denoise: on}"
    assert changes(denoised) == [("soy/lai", "sd was changed from a to b")]
