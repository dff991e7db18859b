"""Write the history and the baselines afresh, by replaying the catchment model's releases."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from models.catchment import RELEASES

HERE = Path(__file__).parent


def run_pytest(release, *arguments):
    # With no baselines to beat, each release is stored as it was, and the last one's remain.
    shutil.rmtree(HERE / "msd-baselines", ignore_errors=True)
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *arguments],
        cwd=HERE,
        env={**os.environ, "RELEASE": release, "BUG": ""},
        check=True,
    )


if __name__ == "__main__":
    shutil.rmtree(HERE / "msd-history", ignore_errors=True)
    for release in RELEASES:
        run_pytest(release, "test_models.py::test_flow", f"--msd-record={release}")
    run_pytest(release, "--msd-accept")
