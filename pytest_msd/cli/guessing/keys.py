"""Which columns pair the rows of the two files.

Every label that both files have is a key, even if the rows would pair without it: the output could
otherwise swap two labels and pass. So are names such as 'date' or 'year'. Any other column must
earn it: the pairs need it, and it matches as a key does and a variable does not.

Throughout, `runs` is how many rows the output may have for one point: 1, or the number of runs of
a stochastic model.
"""

from collections.abc import Collection, Iterable

from pytest_msd.cli.guessing.input_file import NUMBERS, ColumnKind
from pytest_msd.cli.guessing.joining import ColumnPairs, FilePair, MatchedColumn, RowJoin, join_rows
from pytest_msd.cli.guessing.label_conflicts import (
    add_identifiers,
    explain_no_pairs,
    refuse_simulated_labels,
    tells_same_rows_apart,
)
from pytest_msd.cli.source_flags import ask_user
from pytest_msd.errors import listing
from pytest_msd.pairing.repeats import contrast_rows
from pytest_msd.shell import quote_word
from pytest_msd.tables.labels import label_texts
from pytest_msd.tables.roles import (
    extract_words,
    has_role,
    is_key_name,
    is_time_name,
    strip_brackets,
)

_LEAST_SHARE_MATCHED = 0.8
"""Unless its name says that it is a key, a column must match this share of one side's rows."""


def guess_keys(files: FilePair, variables: Collection[str], runs: int) -> dict[str, str]:
    """Return the keys in the order of the measurements. No column of `variables` is among them."""
    candidates = files.find_shared_columns()
    candidates |= _pair_differing_names(files, candidates)
    candidates = {name: candidates[name] for name in candidates if name not in variables}

    obvious = _join_on_obvious_keys(files, candidates)
    join = _add_needed_keys(obvious, candidates, runs)
    join = _drop_needless_keys(join, obvious.keys, runs)
    if join.keys:
        join = add_identifiers(join, candidates)
    if not join.keys:
        raise ask_user(
            f"no column pairs the rows of {files.measured.origin} "
            f"({listing(files.measured.names)}) with those of {files.simulated.origin} "
            f"({listing(files.simulated.names)}). Name the keys, with the output's names where "
            "they differ:",
            "  --keys site date=Time",
        )
    refuse_simulated_labels(join, runs)
    return {name: join.keys[name] for name in files.measured.names if name in join.keys}


def refuse_repeated_output(join: RowJoin, runs: int) -> None:
    """Stop if the keys leave too many rows of output for one point."""
    if join.most_output_rows <= runs:
        return
    output = join.files.simulated
    point = int(join.output_rows_per_point.argmax())
    first_row, second_row = output.rows[join.point_of_output_row == point][:2].tolist()
    fault = f"{output.origin} has two rows for {join.points.key(point)}."
    contrast = contrast_rows(output.table, first_row, second_row).split("\n")
    paths = {output.table.place(row).rpartition(":")[0] for row in (first_row, second_row)}
    if len(paths) > 1 and "*" in output.source["path"]:
        raise ask_user(
            fault,
            *contrast,
            "They are in two files. Write a name in braces for the * that differs, in each",
            "pattern that has it, so that it becomes a column:",
            f"  {quote_word(output.source['path'].replace('*', '{site}', 1))}",
            "Or, if they are two models, give compare each of them, without quotes.",
        )
    raise ask_user(
        fault,
        *contrast,
        "Write one row for each point, or say what the column that differs is:",
        "  --keys MEASURED=SIMULATED ...          a key; name all the keys",
        "  --simulated-with where=COLUMN:VALUE    a choice, of which one was measured",
        "  --members COLUMN                       the runs of a stochastic model",
    )


