"""msd.yaml as frozen cases."""

from pytest_msd.config.loading import (
    configs_below,
    find_config,
    load_config,
    parse_case,
    parse_config,
)
from pytest_msd.config.selection import describe_where, parse_grouping, parse_where, where_as_json
from pytest_msd.config.sources import parse_source

__all__ = [
    "configs_below",
    "describe_where",
    "find_config",
    "load_config",
    "parse_case",
    "parse_config",
    "parse_grouping",
    "parse_source",
    "parse_where",
    "where_as_json",
]
