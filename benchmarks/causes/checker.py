"""Reads an account as a stranger would, and recomputes it. Nothing here uses the product.

Each rule is a pattern for a whole sentence, with a function that checks all that it claims.
"""

import re
from collections import Counter
from functools import cached_property
from itertools import pairwise

import numpy as np

from benchmarks.causes import claims
from benchmarks.causes.claims import LAG, NUMBER, SIZE, require, require_count, require_size
from benchmarks.causes.points import as_numbers, parse_number

COUNT = r"\d[\d,]*"
SHARE = r"(?: \((?:the lag )?explains (?P<share>\d+)% of the change\))?"
# A label may have a full stop in it, as 'No. 462' has.
SENTENCE_END = re.compile(r"\. (?!The farthest is |That is |\d+(?:$|[;:]|, | moved| changed))")
RULES = []


def rule(pattern):
    def register(check):
        RULES.append((re.compile(pattern), check))
        return check

    return register


class Account:
    """The JSON of a drift, beside the points that it should be true of."""

    def __init__(self, drift, points):
        self.moved = drift["moved"]
        self.cause = drift["cause"]
        self.points = points

    @cached_property
    def classes(self):
        """Each class's label and points."""
        rows = {}
        for entry in self.cause["classes"]:
            if entry["label"] == "all":
                rows["all"] = self.points.everywhere
            elif not entry["label"].endswith("(others)"):
                rows[entry["label"]] = self.points.select(entry["label"])
        rest = ~np.any(list(rows.values()), axis=0)
        return {entry["label"]: rows.get(entry["label"], rest) for entry in self.cause["classes"]}

    def select_listed(self, text):
        """Mark the points of a label, or of the classes that a shortened list stands for."""
        others = re.fullmatch(rf"({COUNT}) others", text)
        shortened = re.fullmatch(rf"(.+) and ({COUNT}) more", text)
        for label, rows in self.classes.items():
            sites = label.split("; ")[0]
            if others and label.endswith("=(others)"):
                require_count(others[1], self.points.read(label.split("=")[0])[rows].nunique())
                return rows
            if shortened and sites.startswith(f"{shortened[1]},"):
                require_count(shortened[2], sites.count(",") - shortened[1].count(","))
                return self.points.select(sites)
        return self.points.select(text)

    def require_only(self, rows):
        require(not self.points.is_moved[~rows].any(), "other points moved too")

    def require_mostly(self, rows):
        squares = self.points.delta**2
        share = squares[rows].sum() / squares.sum()
        require(share >= 0.9, f"it holds {share:.0%} of the squares")

    def require_share(self, found, fitted):
        share = self.points.share_explained(fitted)
        if found["share"] is None:
            require(share >= 90, f"it explains {share:.1f}%")
        else:
            require(-0.1 < share - int(found["share"]) < 1, f"it explains {share:.1f}%")

    def require_named_points(self, found, rows):
        """Check a list of keys, and the size of the farthest point."""
        keys = found["keys"].split("; ")
        more = re.fullmatch(r"and (\d+) more", keys[-1])
        named = {self.points.select_point(key) for key in (keys[:-1] if more else keys)}
        require(named <= set(rows), "other points are named")
        require_count(found["count"], len(named) + (int(more[1]) if more else 0))
        require_size(found["size"], self.points, [abs(self.points.delta).argmax()])

    def count_moved(self, way=""):
        """Count the points that moved, in the direction that a size ends with if it has one."""
        delta = self.points.delta[self.points.is_moved]
        if way.endswith(("higher", "later")) and not way.startswith("no "):
            return (delta > 0).sum()
        if way.endswith(("lower", "earlier")) and not way.startswith("no "):
            return (delta < 0).sum()
        return len(delta)