def _pair_differing_names(files: FilePair, shared: ColumnPairs) -> dict[str, str]:
    """Find 'yr' for 'year', and columns that have two names but the same values."""
    measured = files.measured
    names = [name for name in measured.names if name not in shared]
    output_names = [name for name in files.simulated.names if name not in shared.values()]
    pairs = _pair_synonyms(names, output_names)

    def list_free_output(kind: ColumnKind) -> list[str]:
        free = [name for name in output_names if name not in pairs.values()]
        return files.simulated.select_columns([kind], free)

    # Once the rows have a date, any other date is more likely a variable.
    paired_dates = measured.select_columns(["date"], [*shared, *pairs])
    kinds: list[ColumnKind] = ["text"]
    if not any(has_role(name, "moment") for name in paired_dates):
        kinds.append("date")
    for name in measured.select_columns(kinds, names):
        if name not in pairs:
            match = _find_best_match(files, name, list_free_output(measured.classify(name)))
            if match is not None:
                pairs[name] = match

    # Whole numbers coincide by chance, but a set of depths such as 0.1 and 0.35 does not.
    for name in measured.select_columns(["float"], names):
        if measured.has_few_values(name):
            matches = [
                output_name
                for output_name in list_free_output("float")
                if not files.match_column(name, output_name).find_unsimulated_rows().any()
            ]
            if len(matches) == 1:
                pairs.setdefault(name, matches[0])
    return pairs


def _pair_synonyms(names: Iterable[str], output_names: Iterable[str]) -> dict[str, str]:
    output_by_words = {extract_words(strip_brackets(name)): name for name in output_names}
    words = {name: extract_words(strip_brackets(name)) for name in filter(is_key_name, names)}
    return {name: output_by_words[own] for name, own in words.items() if own in output_by_words}


def _find_best_match(files: FilePair, name: str, output_names: Iterable[str]) -> str | None:
    """Return the column of the output that holds the labels or dates of a measured one."""
    shares = {}
    for output_name in output_names:
        column = files.match_column(name, output_name)
        measured_share = (~column.find_unsimulated_rows()).mean()
        output_share = (column.output_codes >= 0).mean()
        shares[output_name] = max(measured_share, output_share)
    best_share = max(shares.values(), default=0)
    if best_share == 0:
        return None
    best = [output_name for output_name, share in shares.items() if share == best_share]
    is_time = files.measured.classify(name) == "date" and any(map(is_key_name, [name, *best]))
    if is_time or best_share >= _LEAST_SHARE_MATCHED:
        return best[0]
    return None


def _join_on_obvious_keys(files: FilePair, candidates: ColumnPairs) -> RowJoin:
    join = join_rows(files, {})
    obvious = {name: candidates[name] for name in _list_obvious_keys(files, candidates)}
    for name in obvious:
        if _is_age_at_event(join, name, candidates):
            continue
        narrower = join.add_key(name, candidates[name])
        if not narrower.has_output.any():
            raise explain_no_pairs(join, name, obvious)
        # A time such as 'year' may only repeat what a date has said.
        may_be_redundant = is_time_name(name) and any(map(is_time_name, join.keys))
        if not may_be_redundant or _pairs_differ(join, narrower):
            join = narrower
    return join


def _is_age_at_event(join: RowJoin, name: str, candidates: ColumnPairs) -> bool:
    """Tell whether a column such as 'DAP' is a result, like the date of an event beside it."""
    if not (join.keys and has_role(name, "age")):
        return False
    measured = join.files.measured
    dates = measured.select_columns(["date"], candidates)
    has_event = any(not is_key_name(date) for date in dates)
    return has_event and join.most_output_rows == 1 and join.points.size == len(measured.rows)


def _list_obvious_keys(files: FilePair, candidates: ColumnPairs) -> list[str]:
    """Return the dates, the text and the columns that are named as keys, in that order."""
    measured = files.measured
    named = [name for name in candidates if is_key_name(name) or is_key_name(candidates[name])]
    dates = measured.select_columns(["date"], named)
    texts = [
        name
        for name in measured.select_columns(["text"], candidates)
        if name in named or _is_label(files, name, candidates[name])
    ]
    if dates:
        # Beside a date, 'day' may well count from another start on each side.
        named = [name for name in named if not has_role(name, "calendar")]
    in_order = dict.fromkeys([*dates, *texts, *named])
    return [name for name in in_order if measured.classify(name) != "empty"]


