"""From one row's evidence to a verdict and a plain sentence."""

from survcal.auditing.settings import Settings
from survcal.auditing.tables import Row

_USEFUL_IPA = 0.01
# Below this risk, equally good models have an IPA in proportion to the risk.
_RARE = 0.2

_SCORE_ONLY = {
    True: "The model gives only a score; read as a log hazard ratio, it ",
    False: "The model gives only a score; mapped to risk on other patients' outcomes, it ",
}


def judge(row: Row, settings: Settings, *, score_only: bool) -> tuple[str, str]:
    """The verdict on a pooled row whose `reject` is settled, and the sentence that explains it."""
    if row.get("reject") is None:
        lead = "The model gives only a score, and cannot" if score_only else "Cannot"
        return "not testable", f"{lead} be tested: {row['untested']}."
    verdict, reasons = _weigh(row, settings)
    text = "; ".join([_risks(row, settings), *reasons]) + "."
    if score_only:
        return verdict, _SCORE_ONLY[row["method"] == "km_shift"] + text
    return verdict, text[0].upper() + text[1:]


def _weigh(row: Row, settings: Settings) -> tuple[str, list[str]]:
    if settings.paper:
        count = f"the paper's test rejects {row['folds_rejected']} of {row['folds_tested']} folds"
        if row["reject"]:
            return "miscalibrated", [count]
        if _no_better_than_average(row):
            return "uninformative", [count, "no better than giving everyone the average risk"]
        return "inconclusive", [count, "that test cannot show that a model is calibrated"]
    if row["reject"]:
        return "miscalibrated", _faults(row, settings)
    if _no_better_than_average(row):
        return "uninformative", [
            "not shown wrong, but no better than giving everyone the average risk"
        ]
    if _inside_margins(row, settings) and (row.get("ipa_lower") or 0) > 0:
        return "calibrated", ["O/E, slope and ICI all lie inside the margins"]
    return "inconclusive", ["not shown wrong, nor shown to lie inside the margins", *_reach(row)]


def _risks(row: Row, settings: Settings) -> str:
    when = f"{row['horizon']:.4g}" if row["horizon"] < 1000 else f"{row['horizon']:,.0f}"
    if unit := settings.time_unit:
        when = f"{when} {unit.removesuffix('s') if when == '1' else unit}"
    else:
        when = f"time {when}"
    if row.get("predicted") is None or row.get("observed") is None:
        return f"has no pooled risk to compare at {when}"
    predicted, observed = _percent(row["predicted"]), _percent(row["observed"])
    return f"predicts {predicted} by {when} where {observed} was observed"


def _percent(risk: float) -> str:
    if 0.095 <= risk <= 0.99:
        return f"{risk:.0%}"
    return f"{risk:.1%}" if risk >= 0.01 else f"{100 * risk:.2g}%"


def _faults(row: Row, settings: Settings) -> list[str]:
    faults = []
    if _below(row, "oe", 1):
        faults.append("risk overstated")
    elif _above(row, "oe", 1) or (row.get("predicted") == 0 and row.get("observed")):
        faults.append("risk understated")
    if _below(row, "slope", 0):
        faults.append("predictions run backwards")
    elif _below(row, "slope", 1):
        faults.append("predictions too extreme")
    elif _above(row, "slope", 1):
        faults.append("predictions too close to the average")
    disagreement = row.get("p_disagreement")
    folds_differ = disagreement is not None and disagreement <= settings.alpha
    if folds_differ:
        faults.append("folds disagree")
    if not faults:
        faults.append("the test finds an error that O/E and slope alone do not show")
    if _inside_margins(row, settings) and not folds_differ:
        faults.append("the error is real but small, inside the margins")
    return faults


def _reach(row: Row) -> list[str]:
    """What this sample would have detected with 80% power."""
    reach = [
        f"{label} {ends}"
        for name, label in (("oe", "an O/E"), ("slope", "a slope"))
        if (ends := _beyond(row.get(f"detectable_{name}_low"), row.get(f"detectable_{name}_high")))
    ]
    if not reach:
        return ["this sample is too small to detect even a large error"]
    return [f"this sample could have detected {', or '.join(reach)}"]


def _beyond(low: float | None, high: float | None) -> str:
    ends = (("below", low), ("above", high))
    return " or ".join(f"{side} {end:.2f}" for side, end in ends if end is not None and end > 0)


def _no_better_than_average(row: Row) -> bool:
    if row.get("ipa") is None or _above(row, "ipa", 1e-9):
        return False
    useful = _USEFUL_IPA * min(1, row["observed"] / _RARE)
    # Where the interval reaches a good model's IPA, it is the sample that falls short.
    return bool(row["ipa"] < useful and (row.get("ipa_upper") or 0) < 10 * useful)


def _inside_margins(row: Row, settings: Settings) -> bool:
    margins = settings.margins
    ratios = (("oe", margins.oe), ("slope", margins.slope))
    return _below(row, "ici", margins.ici) and all(
        _above(row, name, 1 / margin) and _below(row, name, margin) for name, margin in ratios
    )


def _below(row: Row, name: str, limit: float) -> bool:
    upper = row.get(f"{name}_upper")
    return upper is not None and upper < limit


def _above(row: Row, name: str, limit: float) -> bool:
    lower = row.get(f"{name}_lower")
    return lower is not None and lower > limit
