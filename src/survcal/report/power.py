"""The table that `survcal power` prints."""

from collections.abc import Iterator

import polars as pl
from rich.console import RenderableType
from rich.padding import Padding

from survcal.auditing.tables import Row
from survcal.readers.assembly import ALL
from survcal.report import wording
from survcal.report.terminal import show, table, text

_SAMPLES = {"all": "all patients", "fold": "one fold"}
_RATES = {"default": "Default", "paper": "Paper", "paper_corrected": "Paper at 5%"}
_NEEDED = {"events_needed": "Events needed", "n_needed": "Patients"}


def print_power(power: pl.DataFrame, replicates: int) -> None:
    """Print a block for each sample, then what the columns mean."""
    samples = power.partition_by("model", "cohort", "horizon", "sample")
    key = (
        f"Each rate is how often a test rejects at the 5% level, in {replicates:,} simulations (a "
        f'standard error of up to {50 / replicates**0.5:.1f} points). "Paper at 5%" is the '
        "paper's test with its threshold moved until it raises 5% false alarms. Events and "
        "patients needed give the default test 80% power; events are counted over all follow-up."
    )
    show(*(part for sample in samples for part in _block(sample.to_dicts())), text(key, "dim"))


def _block(rows: list[Row]) -> Iterator[RenderableType]:
    yield text(_title(rows[0]), "bold")
    if rows[0]["oe"] is not None:
        made = table(["Predictions are"], [*_RATES.values(), *_NEEDED.values()])
        for row in rows:
            rates = (wording.percent(row[name]) for name in _RATES)
            made.add_row(_error(row), *rates, *(wording.whole(row[name]) for name in _NEEDED))
        yield Padding.indent(made, 2)
    for note in dict.fromkeys(row["note"] for row in rows if row["note"]):
        yield Padding.indent(text(f"Note: {note}.", "yellow"), 2)
    yield ""


def _title(row: Row) -> str:
    size = f"{wording.counted(row['n'], 'patient')}, {wording.counted(row['events'], 'event')}"
    if row["model"] is None:
        return f"A planned cohort at its median event time: {size}"
    name = row["model"] if row["cohort"] == ALL else f"{row['model']} on {row['cohort']}"
    return f"{name} at {wording.moment(row['horizon'], None)}, {_SAMPLES[row['sample']]}: {size}"


def _error(row: Row) -> str:
    oe, slope = row["oe"], row["slope"]
    if oe != 1:
        return f"too {'high' if oe < 1 else 'low'} (O/E {oe:g})"
    if slope != 1:
        kind = "too flat" if slope > 1 else "too extreme" if slope >= 0 else "reversed"
        return f"{kind} (slope {slope:g})"
    return "right (false alarms)"