@rule(
    rf"(?P<size>{SIZE}) on average(?: \(by (?P<by>{NUMBER})(?: \S+)?\))?"
    rf"(?:, but with a mean size of (?P<either>{SIZE}))?"
    rf"(?:, at (?P<count>{COUNT})|: (?:higher|later) at (?P<up>{COUNT})) of (?P<n>{COUNT}) points?"
    rf"(?: and (?:lower|earlier) at (?P<down>{COUNT}))?"
    rf"(?:, in (?P<moved>{COUNT}) of (?P<series>{COUNT}) series)?(?:, only in (?P<only>.+))?"
)
def check_facts(found, account):
    points = account.points
    require_size(found["size"], points, points.everywhere)
    require_count(found["n"], len(points.old))
    if found["by"]:
        claims.require_amount(claims.to_number(found["by"]), abs(points.delta.mean()))
    if found["either"]:
        require_size(found["either"], points, points.everywhere)
    if found["count"]:
        require_count(found["count"], account.count_moved())
        require_count(found["count"], account.count_moved(found["size"]))
    else:
        require_count(found["up"], account.count_moved("higher"))
        require_count(found["down"], account.count_moved("lower"))
    if found["series"]:
        require_count(found["series"], len(set(points.series)))
        require_count(found["moved"], len(set(points.series[points.is_moved])))
    if found["only"]:
        account.require_only(points.select(found["only"]))


@rule(rf"(?P<size>{SIZE}), at (?P<count>{COUNT}) of (?P<n>{COUNT})")
def check_facts_in_short(found, account):
    require_size(found["size"], account.points, account.points.everywhere)
    require_count(found["count"], account.count_moved(found["size"]))
    require_count(found["n"], len(account.points.old))


@rule(
    rf"The median (?P<name>\S+) of (?:the )?(?P<count>{COUNT})(?P<some> that moved)? "
    rf"(?:is|differs by) (?P<median>{SIZE})(?:, and (?P<site>.+) moved most: (?P<most>{SIZE}))?"
)
def check_sites(found, account):
    points = account.points
    labels = points.read(found["name"])
    sites = [(labels == label).to_numpy() for label in labels[points.is_moved].unique()]
    require_count(found["count"], len(sites))
    require(bool(found["some"]) == (len(sites) < labels.nunique()), "not all of them moved")
    require_size(found["median"], points, sites, np.median)
    if found["site"]:
        require_size(found["most"], points, points.select(found["site"]))
        require_size(found["most"], points, sites, lambda sizes: max(sizes, key=abs))


@rule(rf"(?P<count>{COUNT}) values? ha(?:s|ve) turned (?P<state>negative|zero)")
def check_turned(found, account):
    old, new = account.points.old, account.points.new
    if found["state"] == "zero":
        require_count(found["count"], np.sum((new == 0) & (old != 0)))
    else:
        require_count(found["count"], np.sum((new < 0) & (old >= 0)))


@rule(rf"(?P<count>{COUNT}) series ha(?:s|ve) turned constant")
def check_constant_series(found, account):
    points = account.points
    series = [points.series == each for each in np.unique(points.series)]
    turned = [np.ptp(points.new[rows]) == 0 < np.ptp(points.old[rows]) for rows in series]
    # Two points that are equal are no sign of anything.
    are_long = [rows.sum() > 2 for rows in series]
    require_count(found["count"], np.sum(np.logical_and(turned, are_long)))


@rule(r"[Ee]very value is now (?P<value>\S+)")
def check_constant(found, account):
    value = 0 if found["value"] == "zero" else parse_number(found["value"])
    require(np.allclose(account.points.new, value, rtol=5e-4, atol=0), "some are not")


@rule(rf"(?:the output is )?{LAG}(?<!later)(?<!earlier)(?P<how>){SHARE}")
@rule(rf"about {LAG}(?:, (?P<how>and smoother|unevenly))?{SHARE}")
def check_lag(found, account):
    claims.check_lag(found, account.points, found["share"] and int(found["share"]))
    if found["how"] == "and smoother":
        claims.check_smoother(account.points)
    elif found["how"]:
        claims.check_uneven(found, account.points)


