import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.support import (
    CASE_KEYS,
    FILE,
    GROUPING,
    SOURCE_KEYS,
    VARIABLE_KEYS,
    describe_where,
    document,
    json_schema,
    kinds,
    parse_where,
)

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/yaml.md").read_text("utf-8")
EDITOR = jsonschema.Draft7Validator(json_schema())


def table(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip("`").replace("\\|", "|") for cell in row] for row in rows[2:]]


def as_text(example):
    return yaml.load(example, yaml.BaseLoader)


@pytest.mark.parametrize(
    ("heading", "keys"),
    [("A case", CASE_KEYS), ("A variable", VARIABLE_KEYS), ("A source", SOURCE_KEYS)],
)
def test_the_page_has_every_key_with_an_example_that_is_accepted(heading, keys):
    examples = {key: example for key, example, _ in table(heading)}
    assert examples.keys() == keys.keys()
    for key, example in examples.items():
        assert keys[key].read(as_text(example))
        jsonschema.Draft7Validator(keys[key].schema).validate(yaml.safe_load(example))


def test_the_page_has_the_keys_of_the_file():
    assert {key for key, _ in table("The file")} == FILE.schema["properties"].keys()


def test_the_groupings_and_selections_on_the_page_are_true():
    groupings = [GROUPING.read(as_text(form)) for form, _ in table("Groupings")]
    assert [grouping.name for grouping in groupings] == ["site", "year", "water_year", "day", "age"]
    for form, _, name in table("Selections"):
        assert describe_where(parse_where(as_text(form))) == name


def test_the_size_limits_on_the_page_are_those_in_force():
    values = f"{kinds.MOST_VALUES:,}"
    in_force = [f"{document.MOST_BYTES / 1e6:g} MB", values, values, str(document.MOST_DEPTH)]
    assert [limit for _, limit in table("Size limits")] == in_force


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs/msd.schema.json").read_text("utf-8"))
    assert published == json_schema(), "python -m pytest_msd.config.schema > docs/msd.schema.json"
    jsonschema.Draft7Validator.check_schema(published)


def test_an_editor_accepts_the_files_that_load(parse):
    example = (ROOT / "example_project/msd.yaml").read_text("utf-8")
    for text in [example, *re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)]:
        assert parse(text)
        EDITOR.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "line",
    [
        "limit: {}",
        "limits: {max_rmse: 1}",
        "limits: {max_sb: big}",
        "drift: 5",
        "transform: ln",
        "equivalence: {}",
    ],
)
def test_an_editor_marks_a_mistake(write, line):
    assert EDITOR.is_valid(yaml.safe_load(write()))
    assert not EDITOR.is_valid(yaml.safe_load(write(variable=line)))