def _is_label(files: FilePair, name: str, output_name: str) -> bool:
    """Tell whether a measured column of text labels its rows."""
    output_kind = files.simulated.classify(output_name)
    if output_kind == "whole":
        # Against whole numbers, '007' is a code, but '12 (est.)' is a slip in a variable.
        texts = label_texts(files.measured.read_labels(name))
        if not all(text.isdigit() for text in texts):
            return False
    elif output_kind != "text" or output_name in files.simulated.table.partial_names:
        return False
    return not files.match_column(name, output_name).has_empty_cells()


def _pairs_differ(first: RowJoin, second: RowJoin) -> bool:
    return (
        first.points.size != second.points.size
        or first.matched_measured_rows != second.matched_measured_rows
        or first.matched_output_rows != second.matched_output_rows
    )


def _add_needed_keys(join: RowJoin, candidates: ColumnPairs, runs: int) -> RowJoin:
    """Add numbers and dates, the best first, for as long as either side repeats its keys."""
    measured = join.files.measured
    value_columns = measured.select_columns([*NUMBERS, "date"], measured.names)
    while not join.keys or join.most_output_rows > runs or join.points.size < len(measured.rows):
        free = [name for name in value_columns if name not in join.keys]
        if len(free) <= 1:
            break  # One must be left to score.
        ranks = {}
        for name in free:
            if name not in candidates:
                continue
            column = join.files.match_column(name, candidates[name])
            if column.has_empty_cells():
                continue
            narrower = join.add_key(name, candidates[name])
            if _acts_as_key(name, column, join, narrower, runs):
                ranks[name] = _rank_key(name, narrower)
        if not ranks:
            break
        best = min(ranks, key=lambda name: ranks[name])
        join = join.add_key(best, candidates[best])
    return join


def _acts_as_key(
    name: str, column: MatchedColumn, before: RowJoin, after: RowJoin, runs: int
) -> bool:
    """Tell whether a column acts as a key, from the joins without it and with it."""
    measured_kept = after.matched_measured_rows / max(before.matched_measured_rows, 1)
    output_kept = after.matched_output_rows / max(before.matched_output_rows, 1)
    splits_points = after.points.size > before.points.size
    if before.most_output_rows > runs:
        splits_output = after.most_output_rows < before.most_output_rows
        keeps_matches = max(measured_kept, output_kept) >= _LEAST_SHARE_MATCHED
        return (splits_output or splits_points) and keeps_matches

    # Only the measurements repeat. They are replicates, unless this column is a factor and the
    # output is for some of its levels. Then the rows that it unmatches are of the other levels.
    if not splits_points or output_kept != 1:
        return False
    newly_unmatched = before.has_output & ~after.has_output
    if not column.find_unsimulated_rows()[newly_unmatched].all():
        return False
    has_every_level_everywhere = after.points.size >= before.points.size * len(column.labels.values)
    if not has_every_level_everywhere:
        raise ask_user(
            f"cannot tell whether {name!r} is a treatment, of which the output has only some "
            "levels, or a variable with replicates. Name the keys with --keys."
        )
    return True


def _rank_key(name: str, join: RowJoin) -> tuple[bool, int, float]:
    """Return a rank that is lowest for the best key, from the join that includes it.

    A row number matches perfectly and means nothing, so it is the last resort. Otherwise the best
    keeps most rows matched, and then is what a model would step through evenly.
    """
    sizes = join.output_rows_per_point[join.output_rows_per_point > 0]
    unevenness = float(sizes.max() / sizes.mean())
    return has_role(name, "serial"), -join.matched_measured_rows, unevenness


def _drop_needless_keys(join: RowJoin, obvious: Collection[str], runs: int) -> RowJoin:
    """Drop each added key that later ones have made needless."""
    added = [name for name in join.keys if name not in obvious]
    for name in added:
        if len(join.keys) > 1:
            wider = join.drop_key(name)
            if tells_same_rows_apart(wider, join, runs):
                join = wider
    return join
