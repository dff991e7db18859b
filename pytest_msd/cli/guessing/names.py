"""What the name of a column says of its role."""

import re

from pytest_msd.spelling import fold_spelling

_UNIT = re.compile(r"(?<=\S)\s*\[.*\]$|\s+\(.*\)$")
_WORD = re.compile(r"[^\W\d_]+|\d+|[#%]")
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SYNONYMS = {
    "yr": "year",
    "t": "time",
    "T": "temperature",
    "temp": "temperature",
    "trt": "treatment",
    "trno": "treatment",
}
_MEASURED = re.compile(r"^(?:observed|measured|obs|meas)|(?:observed|measured|obs|meas)$")
_SIMULATED = re.compile(
    r"^(?:simulated|predicted|modell?ed|sim|pred|model\b|mod\b)"
    r"|(?:simulated|predicted|modell?ed|sim|pred|model|mod)$"
)
_MEAN = re.compile(r"\b(?:mean|avg|average)\b")
_ROLES = {
    "moment": r"date|(date ?)?time( ?stamp)?|datum|fecha|clock today|week|day|doy|(time ?)?step",
    "calendar": r"year|ian|month|mo|week|day|jo|doy|jul|das|dap|hour|minute|"
    r"time (s|min|h|d|days?)",
    "label": r"(site|station|location|treatment|genotype|variety|cultivar|layer|scenario|"
    r"experiment|rep|replicate|plot|block)( (id|no|nr|code))?",
    "serial": r"column 1|unnamed 0|index|row|run( ?no)?|(.* )?id",
    "replicate": r"(rep|replicate|replication|plot|block|blk|sample)( ?(id|no|nr))?",
    "member": r"seed|member|ensemble( member)?|reali[sz]ation",
}
_WIDE = re.compile(r"(.*?) ?\b(?:rep|replicate|plot|block|r) \d+")
_SUMMARIES = {"sd": r"sd|std|std ?dev", "count": r"n|count|n ?reps?"}


def words(name: str) -> str:
    """Return a name's words, without its unit: 'Leaf_weight [g]' gives 'leaf weight'."""
    bare = _UNIT.sub("", name)
    text = " ".join(_WORD.findall(fold_spelling(_CAPITAL.sub(" ", bare))))
    return _SYNONYMS.get(bare) or _SYNONYMS.get(text, text)


def has_role(name: str, *roles: str) -> bool:
    """Tell whether a name is a usual one for any of these roles."""
    return any(re.fullmatch(_ROLES[role], words(name)) for role in roles)


def is_key_name(name: str) -> bool:
    """Tell whether a name says which row this is, and not what was found there."""
    return has_role(name, "moment", "calendar", "label")


def measured_stem(name: str) -> str:
    """Return what a measured column is of: 'q' for 'Q_obs', 'Qobs' or 'mean Q'."""
    return _stem(_MEASURED, name)


def simulated_stem(name: str) -> str:
    """Return what a simulated column is of: 'q' for 'Q_sim'."""
    return _stem(_SIMULATED, name)


def _stem(mark: re.Pattern[str], name: str) -> str:
    stem = _MEAN.sub("", mark.sub("", words(name))).strip()
    # What is marked is a variable, so its 't' is no time.
    return words("T" if stem == "t" else stem)


def says_measured(name: str) -> bool:
    """Tell whether a name is marked as measured."""
    return bool(_MEASURED.search(words(name)))


def says_simulated(name: str) -> bool:
    """Tell whether a name is marked as simulated."""
    return bool(_SIMULATED.search(words(name)))


def replicated_stem(name: str) -> str | None:
    """Return 'yield' for 'yield_rep2', '' for 'rep2', and None for a name of no replicate."""
    found = _WIDE.fullmatch(words(name))
    return found[1] if found else None


def summarised_stem(name: str, summary: str) -> str | None:
    """Return 'yield' for 'yield_sd', '' for 'sd', and None if it is not that 'sd' or 'count'."""
    stem, found = re.subn(rf"\b(?:{_SUMMARIES[summary]})\b", "", words(name), count=1)
    return measured_stem(stem) if found else None