@rule(rf"the spread about the mean is multiplied by (?P<factor>{NUMBER}){SHARE}")
def check_spread(found, account):
    points = account.points
    shape = points.old - points.old.mean()
    factor = claims.to_number(found["factor"])
    account.require_share(found, claims.check_factor(factor, shape, points.delta))


@rule(rf"New = (?P<factor>{NUMBER}) x old (?P<sign>[+-]) (?P<offset>{NUMBER})(?: \S+)?")
def check_line(found, account):
    points = account.points
    shape = points.old - points.old.mean()
    fitted = claims.check_factor(claims.to_number(found["factor"]), shape, points.delta)
    require(points.share_explained(fitted + points.delta.mean()) > 99.9, "it is no straight line")
    _, offset = np.polyfit(points.old, points.new, 1)
    claims.require_amount(claims.to_number(found["sign"] + found["offset"]), offset)


@rule(
    rf"(?P<count>\d+) points? changed: (?P<keys>.+?)(?:, now|\. The farthest is) (?P<size>{SIZE})"
    + SHARE
)
def check_points(found, account):
    points = account.points
    require_count(found["count"], account.count_moved())
    account.require_named_points(found, np.flatnonzero(points.is_moved))
    account.require_share(found, points.delta * points.is_moved)


@rule(rf"up to (?P<size>{SIZE}), at (?P<count>\d+) of (?P<n>{COUNT})")
def check_points_in_short(found, account):
    points = account.points
    require_size(found["size"], points, [abs(points.delta).argmax()])
    require_count(found["count"], account.count_moved())
    require_count(found["n"], len(points.old))


@rule(rf"(?P<size>{SIZE}) at (?P<key>.+)")
def check_point_in_short(found, account):
    row = account.points.select_point(found["key"])
    require_size(found["size"], account.points, [row])
    account.require_only(np.arange(len(account.points.old)) == row)


@rule(
    r"It is mostly at (?P<count>\d+) points?: (?P<keys>.+)\. (?:The farthest|That) is "
    rf"(?P<size>{SIZE})"
)
def check_main_points(found, account):
    sizes = abs(account.points.delta)
    count = int(found["count"])
    account.require_mostly(np.argsort(-sizes)[:count])
    account.require_named_points(found, np.flatnonzero(sizes >= np.sort(sizes)[-count]))


@rule(rf"It is mostly in (?P<label>.+), which (?:is|differs by) (?P<size>{SIZE}) on average")
@rule(rf"mostly (?P<label>.+): (?P<size>{SIZE})")
def check_main_group(found, account):
    rows = account.points.select(found["label"])
    account.require_mostly(rows)
    require_size(found["size"], account.points, rows)


@rule(rf"only (?P<label>.+) changed, and (?:is|differs by) (?P<what>{SIZE}) on average{SHARE}")
@rule(rf"only (?P<label>[^:]+): (?P<what>.+?){SHARE}")
@rule(rf"(?P<label>.+) alone (?P<what>.+?){SHARE}")
def check_group(found, account):
    points = account.points
    rows = points.select(found["label"])
    account.require_only(rows)
    fitted = points.delta * rows
    fitted_line = claims.check_straight_line(found["what"], points, rows)
    if " alone " in found[0]:
        fitted[rows] = fitted_line
        require(points.share_explained(fitted) > 99.9, "it is not so throughout the group")
    account.require_share(found, points.delta * rows)


