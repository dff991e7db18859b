"""msd.yaml as frozen cases."""

from pytest_msd.config.loading import (
    configs_below,
    find_config,
    load_config,
    parse_case,
    parse_config,
)

__all__ = ["configs_below", "find_config", "load_config", "parse_case", "parse_config"]
