"""How numbers, names and verdicts are written, wherever they are shown."""

import re
from collections.abc import Sequence

from survcal.auditing.tables import Row

EMPTY = "\N{EN DASH}"

VERDICTS = {
    "miscalibrated": "The probabilities disagree with what happened.",
    "uninformative": "Not shown wrong, but little or no better than one average risk for everyone.",
    "inconclusive": "No error was found, but one beyond the margins could not be ruled out.",
    "not testable": "The data cannot support a test.",
    "calibrated": "No error was found, and the 95% intervals lie within the margins.",
}

FORMS = {
    "survival": "survival probabilities",
    "incidence": "risks by given times",
    "hazards": "discrete hazards",
    "log_hazard": "a Cox linear predictor",
    "risk": "a score only",
}

CORRECTIONS = {"bh": "Benjamini-Hochberg", "holm": "Holm", "bonferroni": "Bonferroni"}

_METHODS = {
    "original": "As given",
    "km_shift": "KM shift",
    "recalibrated": "Recalibrated",
    "cox": "Cox map",
    "paper_platt": "Paper's Platt",
    "paper_isotonic": "Paper's isotonic",
}

# Control characters, line separators, and the marks that reverse the direction of what follows.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` with each control character spelled out, so that it cannot act."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def method_name(method: str) -> str:
    """The name under which a `method` is shown."""
    return _METHODS.get(method, method.capitalize())


def number(value: float | None, digits: int = 2) -> str:
    """A number to a fixed count of decimals, or a dash."""
    if value is None:
        return EMPTY
    text = f"{value:z.{digits}f}" if abs(value) < 1e5 else f"{value:.1e}"
    return text.replace("-", "\N{MINUS SIGN}")


def percent(value: float | None) -> str:
    """A probability as a percentage, or a dash."""
    return EMPTY if value is None else number(100 * value, 1) + "%"


def whole(value: float | None) -> str:
    """A count with its thousands separated, or a dash."""
    return EMPTY if value is None else f"{value:,.0f}"


def p_value(value: float | None) -> str:
    """A p-value to three decimals, never rounded to zero."""
    return "<0.001" if value is not None and value < 0.001 else number(value, 3)


def interval(row: Row, name: str, digits: int = 2) -> str:
    """The 95% interval of the measure `name`, or nothing if it has none."""
    lower, upper = row.get(f"{name}_lower"), row.get(f"{name}_upper")
    if lower is None or upper is None:
        return ""
    return f"{number(lower, digits)} to {number(upper, digits)}"


def folds_rejected(row: Row) -> str:
    """Rejected folds over tested folds, from a row of the summary."""
    return f"{row['folds_rejected']}/{row['folds_tested']}" if row["folds_tested"] else EMPTY


def duration(value: float | None) -> str:
    """A time to four figures, without its unit."""
    return whole(value) if value is None or value >= 1000 else f"{value:.4g}"


def moments(values: Sequence[float], unit: str | None) -> str:
    """Times as they stand in a sentence: "3 and 5 years", or "time 3" when the unit is unknown."""
    times = listed([duration(value) for value in values])
    if not unit:
        return f"{'time' if len(values) == 1 else 'times'} {times}"
    return f"{times} {unit.removesuffix('s') if times == '1' and len(unit) > 3 else unit}"


def moment(value: float, unit: str | None) -> str:
    """One time as it stands in a sentence."""
    return moments([value], unit)


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 model", "3 models"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int | None = None) -> str:
    """Items as a phrase: "a, b and c", or "a, b and 7 more"."""
    if most is not None and len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
