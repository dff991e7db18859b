"""Notes come only after the last row, so a row that has a long label and no value is kept."""

import openpyxl
import pytest

from pytest_msd import InputError, load
from tests.support import blocks, delimited, files

LABEL = "Long Ashton north field"
ROWS = [[f"plot{number}", number + 0.5] for number in range(300)]


@pytest.fixture(params=["small", "held", "streamed", "tabs", "sheet"])
def write_rows(request, tmp_path, monkeypatch):
    """Write rows below a header, and return the file's path."""
    if request.param == "held":
        monkeypatch.setattr(delimited, "SMALL_BYTES", 0)
    if request.param == "streamed":
        monkeypatch.setattr(files, "HELD_BYTES", 1000)
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 1600)

    def write(rows):
        path = tmp_path / "plots"
        rows = [["site", "y"], *rows]
        if request.param == "sheet":
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append([cell or None for cell in row])
            book.save(path)
        elif request.param == "tabs":
            path.write_text("".join("\t".join(map(str, row)).rstrip() + "\n" for row in rows))
        else:
            path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        return path

    return write


@pytest.fixture
def read_sites(write_rows):
    return lambda rows: load(write_rows(rows))["site"].tolist()


@pytest.mark.parametrize("position", [0, 150, 300])
@pytest.mark.parametrize(
    "ending", [[], [[]], [["# checked", ""]], [[], ["Weighed by hand in August", ""]]], ids=range(4)
)
def test_a_long_label_with_no_value_is_a_row_however_the_file_ends(read_sites, position, ending):
    rows = [*ROWS[:position], [LABEL, ""], *ROWS[position:]]
    assert read_sites(rows + ending) == [site for site, _ in rows]


@pytest.mark.parametrize("label", [LABEL, "Site: Long Ashton", "#12"])
def test_a_gap_makes_no_note_of_a_row_that_has_rows_below_it(read_sites, label):
    sites = read_sites([*ROWS[:150], [], [label, ""], [], *ROWS[150:]])
    assert (len(sites), sites[150]) == (301, label)


@pytest.mark.parametrize(
    "notes",
    [
        [["Source: field book 7", ""]],
        [[], ["Weighed by hand in August", ""], []],
        [["Note: dry weight", ""], ["Weighed by hand in August", ""]],
    ],
    ids=range(3),
)
def test_notes_below_the_last_row_are_skipped(read_sites, notes):
    assert read_sites(ROWS + notes) == [site for site, _ in ROWS]


def test_a_sentence_is_no_label_below_numbers(read_sites):
    assert read_sites([[1, 2.5], [2, 3.5], ["Weighed by hand in August", ""]]) == [1, 2]


def test_a_label_with_a_colon_is_a_row_at_the_end_of_the_table(read_sites):
    assert read_sites([*ROWS, ["Plot: north", ""]])[-1] == "Plot: north"


def test_one_number_among_the_labels_makes_no_note_of_a_long_one(read_sites):
    assert read_sites([[12, 1.5], *ROWS, [LABEL, ""]])[-1] == LABEL


def test_a_label_may_start_with_the_sign_of_a_comment(tmp_path):
    (tmp_path / "t.csv").write_text("s,y\nA,1\n%cover,\n#checked\n# by hand,\n#north,\nB,2\n")
    assert load(tmp_path / "t.csv")["s"].tolist() == ["A", "%cover", "#north", "B"]


def test_notes_are_skipped_wherever_a_block_of_a_large_file_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "HELD_BYTES", 1000)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1600)
    for size in range(520, 540):
        rows = "a,1.5\n" * size
        (tmp_path / "t.csv").write_text(f"site,y\n{rows}\nSource: field book,\nWeighed by hand\n")
        assert load(tmp_path / "t.csv")["y"].tolist() == [1.5] * size


def test_a_note_between_rows_is_an_error_that_says_how_to_keep_it(tmp_path):
    (tmp_path / "t.csv").write_text("site,y\nA,1\nWeighed by hand\nB,2\n")
    with pytest.raises(InputError, match=r"t\.csv:3: .* If it is a note, start it with '# '"):
        load(tmp_path / "t.csv")


@pytest.mark.parametrize("ending", ["", "\n"])
def test_an_output_row_with_no_value_is_not_excused_as_unmatched(workspace, ending):
    workspace.define(f"site,y\nA,1\nB,2\nC,3\n{LABEL},4\n", keys=["site"], min_matched="50%")
    (workspace.folder / "out.csv").write_text(f"site,y\nA,1\nB,2\nC,3\n{LABEL},\n{ending}")
    assert not workspace.check("out.csv").passed
    (workspace.folder / "out.csv").write_text(f"site,y\nA,1\nB,2\nC,3\n{ending}")
    assert workspace.check("out.csv").passed


@pytest.mark.parametrize("label", [LABEL, "Plot: Süd", "Source: well", "%cover", "#north", "% N"])
@pytest.mark.parametrize(
    ("above", "below"), [([], []), ([[]], []), ([], [[900, 1.5]])], ids=["last", "apart", "inside"]
)
def test_min_matched_excuses_no_measured_label_that_has_a_line(
    workspace, write_rows, label, above, below
):
    numbered = [[number, number + 0.5] for number in range(300)]
    measured = "".join(f"{site},{y}\n" for site, y in [*numbered, [label, 4]])
    workspace.define(f"site,y\n{measured}", keys=["site"], min_matched="50%")
    output = write_rows([*numbered, *above, [label.upper(), ""], *below])
    assert not workspace.check(output).passed
    assert workspace.check(write_rows([*numbered, *above, ["Source: run 7", ""]])).passed
