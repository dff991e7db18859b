"""List what the working tree has loosened against a git ref.

That is any looser or removed limit, changed setting or option, worse baseline,
and removed case, variable, measurement or recorded version. It exits 1 if there is any.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_msd.errors import plural
from pytest_msd.text import wrap

if TYPE_CHECKING:
    from pytest_msd.cli.audit.git import Snapshot
    from pytest_msd.config.loosened import Loosening

EXAMPLES = """\
pytest-msd audit main
pytest-msd audit v2.1 --config tests/msd.yaml
pytest-msd audit "$(git merge-base origin/main HEAD)"
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("ref", metavar="REF", help="a branch, tag or commit")
    default = "the nearest msd.yaml, and all below this folder"
    parser.add_argument("--config", metavar="PATH", help=f"the YAML file (default: {default})")


def run(options: Namespace) -> int:
    from tempfile import TemporaryDirectory

    from pytest_msd.cli.audit.git import Snapshot
    from pytest_msd.cli.audit.runner import changed_options
    from pytest_msd.cli.project import config_path

    given = config_path(options.config) if options.config else None
    inside = next(filter(Path.is_dir, given.parents)) if given else Path.cwd()
    with TemporaryDirectory(prefix="msd-audit-", ignore_cleanup_errors=True) as scratch:
        snapshot = Snapshot(options.ref, inside, Path(scratch))
        paths = [given] if given else _configs(snapshot) or [config_path(None)]
        findings, notes = list(changed_options(snapshot)), []
        for path in paths:
            found, noted = _audit(snapshot, path, paths)
            findings += found
            notes += noted
    print("\n".join(_lines(findings, notes, options.ref)))
    return 1 if findings else 0


def _configs(snapshot: "Snapshot") -> list[Path]:
    """Return each msd.yaml that pytest could use from here, or could at the ref."""
    here, names = Path.cwd().resolve(), snapshot.files | snapshot.changed
    known = {snapshot.top / name for name in names if name.rpartition("/")[2] == "msd.yaml"}
    above = (folder / "msd.yaml" for folder in (here, *here.parents))
    nearest = [path for path in above if path in known or path.is_file()][:1]
    return sorted({*nearest, *(path for path in known if path.is_relative_to(here))})


def _audit(
    snapshot: "Snapshot", path: Path, audited: list[Path]
) -> tuple[list["Loosening"], list[str]]:
    from pytest_msd.cases.case import Config
    from pytest_msd.cli.audit.measurements import changed_measurements, untracked_measurements
    from pytest_msd.cli.audit.runner import shadowed_cases
    from pytest_msd.cli.audit.store import changed_baselines, changed_history, new_checks
    from pytest_msd.config import load_config
    from pytest_msd.config.loosened import Loosening, loosened
    from pytest_msd.store.files import display_path

    then = snapshot.counterpart(path)
    deleted = then.is_file() and not path.exists()
    new = Config(path, {}) if deleted else load_config(path, display_path(path))
    if not then.is_file():
        # A file that was moved would otherwise leave all that it had loosened unseen.
        gone = [
            Loosening(name, "it was deleted or moved, and its cases cannot be compared")
            for name in sorted(snapshot.changed & snapshot.files)
            if (file := snapshot.top / name).name in (path.name, "msd.yaml")
            and not (file.exists() or file in audited)
        ]
        note = f"{display_path(path)} is not in {snapshot.ref}, so all its cases are new."
        return [*gone, *shadowed_cases(snapshot, new)], [note]
    old = load_config(then, f"{snapshot.ref}:{snapshot.name(then)}")
    worse, notes = new_checks(snapshot, old, new)
    # Two files can hold cases of one name.
    start = f"{display_path(path)}: " if len(audited) > 1 else ""
    of_cases = [*loosened(old, new), *changed_measurements(snapshot, old, new)]
    findings = [
        *(Loosening(start + subject, text) for subject, text in of_cases),
        *changed_baselines(snapshot, old, new),
        *worse,
        *changed_history(snapshot, old, new),
    ]
    notes += [
        f"{name} is not in {snapshot.ref}, so changes to those measurements cannot be seen."
        for name in untracked_measurements(snapshot, old)
    ]
    return findings, notes


def _lines(findings: list["Loosening"], notes: list[str], ref: str) -> list[str]:
    by_subject: dict[str, list[str]] = {}
    for subject, text in findings:
        by_subject.setdefault(subject, []).append(text)
    changes = f"{plural(len(findings), 'change')} since {ref} could let a worse model pass."
    lines = wrap(changes if findings else f"Nothing was loosened since {ref}.")
    for subject, texts in by_subject.items():
        lines += ["", *wrap(subject), *(line for text in texts for line in wrap(text, "  - "))]
    notes = [line for note in notes for line in wrap(note, "Note: ")]
    return [*lines, "", *notes] if notes else lines
