import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import baseline_path, decode_cells, encode_cell, read_baseline, version_path

AWKWARD = ["=1+1", "+x", "-x", "@SUM(A1)", "a,=b", "a;=b", '"=c', "\t=d", "# checksum: 0", "a\nb"]
AWKWARD += ["<<<<<<< x", "'q", "back\\u0041", "\u7a3b", "-1.5"]


def test_a_baseline_is_sorted_text_with_no_measured_values(workspace):
    workspace.define("day,y\n10,3\n9,1\n", y={"drift": "5%", "scale": 0.5})
    workspace.check({"day": [9, 10, 11], "y": [4, 12, 0]}, accept=True)
    text = re.sub(r"\b[0-9a-f]{16}\b", "HASH", workspace.baseline.read_bytes().decode())
    assert text == (
        "# pytest-msd baseline, format 2\n"
        "# keys: day\n"
        "# statistics: n=2 msd=5 sb=4 sdsd=1 lcs=0 bias=2 sd_ratio=2 r=1\n"
        "# measurements: HASH rms=2.236\n"
        "# not finite: 0\n"
        "# checksum: HASH\n"
        "day,y\n9,2.0\n10,6.0\n"
    )


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        bytes.rstrip,
        lambda data: data + b"\n",
    ],
    ids=["crlf", "bom", "no last line end", "blank last line"],
)
def test_a_baseline_survives_git_and_editors(workspace, river, saved):
    workspace.baseline.write_bytes(saved(workspace.baseline.read_bytes()))
    assert workspace.judge(river.output(1), accept=True).accepted is None
    assert workspace.judge(river.output(0.5), accept=True).accepted
    assert workspace.run.passed


def spliced(ours, theirs):
    return ours[:-1] + theirs[-1:]


def conflicted(at):
    def merge(ours, theirs):
        marks = ["<<<<<<< HEAD", ours[at], "=======", theirs[at], ">>>>>>> branch"]
        return [*ours[:at], *marks, *ours[at + 1 :]]

    return merge


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (conflicted(0), "holds a merge conflict"),
        (conflicted(4), "holds a merge conflict"),
        (conflicted(20), "holds a merge conflict"),
        (spliced, "merged from two branches"),
        (lambda ours, theirs: theirs[:3] + ours[3:], "merged from two branches"),
        (lambda ours, _: ours[:-3], "does not match its checksum"),
        (lambda ours, _: ours[5:], "does not match its checksum"),
        (lambda *_: [], "does not match its checksum"),
        (lambda *_: ["\0\xff"], "does not match its checksum"),
    ],
)
def test_a_damaged_baseline_is_an_error_that_no_flag_overwrites(workspace, river, damage, words):
    ours = workspace.baseline.read_text().splitlines()
    workspace.check(river.output(0.5), accept=True)
    lines = damage(ours, workspace.baseline.read_text().splitlines())
    workspace.baseline.write_bytes("\n".join(lines).encode("latin-1"))
    before = workspace.stored()
    error = workspace.error(river.output(0.1), accept_worse="anything")
    assert error.startswith("msd-baselines/crop/y.csv: ")
    assert words in error
    assert re.search("Keep the target branch's file .* --msd-accept .* check --accept", error)
    assert workspace.stored() == before


def test_a_newer_format_asks_for_an_upgrade(workspace, river):
    workspace.baseline.write_text("# pytest-msd baseline, format 3\nanything\n")
    assert workspace.error(river.output(1), accept=True).endswith(
        "has format 3, and this pytest-msd reads format 2. Upgrade pytest-msd."
    )


def test_a_folder_in_place_of_a_baseline_is_an_error(workspace, river):
    workspace.baseline.unlink()
    workspace.baseline.mkdir()
    assert workspace.error(river.output(1)).startswith("cannot read msd-baselines/crop/y.csv")


def test_labels_and_reasons_stay_text_in_a_spreadsheet(workspace):
    labels, name, size = AWKWARD * 5, "=cmd", 5 * len(AWKWARD)
    keys = {"day": range(size), "-key": labels}
    variables = {name: {"drift": "5%", "measured_column": "y", "simulated_column": "y"}}
    workspace.define(
        keys | {"y": [1] * size}, variables=variables, keys=sorted(keys), groups="-key"
    )
    assert workspace.check(keys | {"y": [2] * size}, accept=True).error is None
    reason = "=HYPERLINK(1),=2;@3\n+4"
    workspace.check(keys | {"y": [3] * size}, accept_worse=reason)
    (path,) = workspace.baseline.parent.iterdir()
    assert read_baseline(path).reason == reason
    texts = [path.read_text("utf-8")]
    output = keys | {"y": [3.1 if label[0] in "=a" else 2 for label in labels]}
    assert workspace.check(output, accept=True)[name].accepted
    assert "-key=a,=b" in read_baseline(path).best
    texts.append(path.read_text("utf-8"))
    for delimiter in ",;":
        for row in csv.reader("".join(texts).splitlines(), delimiter=delimiter):
            assert not any(re.match(r"\s*([=+@]|-(?!1\.5))", text) for text in row)
    assert workspace.check(output)[name].drift.change == 0


@given(st.lists(st.text(" ,;'\"=+-@#<\\u0a\n\r\t1.\u2028"), min_size=2, max_size=3))
def test_any_text_comes_back_from_one_line(texts):
    line = ",".join(map(encode_cell, texts))
    assert (decode_cells(line), line.splitlines()) == (texts, [line])


NAMES = [
    "..",
    "../up",
    "/etc",
    "a/b",
    "a_b",
    "a\\b",
    "a:b",
    "a*",
    "CON",
    "nul.txt",
    "a.",
    "a ",
    "a",
]
NAMES += [".a", "-a", "\u7a3b", "\u9ea6", "x" * 300, "x" * 301, "a@b", "a+b", "a\0", "a\n", "com1"]


def assert_portable(path, folder, depth):
    parts = path.relative_to(folder).parts
    assert len(parts) == depth
    for part in parts:
        assert re.fullmatch(r"[^\x00-\x20<>:\"/\\|?*.-][^\x00-\x20<>:\"/\\|?*]{0,200}(?<!\.)", part)
        assert part.isascii()
        assert part.partition(".")[0].lower() not in ("con", "nul", "com1")


def test_names_are_safe_on_every_system_and_never_collide(tmp_path):
    suffixes = [("", None), ("b", None), ("B", None), ("", "b"), ("", "B"), ("a/b", "../x")]
    paths = [baseline_path(tmp_path, c, v, *s) for c in NAMES for v in NAMES for s in suffixes[:1]]
    paths += [baseline_path(tmp_path, "a", v, *s) for v in NAMES for s in suffixes[1:]]
    for path in paths:
        assert_portable(path, tmp_path / "msd-baselines", 2)
    versions = [version_path(tmp_path, name) for name in NAMES]
    for path in versions:
        assert_portable(path, tmp_path / "msd-history", 1)
    assert len({str(path).casefold() for path in paths + versions}) == len(paths + versions)


def test_an_unsafe_name_is_stored_inside_its_folder_and_found_again(workspace, river):
    river.define(name="../../CON")
    options = {"variant": "../Up", "where": {"year": [2001, 2002]}}
    assert workspace.rules(river.output(1), record="../v:1", **options) == []
    assert len(workspace.stored()) == 4
    assert workspace.judge(river.output(1), **options).history[0].label == "../v:1"
