"""The JSON Schema of msd.yaml, for editors. `python -m pytest_msd.config.schema` prints it."""

import json
from typing import Any

from pytest_msd.cases.kinds import Schema
from pytest_msd.config.layout import FILE


def json_schema() -> Schema:
    """Return the schema of the same kinds that read the file."""
    definitions: Schema = {}
    body = _extract_definitions(FILE.schema, definitions)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "msd.yaml",
        **body,
        "definitions": dict(sorted(definitions.items())),
    }


def _extract_definitions(part: Any, definitions: Schema) -> Any:
    """Return a copy of a schema in which each titled part is a reference into `definitions`."""
    if isinstance(part, list):
        return [_extract_definitions(item, definitions) for item in part]
    if not isinstance(part, dict):
        return part
    copy = {key: _extract_definitions(value, definitions) for key, value in part.items()}
    title = copy.pop("title", None)
    if title is None:
        return copy
    definitions[title] = copy
    return {"$ref": f"#/definitions/{title}"}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))
