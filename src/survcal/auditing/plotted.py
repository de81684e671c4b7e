"""The rows that figures draw. Each function yields rows without their model, cohort and method."""

from collections.abc import Iterator

import numpy as np

from survcal import metrics
from survcal.arrays import Floats, Ints
from survcal.auditing.cells import Cells
from survcal.auditing.evaluation import Evaluation
from survcal.auditing.measuring import in_groups
from survcal.auditing.scored import Scored
from survcal.auditing.tables import Row
from survcal.errors import NotEstimable, attempt

_HISTOGRAM_BARS = 25
_THRESHOLDS = 20
_TIMES = 10


def bins(found: Evaluation, *, each_fold: bool) -> Iterator[Row]:
    """Observed against predicted risk in groups, pooled and for each of several folds."""
    yield from _bins(found.summary, found.pooled, found.risk, None)
    if each_fold and len(found.parts) > 1:
        for row, part, risk in zip(found.folds, found.parts, found.tests.risks, strict=True):
            yield from _bins(row, part, risk, part.fold)


def _bins(row: Cells, part: Scored, risk: Floats | NotEstimable, fold: str | None) -> Iterator[Row]:
    groups = row.bins or attempt(in_groups, part.outcomes, risk, row.values["horizon"])
    if not isinstance(groups, NotEstimable):
        yield from _rows(
            {"fold": fold},
            bin=np.arange(1, len(groups.n) + 1),
            n=groups.n,
            predicted=groups.predicted,
            observed=groups.observed,
            observed_lower=groups.lower,
            observed_upper=groups.upper,
        )


def smooth(found: Evaluation) -> Iterator[Row]:
    """The smooth calibration curve and its band."""
    if (curve := found.summary.smooth) is not None:
        yield from _rows(
            {},
            predicted=curve.predicted,
            observed=curve.observed,
            observed_lower=curve.lower,
            observed_upper=curve.upper,
        )


def histogram(found: Evaluation) -> Iterator[Row]:
    """How the predicted risks are spread, from 0 to the tenth above the largest."""
    if not isinstance(found.risk, NotEstimable):
        counts, edges = np.histogram(found.risk, _HISTOGRAM_BARS, (0, _top(found.risk.max())))
        yield from _rows({}, start=edges[:-1], end=edges[1:], n=counts)


def decisions(found: Evaluation, horizon: float) -> Iterator[Row]:
    """The decision curve, over thresholds up to three times the observed risk."""
    if observed := found.summary.values.get("observed"):
        thresholds = np.linspace(0, min(_top(3 * observed), 0.9), _THRESHOLDS + 1)[1:]
        curve = attempt(metrics.net_benefit, found.pooled.outcomes, found.risk, horizon, thresholds)
        if not isinstance(curve, NotEstimable):
            yield from _rows(
                {},
                threshold=curve.thresholds,
                treat_all=curve.treat_all,
                net_benefit=curve.model,
                net_benefit_lower=curve.lower,
                net_benefit_upper=curve.upper,
            )


def over_time(pooled: Scored, last_horizon: float) -> Iterator[Row]:
    """Predicted and observed risk and the Brier score, up to where nine events in ten are seen."""
    o = pooled.outcomes
    if isinstance(pooled.curves, NotEstimable) or not o.events:
        return
    end = max(float(np.quantile(o.time[o.is_event], 0.9)), last_horizon)
    for time in np.linspace(0, min(end, pooled.curves.end, o.time.max()), _TIMES + 1)[1:].tolist():
        row, risk = Cells(time=time), pooled.risk_at(time)
        row.put("predicted", attempt(metrics.expected_risk, o, risk))
        row.put("observed", attempt(metrics.observed_risk, o, time))
        row.put("brier", attempt(metrics.brier, o, risk, time))
        if (observed := row.values["observed"]) is not None:
            yield row.values | {"brier_null": observed * (1 - observed)}


def _top(risk: float) -> float:
    return min(1.0, float(np.floor(10 * risk + 1 + 1e-9)) / 10)


def _rows(shared: Row, **columns: Floats | Ints) -> Iterator[Row]:
    for values in zip(*(column.tolist() for column in columns.values()), strict=True):
        yield shared | dict(zip(columns, values, strict=True))
