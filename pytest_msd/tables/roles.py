"""What the name of a column says of its role."""

import re
from functools import lru_cache

from pytest_msd.spelling import fold_spelling
from pytest_msd.units.names import split_unit

# Round brackets must follow a space, since 'lai(n)' is a whole name.
_BRACKETS = re.compile(r"(?<=\S)\s*\[.*\]$|\s+\(.*\)$")
_WORD = re.compile(r"[^\W\d_]+|\d+|[#%]")
_CAMEL_CASE_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SYNONYMS = {
    "yr": "year",
    "mnth": "month",
    "dy": "day",
    "t": "time",
    "T": "temperature",
    "temp": "temperature",
    "trt": "treatment",
    "trno": "treatment",
}
_MEASURED_MARK = re.compile(r"^(?:observed|measured|obs|meas)|(?:observed|measured|obs|meas)$")
_SIMULATED_MARK = re.compile(
    r"^(?:simulated|predicted|modell?ed|sim|pred|model\b|mod\b)"
    r"|(?:simulated|predicted|modell?ed|sim|pred|model|mod)$"
)
_MEAN = re.compile(r"\b(?:mean|avg|average)\b")
_ROLES = {
    # What orders a series in time.
    "moment": r"date|(date ?)?time( ?stamp)?|datum|fecha|clock today|week|day|doy|(time ?)?step",
    # A part of a date, or a count of time. 'ian', 'mo', 'jo' and 'jul' are those of STICS.
    "calendar": r"year|ian|month|mo|week|day|jo|doy|jul|das|dap|hour|minute|"
    r"time (s|min|h|d|days?)",
    # Days after sowing or planting.
    "age": r"das|dap",
    # What was measured, and where.
    "label": r"(site|station|location|treatment|genotype|variety|cultivar|layer|scenario|"
    r"experiment|rep|replicate|plot|block)( (id|no|nr|code))?",
    # What labels a row if both files agree on it, though it may be a number.
    "identifier": r"(?!sample|record|row|obs).+ (id|code)|"
    r"(sim|simulation|case|zone|trial|exp|study|env|"
    r"environment|entry|line|hru|reach|rch|subbasin|unit|pot|cell|node|grid|point|patch|paddock|"
    r"trtnum|treat|season|group|subject)( ?(no|nr|num|number|#))?",
    # What numbers its treatments afresh.
    "experiment": r"(ex|exp|expt|experiment|trial|study)( ?(name|id|no|nr|code))?",
    "treatment": r"(treatment|treat|trt|trtno|trtnum|tn)( ?(id|no|nr|num|number|#))?",
    # What a model is given, and so may pass on to its output unchanged.
    "input": r"(.* )?(rain(fall)?|precip\w*|prcp|pet|etp|tmax|tmin|maxt|mint|tair|radn|srad|"
    r"radiation|irrigation)|area|elev|elevation|altitude|"
    r"pdat|sown|planted|(sowing|planting|sow)( date)?",
    "coordinate": r"x?lat|latitude|lon|x?long|lng|longitude|easting|northing",
    # A place, which is gated by itself however few points it has.
    "site": r"(.* )?(site|station|stn|location|loc|(sub)?(basin|catchment|watershed)|gau?ge|well|"
    r"lake|river|tower|field|farm)( ?(id|no|nr|number|code|name))?",
    # What tells whole series apart. Unlike 'site', it takes no name such as 'evap lake'.
    "series": r"(site|station|stn|location|(sub)?(basin|catchment|watershed)|gau?ge|well|lake|"
    r"tower|field|farm|paddock|plot|reach|rch|hru|treatment|trt|trno|trtno|scenario|experiment|"
    r"trial|simulation|genotype|variety|cultivar)( ?(id|no|nr|num|number|code|name|#))?",
    # How far down a profile a row is, and what may be that or how far up.
    "depth": r"depth( (m|cm|mm))?",
    "height": r"z|zt|height|lev|deptht?",
    # A row's number.
    "serial": r"column 1|unnamed 0|index|row|run( ?no)?|(.* )?id",
    "replicate": r"(rep|replicate|replication|plot|block|blk|sample)( ?(id|no|nr))?",
    # A flag of another column's quality.
    "quality": r".+ qc",
    # What says which variable a row holds.
    "quantity": r"(var|variable|param|parameter|trait|quantity|analyte|characteristic|measure|"
    r"measurement)( ?(name|code|id))?",
    "member": r"seed|member|ensemble( member)?|reali[sz]ation",
}
# A name such as 'yield rep 2'.
_REPLICATE_COLUMN = re.compile(r"(.*?) ?\b(?:rep|replicate|plot|block|r) \d+")
# What a remark such as 'Q (SE)' or 'T (10 cm)' may say, other than where the values came from.
_KNOWN_REMARK = re.compile(
    r"\d|%|\b(?:sd|se|sem|std|stdev|cv|ci|var|err|error|uncertainty|n|count|min|max|lower|upper|"
    r"median|total|sum|cumulative|flag|qc|quality|code)\b"
)
_SUMMARIES = {"sd": r"sd|std|std ?dev", "count": r"n|count|n ?reps?"}


