import pytest


@pytest.mark.parametrize(
    ("line", "key", "words"),
    [
        ("replicates: plot", "replicates", "Did you mean 'replicate'?"),
        ("limits: {max_sb: 1}", "limits", "belongs under a variable"),
        ("sheet: a", "sheet", "under 'measured' or 'simulated'"),
        ("replicate:", "replicate", "there is no value"),
        ("replicate: Site", "replicate", "Remove it from 'keys'"),
        ("members: site", "members", "Remove it from 'keys'"),
        ("time: day", "time", "is not a key"),
        ("min_matched: 90", "min_matched", "If you mean 90%, write the % sign"),
        ("min_matched: 101%", "min_matched", "up to 100%"),
        ("interpolate: {}", "interpolate", "'max_gap' is missing"),
        ("interpolate: {max_gap: 2}", "interpolate.max_gap", "as in 2d"),
        ("interpolate: {hold: 2}", "interpolate.hold", "as in 2d"),
        ("interpolate: {along: depth, hold: 2}", "interpolate.along", "is not a key"),
        ("interpolate: {layer_tops: z, hold: 2d}", "interpolate.layer_tops", "under 'along'"),
        ("interpolate: {max_gap: 2m}", "interpolate.max_gap", "10min"),
        ("interpolate: {max_gap: 1e99d}", "interpolate.max_gap", "cannot be used"),
        ("aggregate: {by: site, how: maen}", "aggregate.how", "Did you mean 'mean'?"),
        ("groups: [site, site]", "groups[1]", "listed twice"),
        ("groups: [year(a), year(b)]", "groups[1]", "both be labelled 'year'"),
        ("groups: [{bin: age, edges: [4, 2]}]", "groups[0].edges", "must rise"),
        ("calibration:", "calibration", "no points are named"),
        ("calibration: {year: []}", "calibration.year", "the list is empty"),
        ("blocks: maybe", "blocks", "true or false"),
        ("blocks: true; replicate: rows", "blocks", "Name that column"),
        ("trial: {genotype: site, environment: site}", "trial", "both genotype and environment"),
        ("weights: w; trial: {genotype: g, environment: e}", "weights", "count equally"),
        ("weights: w; members: seed", "weights", "counts all points equally"),
        ("weights: w; aggregate: {by: site}", "weights", "no weight of its own"),
        ("simulated: {path: a, encoding: utf-9}", "simulated.encoding", "unknown encoding"),
        ("simulated: {path: a, encoding: hex}", "simulated.encoding", "unknown encoding"),
        ('simulated: "out\\new.csv"', "simulated", "Use / between folders"),
    ],
)
def test_bad_key_of_a_case(refusal, write, line, key, words):
    message = refusal(write(line))
    assert message.startswith(f"msd.yaml:5: cases.soy.{key}: ")
    assert words in message


@pytest.mark.parametrize(
    ("line", "key", "words"),
    [
        ("limits: {max_rmse: 1}", "limits.max_rmse", "Did you mean 'max_rmsd'?"),
        ("max_rmsd: 1", "max_rmsd", "under 'limits'"),
        ("groups: site", "groups", "belongs to the case"),
        ("limits: [max_sb: 1]", "limits", "no '-' before"),
        ("limits: {max_sb: .nan}", "limits.max_sb", "a finite number"),
        ("limits: {max_sb: inf}", "limits.max_sb", "a finite number"),
        ("limits: {max_sb: 1e999}", "limits.max_sb", "a finite number"),
        ("limits: {max_sb: 1_0}", "limits.max_sb", "a finite number"),
        ("limits: {max_sb: null}", "limits.max_sb", "a finite number"),
        ("limits: {max_sb: }", "limits.max_sb", "there is no value"),
        ("limits: {max_sb: -1}", "limits.max_sb", "can never be met"),
        ("limits: {max_rmsd: 10%}", "limits.max_rmsd", "a finite number"),
        ("limits: {max_sb: 1,5}", "limits.5", "decimals with a point"),
        ("limits: {max_sb: '1,5'}", "limits.max_sb", "decimals with a point"),
        ("limits: {max_sb:1}", "limits.max_sb:1", "space after the colon"),
        ("limits: {max_sb: 1, max_sb: 9}", "limits.max_sb", "given twice"),
        ("limits: {min_slope: 2, max_slope: 1}", "limits.min_slope", "is above max_slope"),
        ("limits: {min_skill: 0}", "limits.min_skill", "without 'naive'"),
        ("limits: {max_optimism: 2}", "limits.max_optimism", "without 'calibration'"),
        ("limits: {max_yield_loss: 2}", "limits.max_yield_loss", "without 'trial'"),
        ("limits: {max_coverage: 99}", "limits.max_coverage", "write the % sign"),
        ("group_limits: {each: {max_sb: 1}}", "group_limits", "has no groups"),
        ("group_limits: {max_sb: 1}", "group_limits.max_sb", "under 'each'"),
        ("group_limits: {a=1,b=2: {max_sb: 1}}", "group_limits.a=1", "quote a label"),
        ("drift: 5", "drift", "5 would be 500%"),
        ("drift: 1", "drift", "1 would be 100%"),
        ("drift: {group: 25}", "drift.group", "write the % sign"),
        ("drift: -5%", "drift", "a percentage"),
        ("drift:", "drift", "there is no value"),
        ("f_test:", "f_test", "there is no value"),
        ("f_test: {alpha: 5}", "f_test.alpha", "write the % sign"),
        ("f_test: {alpha: 0}", "f_test.alpha", "between 0 and 1"),
        ("f_test: on", "f_test", "needs the error of the measurements"),
        ("equivalence: {tolerance: 1}", "equivalence", "needs the error of the measurements"),
        ("equivalence: {alpha: 0.1}", "equivalence", "'tolerance' is missing"),
        ("equivalence: {tolerance: 1, alpha: 0.95}", "equivalence.alpha", "under 0.5"),
        ("realism: {min: 2, max: 1}", "realism.min", "is above max"),
        ("realism: {}", "realism", "checks nothing"),
        ("realism: {increasing: d, decreasing: d}", "realism", "both rise and fall"),
        ("scale: 0", "scale", "other than zero"),
        ("sd: s", "sd", "under 'count'"),
        ("count: n", "count", "Add 'sd'"),
        ("count: n; sd: s; measured_column: [a, b]", "count", "their own columns"),
        ("transform: log; sd: s; count: n", "transform", "cannot be transformed"),
        ("transform: log10", "transform", "Did you mean 'log'?"),
        ("measurement_error: 0", "measurement_error", "above zero"),
        ("level: 0.9", "level", "Add 'prediction_variance'"),
        ("unit: [g]", "unit", "quote it"),
    ],
)
def test_bad_key_of_a_variable(refusal, write, line, key, words):
    message = refusal(write(variable=line))
    assert message.startswith(f"msd.yaml:8: cases.soy.variables.lai.{key}: ")
    assert words in message


