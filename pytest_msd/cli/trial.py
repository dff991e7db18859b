"""Analyse a variety trial: its analysis of variance, best model and winners."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_msd.cli.source_flags import add_source_flags, advise_flags, read_source_flags
from pytest_msd.errors import InputError, listing
from pytest_msd.text import wrap

if TYPE_CHECKING:
    from pytest_msd.tables.table import Table
    from pytest_msd.trials.fit import Diagnosis, TrialFit
    from pytest_msd.trials.reading import Design

EXAMPLES = """\
pytest-msd trial soy.csv
pytest-msd trial oats.xlsx --genotype line --environment site year --value t
pytest-msd trial oats.csv --replicate block --blocks --plot oats.png"""

_USUAL_NAMES = {
    "genotype": ("genotype", "gen", "geno", "variety", "cultivar", "hybrid", "entry"),
    "environment": ("environment", "env", "site", "location", "loc", "year", "season"),
    "replicate": ("replicate", "rep", "block"),
    "sd": ("sd",),
    "count": ("count", "n"),
}
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_PLOT_DPI = 200
_MOST_NAMES_LISTED = 12


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a table with a row for each plot or cell mean"
    )
    roles = parser.add_argument_group("columns", "those with the usual names need not be given")
    for role in ("genotype", "environment"):
        usual = f"default: {', '.join(_USUAL_NAMES[role])}"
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
    add("--family", choices=("ammi", "gge", "pca"), default="ammi", help="default: ammi")
    add("--axes", type=int, metavar="N", help="name the winners by this member, not by the best")
    add("--splits", type=int, metavar="N", help="default: 1000; fewer if large or incomplete")
    add("--seed", type=int, default=0, metavar="N", help="of the splits; default: 0")
    add("--plot", type=Path, metavar="PATH", help="save the figures as PNG, SVG or PDF")
    add_source_flags(parser)


def run(options: Namespace) -> int:
    from pytest_msd.cli.source_table import open_source
    from pytest_msd.trials.families import AMMI, GGE, PCA
    from pytest_msd.trials.fit import TrialFit
    from pytest_msd.trials.reading import read_trial
    from pytest_msd.trials.validation import enough_splits

    if options.plot:
        _check_plot_path(options.plot)
    table = open_source(read_source_flags(options.file, options))
    design = _assign_roles(table, options)
    with advise_flags():
        trial = read_trial(table, design)
    families = {"ammi": AMMI, "gge": GGE, "pca": PCA}
    fit = TrialFit(trial, families[options.family])
    blocks = [_describe_roles(design), str(fit)]

    diagnosis = None
    axes = fit.fr_choice
    if trial.data.can_be_split or options.splits is not None:
        splits = enough_splits(trial.data) if options.splits is None else options.splits
        diagnosis = fit.diagnose(splits, options.seed)
        blocks.append(str(diagnosis))
        axes = diagnosis.choice
    if options.axes is not None:
        axes = options.axes
    blocks += _describe_winners(fit, axes)
    print("\n\n".join(blocks))
    if options.plot:
        _save_figures(fit, diagnosis, options.plot)
    return 0


class _FreeColumns:
    """The columns of a table that have no role yet."""

    def __init__(self, table: "Table", named: list[str]) -> None:
        self._table = table
        self._taken = {table.find(name) for name in named}

    def take_usual(self, role: str) -> list[str]:
        """Return the free columns that have a usual name for a role. They are then not free."""
        columns = []
        for name in _USUAL_NAMES[role]:
            column = self._table.find(name)
            if column and column not in self._taken:
                columns.append(column)
        self._taken.update(columns)
        return columns

    def list_remaining(self) -> list[str]:
        return [name for name in self._table.names if name not in self._taken]


def _assign_roles(table: "Table", options: Namespace) -> "Design":
    """Give each role that the options leave open to the columns with its usual names."""
    from pytest_msd.trials.reading import Design

    named = [*(options.genotype or ()), *(options.environment or ())]
    named += [options.value, options.replicate, options.sd, options.count]
    free = _FreeColumns(table, [name for name in named if name])

    genotype = options.genotype or [_require_one(table, "genotype", free.take_usual("genotype"))]
    environment = options.environment or free.take_usual("environment")
    if not environment:
        raise _ask_for_role(table, "environment", [])

    replicate = options.replicate
    sd = options.sd
    count = options.count
    if not (replicate or sd or count):
        replicates = free.take_usual("replicate")
        sds = free.take_usual("sd")
        counts = free.take_usual("count")
        if replicates:
            replicate = _require_one(table, "replicate", replicates)
        elif sds and counts:
            sd = _require_one(table, "sd", sds)
            count = _require_one(table, "count", counts)

    value = options.value or table.find("yield")
    if not value:
        value = _require_one(table, "value", free.list_remaining())
    return Design(genotype, environment, value, replicate, options.blocks, sd, count)


def _require_one(table: "Table", role: str, candidates: list[str]) -> str:
    if len(candidates) != 1:
        raise _ask_for_role(table, role, candidates)
    return candidates[0]


def _ask_for_role(table: "Table", role: str, candidates: list[str]) -> InputError:
    return InputError(
        f"{table.origin}: which column is the {role}? Give --{role}, with one of: "
        f"{listing(candidates or table.names, _MOST_NAMES_LISTED)}."
    )


def _describe_roles(design: "Design") -> str:
    """Say which column has which role, since some may have been chosen by their names."""
    roles = {
        "genotype": "/".join(design.genotype),
        "environment": "/".join(design.environment),
        "replicate": design.replicate,
        "sd": design.sd,
        "count": design.count,
    }
    listed = ", ".join(f"{role} = {column}" for role, column in roles.items() if column)
    return "\n".join(wrap(listed, "Columns: "))


def _describe_winners(fit: "TrialFit", axes: int | None) -> list[str]:
    """Say which genotype won where, by the model with so many axes, or else by the cell means."""
    from pytest_msd.trials import text

    model = "the cell means" if axes is None else f"{fit.family}{axes}"
    winners = text.describe_mega_environments(model, fit.mega_environments(axes))
    imputed = fit.imputed_winners(axes)
    if imputed:
        winners += f"\n{text.describe_imputed_winners(imputed)}"
    if axes is None:
        return [winners]
    disagreement = fit.disagreement(axes)
    against_means = text.describe_disagreement(
        model, disagreement.environments, len(fit.environments), disagreement.reverse_yield_loss
    )
    return [winners, against_means]


def _check_plot_path(path: Path) -> None:
    """Stop before the analysis, which can be slow, if its figures could not be saved."""
    from pytest_msd.charts.style import require_extra

    require_extra()
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"--plot {path}: end the name with .png, .svg or .pdf.")


def _save_figures(fit: "TrialFit", diagnosis: "Diagnosis | None", path: Path) -> None:
    figure = fit.plot(diagnosis=diagnosis)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=_PLOT_DPI)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Choose another path.") from None