def strip_unit(name: str) -> str:
    """Return 'rain' for 'rain [mm]'."""
    stem, _ = split_unit(name)
    return stem


def strip_brackets(name: str) -> str:
    """Return a name without the unit or the remark at its end: 'Date' for 'Date (UTC)'."""
    return _BRACKETS.sub("", name)


def split_remark(name: str) -> tuple[str, str]:
    """Return the words of a name and of its remark: 'q' and 'gauge' for 'Q (gauge) [m3/s]'."""
    without_unit = strip_unit(name)
    stem = strip_brackets(without_unit)
    return extract_words(stem), extract_words(without_unit[len(stem) :])


def may_name_source(remark: str) -> bool:
    """Tell whether a remark may say where values came from, as 'gauge' and 'in situ' do."""
    is_known = _KNOWN_REMARK.search(remark) or _SIMULATED_MARK.search(remark)
    return bool(remark) and not is_known


@lru_cache(maxsize=4096)
def extract_words(name: str) -> str:
    """Return a name's words, without its unit: 'Leaf_weight [g]' gives 'leaf weight'."""
    without_unit = strip_unit(name)
    # Letter case matters here: 'T' is a temperature, and 't' a time.
    if without_unit in _SYNONYMS:
        return _SYNONYMS[without_unit]
    spaced = _CAMEL_CASE_JOINT.sub(" ", without_unit)
    words = " ".join(_WORD.findall(fold_spelling(spaced)))
    return _SYNONYMS.get(words, words)


def has_role(name: str, *roles: str) -> bool:
    """Tell whether a name is a usual one for any of these roles."""
    words = extract_words(strip_brackets(name))
    return any(re.fullmatch(_ROLES[role], words) for role in roles)


def is_time_name(name: str) -> bool:
    """Tell whether a name is that of a time, or of a part of a date."""
    return has_role(name, "moment", "calendar")


def is_key_name(name: str) -> bool:
    """Tell whether a name says which row this is, and not what was found there."""
    return has_role(name, "moment", "calendar", "label")


def is_variable_name(name: str) -> bool:
    """Tell whether a name may be that of a result, and not of a key, a row number or a flag."""
    return not (is_key_name(name) or has_role(name, "serial", "replicate", "quality"))


def is_marked_measured(name: str) -> bool:
    """Tell whether a name has a mark such as 'obs'."""
    return bool(_MEASURED_MARK.search(extract_words(name)))


def is_marked_simulated(name: str) -> bool:
    """Tell whether a name has a mark such as 'sim'."""
    return bool(_SIMULATED_MARK.search(extract_words(name)))


def strip_measured_mark(name: str) -> str:
    """Return the quantity of a measured column: 'q' for 'Q_obs', 'Qobs' or 'mean Q'."""
    return _strip_mark(_MEASURED_MARK, name)


def strip_simulated_mark(name: str) -> str:
    """Return the quantity of a simulated column: 'q' for 'Q_sim'."""
    return _strip_mark(_SIMULATED_MARK, name)


def strip_replicate_mark(name: str) -> str | None:
    """Return 'yield' for 'yield_rep2', '' for 'rep2', and None if the name has no such mark."""
    match = _REPLICATE_COLUMN.fullmatch(extract_words(name))
    return match[1] if match else None


def strip_summary_mark(name: str, summary: str) -> str | None:
    """Return 'yield' for 'yield_sd', '' for 'sd', and None if the name has no such mark.

    Args:
        name: The column's name.
        summary: The mark to look for: 'sd' or 'count'.
    """
    rest, marks = re.subn(rf"\b(?:{_SUMMARIES[summary]})\b", "", extract_words(name), count=1)
    return strip_measured_mark(rest) if marks else None


def _strip_mark(mark: re.Pattern[str], name: str) -> str:
    unmarked = mark.sub("", extract_words(name))
    quantity = _MEAN.sub("", unmarked).strip()
    # Only a variable is marked, so here 't' is a temperature and no time.
    return extract_words("T" if quantity == "t" else quantity)
