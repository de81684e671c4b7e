"""A methods paragraph that states what one audit ran, and nothing that it did not."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from survcal.report import overview, tabular, wording
from survcal.report.references import REFERENCES
from survcal.report.view import RunView, View, distinct
from survcal.report.wording import counted, listed

Cite = Callable[[str], str]

_CALIBRATORS = {
    "recalibrated": (
        "survcal's default calibrator (a Bayesian average of hazard models of the prediction, "
        "over all follow-up)",
        "",
    ),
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
    "cox_km_shift": "a ridge Cox model read through the KM shift (reconstruction)",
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
    yield (
        "The audit assumes that the evaluated patients played no part in training, nor in the "
        "choice of a checkpoint or settings."
    )
    if len(view.cohorts) == 1:
        yield f"The cohort had {_cohort(view, view.runs)}."
    else:
        each = [f"{cohort} ({_cohort(view, view.of_cohort(cohort))})" for cohort in view.cohorts]
        yield f"The cohorts were {listed(each)}."
    if any(len(run.horizons) > 1 for run in view.runs):
        which = f"{view.moment(view.headline(view.cohorts[0]))}, " * view.one_headline
        yield f"The headline horizon was {which}the one nearest to the cohort's median event time."


def _cohort(view: View, runs: list[RunView]) -> str:
    n, events, competing, folds = (
        _span([run.facts[name] for run in runs])
        for name in ("n", "events", "competing_events", "folds")
    )
    sizes = [f"{n} patients", f"{events} events"]
    sizes += [f"{competing} competing events"] * (competing != "0")
    where = "one validation set" if folds == "1" else f"{folds} folds"
    when = "" if view.own_horizons else f", assessed at {view.moment(*runs[0].horizons)}"
    return f"{listed(sizes)} in {where}{when}"


def _span(values: list[int]) -> str:
    return " to ".join(distinct(map(wording.whole, (min(values), max(values)))))


def _probabilities(view: View, cite: Cite) -> Iterator[str]:
    runs = view.results.runs
    forms = {run.facts["form"] for run in view.runs if run.headline["predicted"] is not None}
    if "log_hazard" in forms:
        yield (
            f"Linear predictors were turned into risks with Breslow's baseline{cite('breslow')}, "
            "estimated on training patients with the coefficient held at 1."
        )
    if "risk" in forms:
        yield (
            "Models that gave only a score were read through the KM shift of Ghawami"
            f"{cite('ghawami')}, which raises the training Kaplan-Meier curve to the power "
            "exp(score - median score) and so assumes that the score is a log hazard ratio."
        )
    if "hazards" in forms:
        yield "Discrete hazards were turned into curves that are linear between their bins' edges."
        if view.settings.paper and (view.folded or runs["train_rows"].sum()):
            yield "Any four bins were given the quartiles of the training event times as edges."
    if runs["competing_events"].sum():
        yield (
            "Observed risk was the Aalen-Johansen estimate of cumulative incidence"
            f"{cite('aalen')}, and slopes and smooth curves came from Fine-Gray regression"
            f"{cite('fine')}, to allow for competing events."
        )
    else:
        yield f"Observed risk was estimated by the Kaplan-Meier method{cite('kaplan')}."
    if runs["delayed_entries"].sum():
        yield "Patients with delayed entry joined the risk set at their entry time."


def _tests(view: View, cite: Cite) -> Iterator[str]:
    settings = view.settings
    if not view.results.folds["p_value"].count():
        yield "No calibration test could be run."
        return
    if settings.paper:
        yield (
            f"Each {'fold' if view.folded else 'validation set'} with at least five events was "
            f"tested with the D'Agostino-Nam test{cite('dagostino')} in ten groups"
            f"{', at its median event time' if view.own_horizons else ''}."
        )
    else:
        yield (
            "Calibration was tested with a score test on doubly robust residuals, for errors in "
            "the level and slope of the predicted risks and, as the events allowed, in their "
            "shape, with a saddlepoint p-value."
        )
        if view.folded:
            yield (
                "A test pooled over folds and a test of disagreement between folds were combined "
                "by a weighted Bonferroni rule."
            )
    source = cite(settings.correction) if settings.correction in REFERENCES else ""
    yield (
        f"P-values were adjusted by the {wording.CORRECTIONS[settings.correction]} method{source} "
        f"at {settings.alpha:g}{_families(view)}."
    )
    if not settings.paper:
        yield (
            "A model was called miscalibrated if it was rejected, and calibrated only if it was "
            "not, predicted better than the average risk, and had 95% intervals "
            f"{overview.margins(view)}."
        )
    elif view.folded:
        yield "A model was called miscalibrated if most of its tested folds were rejected."


def _families(view: View) -> str:
    settings = view.settings
    several = {
        "folds": view.folded and settings.paper,
        "models": len(view.models) > 1,
        "cohorts": len(view.cohorts) > 1,
        "horizons": any(len(run.horizons) > 1 for run in view.runs),
    }
    apart = {
        "for each source of probabilities": len(distinct(view.results.summary["method"])) > 1,
        "for single folds": view.folded and not settings.paper,
        "for subgroups": bool(settings.by),
    }
    over, each = (listed([name for name in found if found[name]]) for found in (several, apart))
    return f", over all {over}" * bool(over) + f", with separate families {each}" * bool(each)


def _measures(view: View, cite: Cite) -> Iterator[str]:
    summary = view.results.summary
    found = [text + cite(key) for name, (text, key) in _MEASURES.items() if summary[name].count()]
    if found:
        yield f"We report {listed(found)}."
    if view.folded:
        means = "The C-index and IBS are means" if view.settings.paper else "The C-index is a mean"
        when = " at the cohort's median event time" * view.own_horizons
        yield f"{means} over folds; the other measures pool the folds' predicted risks{when}."


def _recalibration(view: View, cite: Cite) -> Iterator[str]:
    fitted = view.results.summary.drop_nulls("predicted")["method"]
    names = tuple(name for name in view.settings.calibrators if name in fitted)
    if view.settings.paper:
        names = tuple(f"paper_{n}" if f"paper_{n}" in _CALIBRATORS else n for n in names)
    if names:
        used = [text + cite(key) for text, key in (_CALIBRATORS[name] for name in names)]
        yield (
            f"Predictions were recalibrated by {listed(used)}. Each calibrator was fitted on "
            f"{' or '.join(distinct(map(_fitted_on, view.runs)))}, and never saw the outcomes on "
            "which it was scored."
        )


def _fitted_on(run: RunView) -> str:
    if run.facts["train_rows"]:
        return "the training patients"
    return "the other folds" if run.facts["folds"] > 1 else "four of five random parts in turn"


def _checks(view: View, cite: Cite) -> Iterator[str]:
    results = view.results
    paired = results.comparisons.drop_nulls("difference")
    alike = paired["model_a"] == paired["model_b"]
    kinds = ["between models"] * (not alike.all()) + ["due to recalibration"] * alike.any()
    if kinds:
        yield f"Differences {listed(kinds)} were paired by patient."
    if view.settings.by:
        columns = listed(view.settings.by)
        yield f"The same probabilities were also tested within each level of {columns}."
    ran = {row["control"] for row in results.controls.to_dicts() if row["tests"]}
    if controls := [text for name, text in _CONTROLS.items() if name in ran]:
        yield f"As controls, without adjustment, we tested {listed(controls)}."
