"""Install the wheel, the sdist and a git URL into clean environments, and gate the example."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run(*command, cwd=ROOT):
    subprocess.run(list(map(str, command)), cwd=cwd, check=True)


def check_contents(wheel, sdist):
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.split("/")[0] for name in archive.namelist()}
    if strays := {top for top in tops if top != "pytest_msd" and not top.endswith(".dist-info")}:
        sys.exit(f"the wheel holds more than the package: {strays}")
    with tarfile.open(sdist) as archive:
        if any("example_project" in name for name in archive.getnames()):
            sys.exit("the sdist holds the example, whose data have licences of their own")


def gate_the_example(requirement, folder):
    print(f"== {requirement}", flush=True)
    run(sys.executable, "-m", "venv", "--without-pip", folder / "env")
    programs = folder / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    python = shutil.which("python", path=programs)
    run(sys.executable, "-m", "pip", "--python", python, "install", "-q", requirement)
    example = shutil.copytree(ROOT / "example_project", folder / "example")
    run(python, "-m", "pytest", "-q", "-W", "error", "--msd-require-all", cwd=example)
    run(shutil.which("pytest-msd", path=programs), "history", "catchment", cwd=example)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(sys.executable, "-m", "build", "--quiet", "--outdir", folder)
        wheel, sdist = (next(folder.glob(pattern)) for pattern in ("*.whl", "*.tar.gz"))
        check_contents(wheel, sdist)
        for number, requirement in enumerate((wheel, sdist, f"git+{ROOT.as_uri()}")):
            gate_the_example(requirement, folder / str(number))


if __name__ == "__main__":
    main()
