"""Kaplan-Meier, Aalen-Johansen, censoring weights, Cox and Breslow."""

from survcal.estimators.cox import CoxFit, breslow, fit_cox
from survcal.estimators.marginal import (
    StepFunction,
    censoring_survival,
    cumulative_incidence,
    kaplan_meier,
)
from survcal.estimators.ordering import Timeline, timeline
from survcal.estimators.weights import Status, censoring_weights, require_follow_up, status_at

__all__ = [
    "CoxFit",
    "Status",
    "StepFunction",
    "Timeline",
    "breslow",
    "censoring_survival",
    "censoring_weights",
    "cumulative_incidence",
    "fit_cox",
    "kaplan_meier",
    "require_follow_up",
    "status_at",
    "timeline",
]
