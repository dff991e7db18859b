"""Write the baselines and the history afresh, by replaying the catchment model's releases."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from models.catchment import RELEASES

HERE = Path(__file__).parent

if __name__ == "__main__":
    for folder in "msd-baselines", "msd-history":
        shutil.rmtree(HERE / folder, ignore_errors=True)
    for release in RELEASES:
        subprocess.run(
            [sys.executable, "-m", "pytest", "-q", "--msd-accept", f"--msd-record={release}"],
            cwd=HERE,
            env={**os.environ, "RELEASE": release, "BUG": ""},
            check=True,
        )
