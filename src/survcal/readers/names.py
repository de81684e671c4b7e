"""The headers that people give to each role in a table, and the words in its cells."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

ENDPOINT = "(?:os|dss|dfi|pfi|dfs|pfs|rfs|efs|css)"
_UNIT = "(?:days?|weeks?|months?|years?)"
# In the singular and alone, these are more often parts of a date.
_UNITS = "(?:days|weeks|months|years)"
_SPAN = (
    "(?:time|duration|(?:overall_)?surv(?:ival)?_?time|follow_?up(?:_time)?|fu_?time|event_time"
    "|time_to_event|tte|observed_time)"
)

# Patterns for a header's `key`, in order of preference. A role's own name comes before them all.
# Names such as `score` or `prediction` are absent because they do not say which way is worse.
SYNONYMS: dict[str, tuple[str, ...]] = {
    "id": (
        "(?:patient|case|subject|participant)_?(?:ids?)?|pid|usubjid|(?:bcr_)?patient_barcode",
        "submitter_id|sample_?(?:ids?)?|subjid|record_id|eid",
    ),
    "time": (
        f"(?:{ENDPOINT}_?)?{_SPAN}(?:_?(?:in_)?{_UNIT})?(?:_{ENDPOINT})?|tstop|aval"
        f"|(?:{ENDPOINT}_?)?(?:overall_)?(?:surv(?:ival)?_?)?{_UNITS}(?:_{ENDPOINT})?",
        "t",
    ),
    "event": (
        f"(?:{ENDPOINT}_?)?(?:events?|status|vital_?status|survival_status|dead|death|died|fustat"
        f"|event_(?:observed|indicator|status|type)|death_event)(?:_{ENDPOINT})?|{ENDPOINT}",
        "e",
    ),
    "censorship": (f"(?:{ENDPOINT}_)?(?:censorship|(?:is_)?censored|cnsr)(?:_{ENDPOINT})?",),
    "entry": (f"(?:entry|entry_time|delayed_entry|tstart)(?:_{_UNIT})?",),
    "model": ("model_?name",),
    "cohort": ("cohort_?name",),
    "fold": ("(?:cv|k|outer|test|val)_?fold|fold_?(?:id|idx|index|no|num|number)|folds|resample",),
    "split": ("data_?split|split_name|(?:data|sub)?set|partition|phase|group",),
    "risk": ("risk_?scores?",),
    "log_hazard": ("loghazard|log_partial_hazard|log_hazard_ratio|log_hr|linear_predictors?|lp",),
    "horizon": ("eval_time|prediction_time",),
    "survival": ("s_t|(?:pred|predicted)_survival|surv(?:ival)?_prob(?:ability)?",),
    "incidence": ("f_t|cif|cumulative_incidence",),
}
FLAGS = dict.fromkeys(["1", "true", "t", "yes", "y", "wahr", "vrai"], 1.0) | dict.fromkeys(
    ["0", "false", "f", "no", "n", "falsch", "faux"], 0.0
)
TRAIN = ("train", "training")
EVALUATED = (
    *("test", "testing", "val", "valid", "validation", "eval", "evaluation", "dev"),
    *("holdout", "hold-out", "held-out", "heldout", "external", "oof", "out-of-fold"),
)
_SPLIT_FLAG = re.compile("(?:is_?|in_)?(?:(train(?:ing)?)|test|val(?:idation)?|holdout)(?:_set)?")
_EITHER_CODING = re.compile(f"(?:{ENDPOINT}_)?(?:cens|censor|censoring)")

# Words in the names of columns that would give away an outcome or a split if used as covariates.
_REVEALING = re.compile(
    "train|disc_label|.*(?:^|_)(?:surv|survival|death|censor(?:ed|ship|ing)?|vital|follow_?up"
    "|last_contact|event)(?:_|$).*"
)

# `1,825` could be either of two times.
_NUMBER = r"(?![1-9]\d{0,2},\d{3}\))(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?"
# `S.12.` is what R makes of `S(12)`.
_POINT = re.compile(rf"([sf])(?:\((?:t=)?({_NUMBER})\)|\.({_NUMBER})\.)")
_BIN = re.compile(r"(logit|hazard|edge)s?_?(\d{1,6})")
_COPY = re.compile(r" #\d+$")

_TIERS = [(role, tier) for role, found in SYNONYMS.items() for tier in range(len(found) + 1)]
_ROLE = re.compile("|".join(f"({(role, *SYNONYMS[role])[tier]})" for role, tier in _TIERS))


def distinct(headers: Iterable[object]) -> list[str]:
    """Headers without stray spaces. Blank ones are named as pandas does, and repeats get ` #2`."""
    names: dict[str, None] = {}
    copies: dict[str, int] = {}
    for position, header in enumerate(headers):
        plain = unicodedata.normalize("NFKC", "" if header is None else str(header))
        name = text = " ".join(plain.replace("\ufeff", "").split()) or f"Unnamed: {position}"
        while name in names:
            copies[text] = copies.get(text, 1) + 1
            name = f"{text} #{copies[text]}"
        names[name] = None
    return list(names)


def is_unnamed(header: str) -> bool:
    """Whether a column had no header, as a saved index has."""
    return header.casefold().startswith(("unnamed: ", "__index_level_"))


@lru_cache(maxsize=4096)
def key(header: str) -> str:
    """A header without letter case or punctuation: `OS.time` and `os time` give `os_time`."""
    return re.sub(r"[\W_]+", "_", _COPY.sub("", header).casefold()).strip("_")


def role_of(header: str) -> tuple[str, int] | None:
    """The role that a header suggests, and how surely: 0 for the role's own name, then 1, 2."""
    match = _ROLE.fullmatch(key(header))
    return _TIERS[match.lastindex - 1] if match and match.lastindex else None


def has_either_coding(header: str) -> bool:
    """Whether published data use this name both ways: `cens` is 1 for an event in GBSG2."""
    return bool(_EITHER_CODING.fullmatch(key(header)))


def names_no_event(header: str) -> bool:
    """Whether an event column's name leaves open what 1 means: in registries, alive."""
    return bool(re.search("vital_?status|survival_status", key(header)))


def flags_training(header: str) -> bool | None:
    """True for a name like `is_train`, False for one like `is_test`, else `None`."""
    match = _SPLIT_FLAG.fullmatch(key(header))
    return bool(match[1]) if match else None


def is_revealing(header: str) -> bool:
    """Whether a name speaks of an outcome or a split, as `days_to_death` does."""
    return has_either_coding(header) or bool(_REVEALING.fullmatch(key(header)))


def looks_predicted(header: str) -> bool:
    """Whether a name without a role, such as `surv_12`, may hold predicted probabilities."""
    return bool(
        re.match(r"(?:[sfp]_?)?\d|(?:surv|prob|pred|cif|risk|logit|hazard|horizon)", key(header))
    )


def series_of(header: str) -> tuple[str, float] | None:
    """The family and position of a numbered column: `S(12)` gives ``("S", 12.0)``."""
    if match := _POINT.fullmatch("".join(_COPY.sub("", header).casefold().split())):
        return match[1].upper(), float((match[2] or match[3]).replace(",", "."))
    match = _BIN.fullmatch(key(header))
    return (match[1], float(match[2])) if match else None


def count_known(cells: Iterable[str | None], hints: Iterable[str]) -> int:
    """How many different cells of a row are headers with a role, or are among `hints`."""
    wanted = {key(hint) for hint in hints}
    texts = {cell.strip() for cell in cells if cell and len(cell) < 100}
    return sum(bool(role_of(text) or series_of(text) or key(text) in wanted) for text in texts)
