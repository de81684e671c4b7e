"""From p-values to decisions, once every model of the audit is in."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from survcal.auditing.settings import Settings
from survcal.auditing.tables import Row
from survcal.auditing.verdicts import judge
from survcal.metrics.hypotheses import adjust


def decide(tables: dict[str, list[Row]], settings: Settings) -> None:
    """Fill in `p_adjusted`, `reject`, `verdict` and `sentence`. Controls are never adjusted."""
    for name in ("folds", "summary", "subgroups"):
        _adjust(_grouped(tables[name], "method").values(), settings)
    for row in tables["comparisons"]:
        row["family"] = _family(row, settings)
    _adjust(_grouped(tables["comparisons"], "family").values(), settings)

    folds = _grouped(tables["folds"], "model", "cohort", "pooled_at", "method")
    for row in tables["summary"]:
        own = folds[row["model"], row["cohort"], row["horizon"], row["method"]]
        tested = [fold["reject"] for fold in own if "reject" in fold]
        row |= {"folds": len(own), "folds_tested": len(tested), "folds_rejected": sum(tested)}
        if settings.paper and tested:
            row["reject"] = 2 * sum(tested) > len(tested)

    scores = {(row["model"], row["cohort"]) for row in tables["runs"] if row["form"] == "risk"}
    for row in (*tables["summary"], *tables["subgroups"]):
        score_only = (row["model"], row["cohort"]) in scores
        row["verdict"], row["sentence"] = judge(row, settings, score_only=score_only)


def _family(comparison: Row, settings: Settings) -> tuple[str, str, bool]:
    """Comparisons are adjusted by measure and calibrator, so adding one changes no other."""
    method = (
        comparison["method_b"] if comparison["method_b"] in settings.calibrators else "as given"
    )
    return comparison["measure"], method, comparison["model_a"] == comparison["model_b"]


def _adjust(families: Iterable[list[Row]], settings: Settings) -> None:
    for family in families:
        if tested := [row for row in family if row.get("p_value") is not None]:
            adjusted = adjust(np.array([row["p_value"] for row in tested]), settings.correction)
            for row, value in zip(tested, adjusted.tolist(), strict=True):
                row |= {"p_adjusted": value, "reject": value <= settings.alpha}


def _grouped(rows: list[Row], *columns: str) -> dict[tuple[object, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return groups
