import pytest

from tests.support import main


@pytest.fixture
def shown(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(content, *arguments):
        (tmp_path / "t.csv").write_text(content)
        assert main(["inspect", "t.csv", *arguments]) == 0
        return capsys.readouterr().out

    return run


def test_it_shows_types_units_gaps_and_first_rows(shown):
    content = "site;date;y\n;;t/ha\nA;31.12.2012;7,5\nB;01.01.2013;-99\nA;02.01.2013;6\n"
    assert shown(content, "--missing", "-99", "--rows", "2").splitlines() == [
        "t.csv: csv, 3 rows, 3 columns",
        "",
        "column  type    unit  missing  values",
        "site    text                0  2 distinct",
        "date    date                0  2012-12-31 to 2013-01-02",
        "y       number  t/ha        1  6 to 7.5",
        "",
        "site        date    y",
        "   A  2012-12-31  7.5",
        "   B  2013-01-01    -",
    ]


def test_it_lists_each_columns_fault_and_goes_on(shown):
    output = shown("sown,y,z\n03/04/2012,1,1\n03/04/2012,2,-9999\n03/04/2012,3 t,2\n")
    assert "t.csv:2: column 'sown'" in output
    assert "t.csv:4: column 'y': '3 t' is not a number" in output
    assert "t.csv:3: column 'z': -9999" in output


def test_a_wide_table_fits_the_screen_and_cannot_steer_the_terminal(shown):
    names = ",".join(f"{'long' * 10}{number}" for number in range(12))
    output = shown(f"{names}\n" + "1.5," * 11 + "\x1b[2J\n")
    assert max(map(len, output.splitlines())) <= 80
    assert "\x1b" not in output
    assert output.count("1.5") >= 11
