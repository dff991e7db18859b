"""Analyse a variety trial: its analysis of variance, best model and winners."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_msd.errors import InputError, listing

if TYPE_CHECKING:
    from pytest_msd.tables.table import Table
    from pytest_msd.trials.fit import Diagnosis, TrialFit
    from pytest_msd.trials.reading import Design

EXAMPLES = """\
pytest-msd trial soy.csv
pytest-msd trial oats.xlsx --genotype line --environment site year --value t
pytest-msd trial oats.csv --replicate block --blocks --plot oats.png"""

_USUAL = {
    "genotype": ("genotype", "gen", "geno", "variety", "cultivar", "hybrid", "entry"),
    "environment": ("environment", "env", "site", "location", "loc", "year", "season"),
    "replicate": ("replicate", "rep", "block"),
    "sd": ("sd",),
    "count": ("count", "n"),
}


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "file", metavar="FILE", help="a table with a row for each plot or cell mean"
    )
    roles = parser.add_argument_group("columns", "those with the usual names need not be given")
    for role in ("genotype", "environment"):
        usual = f"default: {', '.join(_USUAL[role])}"
        roles.add_argument(f"--{role}", nargs="+", metavar="COLUMN", help=usual)
    for role, meaning in (
        ("value", "default: yield, or else the only other column"),
        ("replicate", "or 'rows' if there is none; default: replicate, rep, block"),
        ("sd", "for a table of means, the SD of a cell's plots; default: sd"),
        ("count", "for a table of means, a cell's plots; default: count, n"),
    ):
        roles.add_argument(f"--{role}", metavar="COLUMN", help=meaning)
    add = parser.add_argument
    add("--blocks", action="store_true", help="the replicates are complete random blocks")
    add("--sheet", help="the sheet of a workbook")
    add("--missing", nargs="+", default=[], metavar="TEXT", help="values that mean 'not measured'")
    add("--encoding", help="of a text file, if it is not recognised")
    add("--family", choices=("ammi", "gge", "pca"), default="ammi", help="default: ammi")
    add("--axes", type=int, metavar="N", help="name the winners by this member, not by the best")
    add("--splits", type=int, metavar="N", help="default: 1000; fewer if large or incomplete")
    add("--seed", type=int, default=0, metavar="N", help="of the splits; default: 0")
    add("--plot", type=Path, metavar="PATH", help="save the figures as PNG, SVG or PDF")


def run(options: Namespace) -> int:
    """Print the analysis."""
    from pytest_msd.charts.extra import require_extra
    from pytest_msd.formats import open_table
    from pytest_msd.tables.options import ReadOptions
    from pytest_msd.trials import text
    from pytest_msd.trials.families import AMMI, GGE, PCA
    from pytest_msd.trials.fit import TrialFit
    from pytest_msd.trials.reading import read_trial
    from pytest_msd.trials.validation import enough_splits

    if options.plot:
        require_extra()
        if options.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"--plot {options.plot}: end the name with .png, .svg or .pdf.")
    reading = ReadOptions(
        sheet=options.sheet, missing=tuple(options.missing), encoding=options.encoding
    )
    table = open_table(options.file, reading)
    design = _design(table, options)
    trial = read_trial(table, design)
    fit = TrialFit(trial, {"ammi": AMMI, "gge": GGE, "pca": PCA}[options.family])
    parts = [_roles(design), str(fit)]
    axes, diagnosis = fit.fr_choice, None
    if trial.data.can_be_split or options.splits is not None:
        splits = enough_splits(trial.data) if options.splits is None else options.splits
        diagnosis = fit.diagnose(splits, options.seed)
        parts.append(str(diagnosis))
        axes = diagnosis.choice
    axes = axes if options.axes is None else options.axes
    member = "the cell means" if axes is None else f"{fit.family}{axes}"
    parts.append(text.mega_environments(member, fit.mega_environments(axes)))
    if unseen := fit.imputed_winners(axes):
        parts[-1] += f"\n{text.imputed_winners(unseen)}"
    if axes is not None:
        found = fit.disagreement(axes)
        total = len(fit.environments)
        parts.append(text.disagreement(member, found.environments, total, found.reverse_yield_loss))
    print("\n\n".join(parts))
    if options.plot:
        _save(fit, diagnosis, options.plot)
    return 0


def _design(table: "Table", options: Namespace) -> "Design":
    """Give each role that the options leave open to the columns with its usual names."""
    from pytest_msd.trials.reading import Design

    given = [*(options.genotype or ()), *(options.environment or ())]
    given += [
        name for name in (options.value, options.replicate, options.sd, options.count) if name
    ]
    taken = {table.find(name) for name in given}

    def usual(role: str) -> list[str]:
        found = [own for own in map(table.find, _USUAL[role]) if own and own not in taken]
        taken.update(found)
        return found

    def only(role: str, candidates: list[str]) -> str:
        if len(candidates) != 1:
            raise InputError(
                f"{table.origin}: which column is the {role}? Give --{role}, with one of: "
                f"{listing(candidates or table.names, 12)}."
            )
        return candidates[0]

    genotype = options.genotype or [only("genotype", usual("genotype"))]
    environment = options.environment or usual("environment") or [only("environment", [])]
    replicate, sd, count = options.replicate, options.sd, options.count
    if not (replicate or sd or count):
        replicates, sds, counts = usual("replicate"), usual("sd"), usual("count")
        if replicates:
            replicate = only("replicate", replicates)
        elif sds and counts:
            sd, count = only("sd", sds), only("count", counts)
    others = [name for name in table.names if name not in taken]
    value = options.value or table.find("yield") or only("value", others)
    return Design(genotype, environment, value, replicate, options.blocks, sd, count)


def _roles(design: "Design") -> str:
    """Say which column has which role, since some may have been chosen by their names."""
    from pytest_msd.text import wrap

    roles = {"genotype": "/".join(design.genotype), "environment": "/".join(design.environment)}
    roles |= {role: name for role in ("replicate", "sd", "count") if (name := vars(design)[role])}
    listed = ", ".join(f"{role} = {name}" for role, name in roles.items())
    return "\n".join(wrap(listed, "Columns: "))


def _save(fit: "TrialFit", diagnosis: "Diagnosis | None", path: Path) -> None:
    figure = fit.plot(diagnosis=diagnosis)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=200)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Choose another path.") from None
