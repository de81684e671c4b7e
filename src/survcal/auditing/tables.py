"""The columns of every table that an audit makes. docs/audit.md says what they mean."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

Row = dict[str, Any]
Schema = dict[str, type[pl.DataType]]


def _of(kind: type[pl.DataType], names: str) -> Schema:
    return dict.fromkeys(names.split(), kind)


def _intervals(names: str) -> Schema:
    return {name + end: pl.Float64 for name in names.split() for end in ("", "_lower", "_upper")}


_RUN = _of(pl.String, "model cohort")
_FOLD = _of(pl.String, "fold")
_HORIZON = _of(pl.Float64, "horizon")
_METHOD = _of(pl.String, "method")
_KEY = _RUN | _HORIZON | _METHOD
_NOTE = _of(pl.String, "note")
_SIZE = _of(pl.Int64, "n events events_by_horizon") | _of(pl.Float64, "effective_n")
_MEASURES = (
    _intervals("c_index uno_c antolini_c auc brier ipa ibs")
    | _of(pl.Float64, "c_index_ties ibs_end predicted predicted_sd")
    | _intervals("observed oe slope ici e50 e90 ece mce net_benefit")
    | _of(pl.Float64, "threshold d_calibration_p a_calibration_p")
)
_DECISION = _of(pl.Float64, "p_value p_adjusted") | _of(pl.Boolean, "reject")
_POOLED = (
    _of(pl.Boolean, "headline")
    | _of(pl.String, "verdict sentence")
    | _SIZE
    | _of(pl.Float64, "c_index_sd")
    | _MEASURES
    | _of(pl.Float64, "p_pooled p_disagreement")
    | _DECISION
    | _of(
        pl.Float64,
        "detectable_oe_low detectable_oe_high detectable_slope_low detectable_slope_high",
    )
)
_BIN = _FOLD | _of(pl.Int64, "bin n") | _of(pl.Float64, "predicted") | _intervals("observed")

SCHEMAS: dict[str, Schema] = {
    # A row for each model and cohort. `method` is the one that stands for the model as given.
    "runs": _RUN
    | _of(pl.String, "form method")
    | _of(pl.Int64, "folds n events competing_events delayed_entries train_rows")
    | _of(pl.Float64, "follow_up"),
    "folds": _RUN
    | _FOLD
    | _HORIZON
    | _METHOD
    | _SIZE
    | _MEASURES
    | _of(pl.Float64, "statistic df")
    | _DECISION
    | _NOTE,
    "summary": _KEY | _POOLED | _of(pl.Int64, "folds folds_tested folds_rejected") | _NOTE,
    "subgroups": _RUN | _of(pl.String, "by group") | _HORIZON | _METHOD | _POOLED | _NOTE,
    # `difference` is b minus a.
    "comparisons": _of(pl.String, "cohort model_a method_a model_b method_b")
    | _HORIZON
    | _of(pl.String, "measure")
    | _intervals("difference")
    | _DECISION
    | _NOTE,
    # `control` is shuffled, simulated, cox or cox_km_shift. The last two have no `model`.
    "controls": _of(pl.String, "control")
    | _RUN
    | _HORIZON
    | _of(pl.String, "expected")
    | _of(pl.Int64, "tests rejected")
    | _of(pl.Float64, "p_value c_index ipa oe mean_gap")
    | _NOTE,
    # `level` is warning or info. A finding about the whole input has no model or cohort.
    "findings": _of(pl.String, "level kind") | _RUN | _of(pl.String, "message"),
    # What figures draw. An empty `fold` means all folds pooled.
    "bins": _KEY | _BIN,
    "control_bins": _of(pl.String, "control cohort") | _HORIZON | _BIN,
    "smooth": _KEY | _of(pl.Float64, "predicted") | _intervals("observed"),
    "histogram": _KEY | _of(pl.Float64, "start end") | _of(pl.Int64, "n"),
    "decisions": _KEY | _of(pl.Float64, "threshold treat_all") | _intervals("net_benefit"),
    "over_time": _RUN
    | _METHOD
    | _of(pl.Float64, "time predicted brier_null")
    | _intervals("observed brier"),
}


def frame(name: str, rows: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    """The table `name`, with an empty cell wherever a row has no value."""
    table = pl.DataFrame(list(rows), schema=SCHEMAS[name])
    number = pl.col(pl.Float64)
    return table.with_columns(pl.when(number.is_finite()).then(number).name.keep())