@rule(
    r"(?:(?:It|(?P<there>There) it|In (?P<sites>.+) it) (?:varies with|differs by) (?P<name>.+?)"
    r"(?: \((?:the baseline's percentile|the time since a series began)\))?"
    r"|The (?P<relative>relative )?change is larger (?P<trend>[^:]+)): "
    rf"(?P<size1>{SIZE}) at (?P<label1>.+), and (?P<size2>{SIZE}) at (?P<label2>.+)"
)
def check_pattern(found, account):
    points = account.points
    inside = points.everywhere
    if found["sites"]:
        inside = account.select_listed(found["sites"])
    elif found["there"]:
        inside = points.select(re.search(r"only in (.+?)\. ", account.cause["text"])[1])
    for end in "12":
        rows = inside & account.select_listed(found[f"label{end}"])
        require_size(found[f"size{end}"], points, rows)
    require(found["size1"] != found["size2"], "the two sizes are the same")
    if found["trend"]:
        _check_trend(account, found["trend"], is_relative=bool(found["relative"]))
    else:
        require(found["name"] == account.cause["along"][-1], "the classes are of another dimension")


def _check_trend(account, trend, is_relative):
    """Check that each class has a larger change than the one before it."""
    points = account.points
    name = account.cause["along"][-1]
    rising = [f"the greater the {name}"]
    falling = [f"the lower the {name}"]
    words = {
        "time": ("later on", "earlier on"),
        "age": ("the older the series", "the younger the series"),
        "level": ("at high values", "at low values"),
    }
    if name in words:
        rising.append(words[name][0])
        falling.append(words[name][1])
    require(trend in rising + falling, "the classes are of another dimension")
    values = as_numbers(points.read(name))
    classes = [rows for label, rows in account.classes.items() if not label.endswith("(empty)")]
    classes.sort(key=lambda rows: values[rows].mean(), reverse=trend in falling)
    bases = points.old if is_relative else points.everywhere
    sizes = [abs(points.delta[rows].sum() / bases[rows].sum()) for rows in classes]
    require(all(before < after for before, after in pairwise(sizes)), f"the sizes are {sizes}")


# This comes last and matches anything, so a sentence that no rule knows is unread here.
@rule(rf"(?:the output )?(?P<what>.+?){SHARE}")
def check_whole_output(found, account):
    points = account.points
    fitted = claims.check_straight_line(found["what"], points, points.everywhere)
    account.require_share(found, fitted)


def check_sentence(sentence, account):
    for pattern, check in RULES:
        found = pattern.fullmatch(sentence)
        if found:
            check(found, account)
            return


def check_class(entry, account):
    points = account.points
    rows = account.classes[entry["label"]]
    expected = {
        "n": rows.sum(),
        "mean": points.delta[rows].mean(),
        "msd": points.msd_parts[rows].sum(),
    }
    if entry.get("ratio") is not None:
        expected["ratio"] = points.delta[rows].sum() / points.old[rows].sum()
    for name, value in expected.items():
        require(np.isclose(entry[name], value, 1e-6, 1e-10), f"{name} should be {value}")


def check_totals(moved, account):
    points = account.points
    counts = len(points.old), account.count_moved("higher"), account.count_moved("lower")
    require((moved["n"], moved["up"], moved["down"]) == counts, f"the counts are {counts}")
    require(np.isclose(moved["mean"], points.delta.mean(), 1e-6, 1e-10), "the mean differs")
    is_covered_once = np.sum(list(account.classes.values()), axis=0) == 1
    require(is_covered_once.all(), "the classes do not cover each point once")


def check_account(drift, points):
    """Return the count of statements that are true, false and unverified, and all but the true."""
    account = Account(drift, points)
    texts = account.cause["text"], account.cause["summary"], account.moved["text"]
    sentences = dict.fromkeys(each for text in texts for each in SENTENCE_END.split(text))
    statements = [(check_totals, account.moved)]
    statements += [(check_sentence, sentence) for sentence in sentences]
    statements += [(check_class, entry) for entry in account.cause["classes"]]
    counts = Counter()
    faults = []
    for check, statement in statements:
        try:
            check(statement, account)
            counts["true"] += 1
        except claims.UntrueError as error:
            counts["false"] += 1
            faults.append(f"false: {statement} ({error})")
        except (claims.UnreadError, AttributeError, KeyError, ValueError) as error:
            counts["unverified"] += 1
            faults.append(f"unverified: {statement} ({error!r})")
    return counts, faults
