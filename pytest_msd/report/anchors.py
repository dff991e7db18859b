"""The ids by which the page links to a card, and to a group within it."""

from pytest_msd.report.digest import ReportEntry, list_drift_groups
from pytest_msd.results import VariableResult


def name_card_anchor(entry: ReportEntry) -> str:
    """Return the id of an entry's card. No text of the user's is in it."""
    return f"v{entry.place}"


def name_group_anchors(entry: ReportEntry) -> dict[str, str]:
    """Return an id for each of an entry's groups, by label. page.js derives the same ones."""
    labels = list_group_labels(entry.variable) if entry.variable else []
    card = name_card_anchor(entry)
    return {label: f"{card}-{position}" for position, label in enumerate(labels)}


def list_group_labels(variable: VariableResult) -> list[str]:
    """Return the labels by which the filter finds a variable: its groups, and the series drawn."""
    labels = [group.label for group in [*variable.groups, *list_drift_groups(variable)]]
    if variable.plot:
        labels += [label for label in variable.plot.series_labels if label]
    return list(dict.fromkeys(labels))
