"""The JSON Schema of msd.yaml, for editors. `python -m pytest_msd.config.schema` prints it."""

import json
from typing import Any

from pytest_msd.cases.kinds import Schema
from pytest_msd.config.layout import FILE


def json_schema() -> Schema:
    """Return the schema of the same kinds that read the file."""
    definitions: Schema = {}
    body = _with_references(FILE.schema, definitions)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "msd.yaml",
        **body,
        "definitions": dict(sorted(definitions.items())),
    }


def _with_references(part: Any, definitions: Schema) -> Any:
    if isinstance(part, list):
        return [_with_references(item, definitions) for item in part]
    if not isinstance(part, dict):
        return part
    part = {key: _with_references(value, definitions) for key, value in part.items()}
    if (title := part.pop("title", None)) is None:
        return part
    definitions[title] = part
    return {"$ref": f"#/definitions/{title}"}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))
