"""List what the working tree has loosened against a git ref.

That is any looser or removed limit, changed setting or option, worse baseline,
and removed case, variable, measurement or recorded version. It exits 1 if there is any.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import chdir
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
    from pytest_msd.cli.audit.runner import find_changed_options
    from pytest_msd.cli.project import config_path

    named = config_path(options.config) if options.config else None
    start = Path.cwd()
    if named:
        # The file's own folder may have been deleted with it.
        start = next(folder for folder in named.parents if folder.is_dir())
    with TemporaryDirectory(prefix="msd-audit-", ignore_cleanup_errors=True) as scratch:
        snapshot = Snapshot(options.ref, start, Path(scratch))
        here = snapshot.locate(Path.cwd())
        here.mkdir(parents=True, exist_ok=True)
        # In a sparse checkout, this makes messages name a file of the copy as the user would.
        with chdir(here):
            paths = [snapshot.locate(named)] if named else _find_configs(snapshot)
            findings = list(find_changed_options(snapshot))
            notes = []
            for path in paths:
                own_findings, own_notes = _audit_config(snapshot, path, paths)
                findings += own_findings
                notes += own_notes
    print("\n".join(_format_audit(findings, notes, options.ref)))
    return 1 if findings else 0


def _find_configs(snapshot: "Snapshot") -> list[Path]:
    """Return each msd.yaml that pytest could use from here, or could at the ref."""
    from pytest_msd.cli.project import config_path

    here = Path.cwd().resolve()
    names = snapshot.files | snapshot.changed
    known = {snapshot.top / name for name in names if name.rpartition("/")[2] == "msd.yaml"}
    found = {path for path in known if path.is_relative_to(here)}
    for folder in (here, *here.parents):
        path = folder / "msd.yaml"
        if path in known or path.is_file():
            found.add(path)
            break
    if not found:
        # This raises the error that every command gives without an msd.yaml.
        return [config_path(None)]
    return sorted(found)


def _audit_config(
    snapshot: "Snapshot", path: Path, audited: list[Path]
) -> tuple[list["Loosening"], list[str]]:
    """Return the findings and the notes for one of the audited YAML files."""
    from pytest_msd.cases.case import Config
    from pytest_msd.cli.audit.measurements import (
        find_changed_measurements,
        list_untracked_measurements,
    )
    from pytest_msd.cli.audit.runner import find_shadowed_cases
    from pytest_msd.cli.audit.store import (
        find_changed_baselines,
        find_changed_history,
        judge_new_checks,
    )
    from pytest_msd.config import load_config
    from pytest_msd.config.loosened import Loosening, loosened
    from pytest_msd.store.files import display_path

    old_path = snapshot.counterpart(path)
    was_deleted = old_path.is_file() and not path.exists()
    new = Config(path, {}) if was_deleted else load_config(path, display_path(path))
    if not old_path.is_file():
        findings = [
            *_find_vanished_configs(snapshot, path.name, audited),
            *find_shadowed_cases(snapshot, new),
        ]
        note = f"{display_path(path)} is not in {snapshot.ref}, so all its cases are new."
        return findings, [note]

    old = load_config(old_path, f"{snapshot.ref}:{snapshot.name(old_path)}")
    # Two files can hold cases of one name.
    prefix = f"{display_path(path)}: " if len(audited) > 1 else ""
    case_findings = [*loosened(old, new), *find_changed_measurements(snapshot, old, new)]
    worse_new_checks, notes = judge_new_checks(snapshot, old, new)
    findings = [
        *(Loosening(prefix + subject, text) for subject, text in case_findings),
        *find_changed_baselines(snapshot, old, new),
        *worse_new_checks,
        *find_changed_history(snapshot, old, new),
    ]
    notes += [
        f"{name} is not in {snapshot.ref}, so changes to those measurements cannot be seen."
        for name in list_untracked_measurements(snapshot, old)
    ]
    return findings, notes


def _find_vanished_configs(
    snapshot: "Snapshot", file_name: str, audited: list[Path]
) -> Iterator["Loosening"]:
    """Yield the YAML files that a new one may have been moved from, with limits loosened unseen."""
    from pytest_msd.config.loosened import Loosening

    for name in sorted(snapshot.changed & snapshot.files):
        path = snapshot.top / name
        if path.name in (file_name, "msd.yaml") and not path.exists() and path not in audited:
            yield Loosening(name, "it was deleted or moved, and its cases cannot be compared")


def _format_audit(findings: list["Loosening"], notes: list[str], ref: str) -> Iterator[str]:
    if findings:
        changes = plural(len(findings), "change")
        yield from wrap(f"{changes} since {ref} could let a worse model pass.")
    else:
        yield from wrap(f"Nothing was loosened since {ref}.")

    by_subject: dict[str, list[str]] = {}
    for subject, text in findings:
        by_subject.setdefault(subject, []).append(text)
    for subject, texts in by_subject.items():
        yield ""
        yield from wrap(subject)
        for text in texts:
            yield from wrap(text, "  - ")

    if notes:
        yield ""
    for note in notes:
        yield from wrap(note, "Note: ")
