"""How the account of a change is laid out, and what the overview makes of several."""

import pytest

from tests.support import (
    Cause,
    ChangeClass,
    Moved,
    MovedGroups,
    explain_check,
    render_html,
    render_markdown,
    summary_lines,
)


def move(make, name="biomass", status="worse", kind="profile", classes=(), **facts):
    variable = make.variable(name, status)
    facts = {"n": 100, "up": 60, "down": 0, "mean": 1.0, "text": "1 g higher at 60 points"} | facts
    variable.drift.moved = Moved(**facts)
    variable.drift.cause = Cause(
        kind=kind, text="it grew", summary="1 g higher", classes=list(classes)
    )
    return variable


def explain(make, variable):
    lines = explain_check(make.run(variable).cases[0]).split("\n")
    assert max(map(len, lines)) <= 80
    return lines


DEPTHS = [
    ChangeClass(label="depth=0..12", n=210, mean=-0.21, msd=-0.23),
    ChangeClass(label="depth=12.5..24.5", n=197, mean=2.16, msd=2.09),
]


def test_a_profile_sets_its_classes_side_by_side(make):
    assert explain(make, move(make, classes=DEPTHS))[1:5] == [
        "Change: it grew.",
        "  depth        0..12  12.5..24.5",
        "  output (g)   -0.21       +2.16",
        "  adds to MSD  -0.23       +2.09",
    ]


def test_a_named_cause_is_followed_by_the_facts_and_one_class_makes_no_table(make):
    lines = explain(make, move(make, kind="offset", classes=DEPTHS[:1]))
    assert lines[1:3] == ["Likely cause: it grew.", "Output: 1 g higher at 60 points."]
    assert lines[3].startswith("Matched")


def test_long_labels_in_two_dimensions_get_a_line_each_and_ratios_are_shares(make):
    basins = ",".join(f"river{index:04}" for index in range(12))
    classes = [
        ChangeClass(label=f"basin={basins}; month=3..5", n=90, mean=2, ratio=0.25, msd=4),
        ChangeClass(label="basin=Durance; month=6..2", n=10, mean=0, ratio=-0.004, msd=-0.001),
    ]
    header, first, second = explain(make, move(make, classes=classes))[2:5]
    assert header.split() == ["n", "output", "adds", "to", "MSD"]
    assert first.startswith("  basin=river0000,river0001,")
    assert ",...; month=3..5 " in first
    assert first.split()[-3:] == ["90", "+25%", "+4.00"]
    assert second.split()[-3:] == ["10", "-0.4%", "-0.001"]


def test_a_pass_that_moved_has_its_account_in_the_reports(make):
    run = make.run(move(make, status="improved", classes=DEPTHS))
    for text in (render_markdown(run), render_html(run), str(summary_lines(run, verbose=True))):
        assert "it grew" in text
        assert "12.5..24.5" in text
    assert "it grew" not in str(summary_lines(run))


def test_five_groups_get_a_summary(make):
    variable = make.variable(status="worse", sites=list("abcde"))
    kges = [(0.9, 0.9), (0.85, 0.5), (0.83, 0.75), (0.8, 0.81), (0.7, 0.6)]
    for group, (old, new) in zip(variable.groups, kges, strict=True):
        group.baseline |= {"kge": old, "msd": 1 - old}
        group.statistics |= {"kge": new, "msd": 1 - new}
    assert "Groups:       3 of 5 sites are worse; median KGE 0.83 -> 0.75" in explain(
        make, variable
    )
    del variable.groups[0]
    assert not any(line.startswith("Groups:") for line in explain(make, variable))


@pytest.mark.parametrize(
    ("status", "msds", "remark"),
    [
        ("worse", [9, 0.5, 0.5, 0.5, 1], "but 3 of 5 sites are better;"),
        ("improved", [0.1, 1.1, 1.1, 1.1, 1.1], "but 4 of 5 sites are worse;"),
        ("worse", [9, 0.5, 0.5, 1, 1], ""),
        ("improved", [0.1, 0.5, 0.5, 0.5, 1.1], ""),
    ],
)
def test_a_row_says_when_most_sites_went_against_the_total(make, status, msds, remark):
    variable = move(make, status=status)
    variable.groups = make.variable(status=status, sites=list("abcde")).groups
    for group, msd in zip(variable.groups, msds, strict=True):
        group.baseline |= {"msd": 1}
        group.statistics |= {"msd": msd}
    text = " ".join(summary_lines(make.run(variable)))
    assert remark in text
    assert ("of 5 sites" in text) == bool(remark)
    if status == "improved":
        assert "Groups: " in " ".join(summary_lines(make.run(variable), verbose=True))


def test_a_check_that_passes_counts_its_sites_without_a_report(workspace):
    def table(*y):
        return {"site": list("abcde"), "y": list(y)}

    workspace.define(table(100, 1, 1, 1, 1), y={"drift": "5%"}, keys=["site"], groups=["site"])
    workspace.check(table(150, 2, 2, 2, 2), accept=True)
    assert workspace.judge(table(151, 1.5, 1.5, 1.5, 2)).passed
    assert "but 3 of 5 sites are better" in " ".join(summary_lines(workspace.run))


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (1.02, 1.04, "1.02 -> 1.04"),
        (1.04, 1.06, "1.04 -> 1.06"),
        (0.81, 1.62, "0.81 -> 1.6"),
        (0.91, 0.91, "stays 0.91"),
    ],
)
def test_digits_are_enough_to_show_a_change(make, old, new, shown):
    variable = move(make)
    variable.drift.baseline["sd_ratio"] = old
    variable.drift.now["sd_ratio"] = new
    assert any(line.endswith(f"SD ratio {shown}") for line in explain(make, variable))


def locate(make, *facts):
    variables = [move(make, f"v{index}", **own) for index, own in enumerate(facts)]
    text = " ".join(line.strip() for line in summary_lines(make.run(*variables)))
    return text.partition("The change lies ")[2]


def within(*sites):
    labels = [f"site={site}" for site in sites]
    return {"within": [MovedGroups(grouping="site", labels=labels, of=6)]}


def test_groups_are_named_only_as_far_as_they_hold_the_change(make):
    assert locate(make, within("a"), within("a", "b")) == "only in site=a and site=b."
    assert locate(make, within("a"), within("a"), {}) == (
        "only in site=a, for 2 of the 3 variables that moved."
    )
    assert locate(make, within("a"), {}) == ""
    assert locate(make, within("a", "b"), within("c", "d")) == ""


def test_a_start_is_the_earliest_of_any_variable(make):
    early = {"start": "9", "before_start": 30}
    late = {"start": "10", "before_start": 40}
    assert locate(make, late, early) == "from time 9 on; nothing moved before."
    assert locate(make, late, {}) == "from time 10 on, in the variables that have times."
    assert locate(make, late, {"start": "1", "before_start": 0}) == ""
    assert locate(make, late, {"start": "2015-06-01", "before_start": 30}) == ""
    assert locate(make, late, early | {"up": 5}) == ""