@pytest.mark.parametrize(
    ("case", "variable", "words"),
    [
        ("", "unit: g", "nothing to check"),
        ("drift: 5%", "drift: off; limits:", "nothing to check"),
        ("", "drift: on; measured_column: site; simulated_column: site", "also a key"),
        ("weights: w", "regression_test: on", "cannot honour 'weights'"),
        ("weights: w; replicate: p", "f_test: on", "cannot honour 'weights'"),
        ("aggregate: {by: site}; replicate: rows", "f_test: on", "follow each replicate"),
        ("aggregate: {by: site}", "drift: on; prediction_variance: v", "describes single points"),
        ("blocks: on; replicate: b", "f_test: {variance: unequal}", "assumes equal variance"),
        ("blocks: on; replicate: b", "f_test: on; sd: s; count: n", "each block's own values"),
        ("weights: w; trial: {genotype: g, environment: e}", "drift: on", "all count equally"),
        ("blocks: on; replicate: b", "f_test: on; measurement_error: 1", "would go unused"),
        ("", "f_test: {variance: equal}; measurement_error: 1", "none to estimate"),
        ("", "equivalence: {tolerance: 1, variance: unequal}; measurement_error: 1", "none to"),
        ("trial: {genotype: g, environment: e, denoise: true}", "drift: on", "needs replicates"),
        ("groups: site", "naive: z; group_limits: {each: {min_skill: 0}}", "groups have no skill"),
        ("groups: site", "group_limits: {each: {min_n: 5}, site=a: {max_n: 4}}", "is above max_n"),
    ],
)
def test_keys_that_do_not_go_together(refusal, write, case, variable, words):
    assert words in refusal(write(case, variable))


@pytest.mark.parametrize(
    "source", ["sd: s; count: n", "measurement_error: 10%", "measured_column: [a, b]"]
)
def test_any_source_of_error_allows_the_tests(parse, write, source):
    case = parse(write(variable=f"f_test: on; equivalence: {{tolerance: 1}}; {source}"))["soy"]
    assert case.variables[0].rules["equivalence"].tolerance == 1


@pytest.mark.parametrize("key", ["measured", "keys", "variables"])
def test_a_missing_key_is_named(refusal, key):
    keys = {"measured": "a.csv", "keys": "day", "variables": "lai", "drift": "on"}
    del keys[key]
    assert refusal(f"cases:\n  soy: {keys}").startswith(
        f"msd.yaml:2: cases.soy: {key!r} is missing"
    )


def named(*names):
    cases = "".join(f'  "{name}":\n' for name in names)
    return f"defaults: {{measured: a.csv, keys: d, variables: y, drift: on}}\ncases:\n{cases}"


@pytest.mark.parametrize(
    "names", [("Soy", "soy"), ("\u00e9", "e\u0301"), ("a", "a "), (" ",), ("",)]
)
def test_names_that_are_empty_or_could_share_a_file_are_refused(refusal, names):
    assert refusal(named(*names)).startswith(f"msd.yaml:{2 + len(names)}: cases.")


def test_variables_that_could_share_a_file_are_refused(refusal, write):
    assert "could collide" in refusal(write() + "      LAI: {drift: on}\n")


def test_any_other_name_is_allowed(parse):
    names = ["../up", "CON", "a/b:c*", "1.10", "1.1", "null", "稻"]
    assert list(parse(named(*names))) == names


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "cases:\n", "a text", "- cases"])
def test_a_file_with_no_case_is_refused(refusal, text):
    assert refusal(text).startswith("msd.yaml:1: ")
    assert "'cases" in refusal(text)
