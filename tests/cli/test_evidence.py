"""`init` and `compare` guess from what the files hold, and ask where that does not settle it."""

from pathlib import Path

import pytest


def save(name, *lines):
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")


@pytest.mark.parametrize(
    "remark", ["(observed)", "[gauge]", "(SD)", "(B)", "(10 cm)", "(min)", "(0-30 cm)", "(2)"]
)
@pytest.mark.parametrize("unit", ["", " [m3/s]", " (m3/s)", "(m3/s)"])
def test_a_remark_in_brackets_is_part_of_the_name(cli, remark, unit):
    header = f"day,Q{unit},Q {remark}{unit}"
    save("old.csv", header, "1,10,1", "2,14,5")
    save("new.csv", header, "1,11,1", "2,15,5")
    ran = cli(f"compare old.csv new.csv --keys day --variables 'Q {remark}=Q'")
    assert "n 2, rmsd 10," in ran.text
    assert ("MSD (m3/s)^2" in ran.text) == bool(unit)


def test_a_remark_that_no_column_has_is_refused(cli):
    save("obs.csv", "day,Q [m3/s]", "1,10", "2,14")
    save("sim.csv", "day,Q [m3/s]", "1,11", "2,15")
    ran = cli("compare obs.csv sim.csv --variables 'Q (observed)=Q'")
    assert ran.code == 2
    assert "has no column 'Q (observed)'" in ran.text
