"""A methods paragraph that states what one audit ran, and nothing that it did not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from survcal.report import tabular, wording
from survcal.report.references import REFERENCES
from survcal.report.view import View, distinct
from survcal.report.wording import counted, listed

Cite = Callable[[str], str]

_CALIBRATORS = {
    "recalibrated": ("survcal's default whole-curve calibrator", ""),
    "platt": ("censoring-weighted Platt scaling", "platt"),
    "isotonic": ("censoring-weighted isotonic regression", ""),
    "cox": ("a Cox model of the prediction", ""),
    "conformal": ("conformal recalibration", "qi"),
    "paper_platt": ("Platt scaling that drops patients censored before the horizon", "platt"),
    "paper_isotonic": ("isotonic regression that drops patients censored before the horizon", ""),
}
_CONTROLS = {
    "shuffled": "predictions shuffled among patients (negative)",
    "simulated": "outcomes simulated from each model's own predictions (positive)",
    "cox": "a ridge Cox model of at most 20 covariates on the same folds (positive)",
    "cox_km_shift": "that Cox model's linear predictor passed through the KM shift",
}
_MEASURES = {
    "c_index": ("Harrell's C-index", "harrell"),
    "auc": ("the time-dependent AUC", ""),
    "oe": ("the ratio of observed to expected risk (O/E)", ""),
    "slope": ("the calibration slope", "mclernon"),
    "ici": ("the integrated calibration index (ICI)", "austin"),
    "brier": ("the Brier score with inverse probability of censoring weights", "graf"),
    "ibs": ("its integral over time (IBS)", ""),
    "ipa": ("the index of prediction accuracy (IPA)", "kattan"),
    "net_benefit": ("net benefit", "vickers"),
}


@dataclass(frozen=True)
class Methods:
    """The paragraph, and its references in the order of their numbers."""

    text: str
    references: list[str]

    def markdown(self) -> str:
        """The text of ``methods.md``."""
        numbered = [f"{k}. {source}" for k, source in enumerate(self.references, 1)]
        paragraph = tabular.markdown_text(self.text)
        return "\n".join(["# Methods", "", paragraph, "", "## References", "", *numbered, ""])


def describe(view: View) -> Methods:
    """The methods of this audit."""
    cited: dict[str, int] = {}

    def cite(key: str) -> str:
        return f" ({cited.setdefault(key, len(cited) + 1)})" if key else ""

    parts = (_design, _probabilities, _tests, _measures, _recalibration, _checks)
    text = " ".join(sentence for part in parts for sentence in part(view, cite))
    return Methods(text, [REFERENCES[key] for key in cited])


def _design(view: View, cite: Cite) -> Iterator[str]:
    protocol = "its default protocol"
    if view.settings.paper:
        protocol = f"the protocol of Ghawami{cite('ghawami')}"
    yield (
        f"We audited the calibration of {counted(len(view.models), 'survival model')} with survcal "
        f"{view.results.versions['survcal']}, under {protocol} (seed {view.settings.seed})."
    )
    for cohort in view.cohorts:
        runs = view.of_cohort(cohort)
        n, events, folds = (_span([r.facts[k] for r in runs]) for k in ("n", "events", "folds"))
        times = listed([wording.duration(horizon) for horizon in runs[0].horizons])
        at = f"{times} {view.settings.time_unit}" if view.settings.time_unit else f"time {times}"
        yield (
            f"{f'Cohort {cohort}' if len(view.cohorts) > 1 else 'The cohort'} had {n} patients and "
            f"{events} events in {'one validation set' if folds == '1' else f'{folds} folds'}"
            f"{'' if view.own_horizons else f', and was assessed at {at}'}."
        )


def _span(values: list[int]) -> str:
    return " to ".join(distinct(map(wording.whole, (min(values), max(values)))))


def _probabilities(view: View, cite: Cite) -> Iterator[str]:
    runs = view.results.runs
    if "log_hazard" in runs["form"]:
        yield (
            f"Linear predictors were turned into risks with Breslow's baseline{cite('breslow')}, "
            "estimated on training patients with the coefficient held at 1."
        )
    if "risk" in runs["form"]:
        yield (
            "Models that gave only a score were read through the KM shift of Ghawami"
            f"{cite('ghawami')}, which raises the training Kaplan-Meier curve to the power "
            "exp(score - median score) and so assumes that the score is a log hazard ratio."
        )
    if "hazards" in runs["form"] and view.settings.paper:
        yield "Four-bin hazards were placed at the quartiles of the training event times."
    if runs["competing_events"].sum():
        yield (
            "Observed risk was the Aalen-Johansen estimate of cumulative incidence"
            f"{cite('aalen')}, to allow for competing events."
        )
    else:
        yield f"Observed risk was estimated by the Kaplan-Meier method{cite('kaplan')}."
    if runs["delayed_entries"].sum():
        yield "Patients with delayed entry joined the risk set at their entry time."


def _tests(view: View, cite: Cite) -> Iterator[str]:
    settings = view.settings
    if settings.paper:
        yield (
            f"Each fold with at least five events was tested with the D'Agostino-Nam test"
            f"{cite('dagostino')} in ten groups"
            f"{', at its median event time' if view.own_horizons else ''}."
        )
    else:
        yield (
            "Calibration was tested with a score test on doubly robust residuals, for errors in "
            "the level, slope and shape of the predicted risks, with a saddlepoint p-value."
        )
        if any(run.facts["folds"] > 1 for run in view.runs):
            yield (
                "A test pooled over folds and a test of disagreement between folds were combined "
                "by a weighted Bonferroni rule."
            )
    source = cite(settings.correction) if settings.correction in REFERENCES else ""
    yield (
        f"P-values were adjusted by the {wording.CORRECTIONS[settings.correction]} method{source} "
        f"at {settings.alpha:g}, {_families(view)}."
    )
    if not settings.paper:
        margins = settings.margins
        yield (
            "A model was called calibrated only if it was not rejected, predicted better than the "
            f"average risk, and had 95% intervals within {1 / margins.oe:.2f} to {margins.oe:.2f} "
            f"for O/E, within {1 / margins.slope:.2f} to {margins.slope:.2f} for the slope, and "
            f"below {margins.ici:g} for the ICI."
        )


def _families(view: View) -> str:
    over = "all folds" if view.settings.paper else "all models, cohorts and horizons"
    apart = "" if view.settings.paper else ", and for single folds apart from combined tests"
    return f"over {over}, separately for each source of probabilities{apart}"


def _measures(view: View, cite: Cite) -> Iterator[str]:
    summary = view.results.summary
    found = [text + cite(key) for name, (text, key) in _MEASURES.items() if summary[name].count()]
    if found:
        yield f"We report {listed(found)}."
    if any(run.facts["folds"] > 1 for run in view.runs):
        yield "The C-index is a mean over folds; probabilities, but never raw scores, were pooled."


def _recalibration(view: View, cite: Cite) -> Iterator[str]:
    names = view.settings.calibrators
    if view.settings.paper:
        names = tuple(f"paper_{n}" if f"paper_{n}" in _CALIBRATORS else n for n in names)
    if names:
        used = [text + cite(key) for text, key in (_CALIBRATORS[name] for name in names)]
        yield (
            f"Predictions were recalibrated by {listed(used)}, cross-fitted so that no calibrator "
            "saw the outcomes on which it was scored."
        )


def _checks(view: View, cite: Cite) -> Iterator[str]:
    results = view.results
    if results.comparisons["difference"].count():
        yield "Two sets of predictions were compared by paired differences on the same patients."
    if view.settings.by:
        yield f"The audit was repeated within each level of {listed(view.settings.by)}."
    ran = {row["control"] for row in results.controls.to_dicts() if row["tests"]}
    if controls := [text for name, text in _CONTROLS.items() if name in ran]:
        yield f"As controls, outside the adjusted families, we tested {listed(controls)}."
