"""Experiment B of "Good Rankings, Wrong Probabilities", beside the paper's own counts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from survcal.api import Audit, audit
from survcal.errors import InputError
from survcal.files import whole_files, write_csv
from survcal.report import tabular
from survcal.report.tabular import Cell, Table
from survcal.report.wording import VERDICTS, listed, number, percent
from survcal.report.write import report_files

# Folds rejected, from section 4.2 of the paper. It gives MCAT's count only through the total.
_BY_COHORT = {"BLCA": 30, "BRCA": 40, "GBMLGG": 42, "LUAD": 37, "UCEC": 5}
_BY_MODEL = {
    "MCAT": 20,
    "AMIL": 2,
    "AMIL-bilinear": 20,
    "AMIL-concat": 20,
    "DeepSets": 10,
    "DeepSets-bilinear": 17,
    "DeepSets-concat": 19,
    "MI-FCN": 7,
    "MI-FCN-bilinear": 17,
    "MI-FCN-concat": 21,
    "SNN": 1,
}
_FOLDS = 5
_CALLED_GATING = ("AMIL", "DeepSets", "MI-FCN")
_FUSED = "-bilinear$|-concat$"
_GOOD_C = 0.65

_HEADINGS = {
    "folds": "Folds",
    "published": "Published",
    "reproduced": "Reproduced",
    "default": "Default",
    "recalibrated": "Recalibrated",
}
_LIMITS = (
    "These folders hold one score a patient and no probabilities. Every count before recalibration "
    "is therefore about the paper's reconstruction, the KM shift, which reads each score as a log "
    "hazard ratio although it is minus a sum of four survival values. Experiment A is not "
    "repeated, so the correction here is over 275 tests where the paper's is over 290."
)


@dataclass(frozen=True)
class Finding:
    """One of the paper's claims, whether it holds here, and the figures that say so."""

    claim: str
    status: str
    evidence: str


@dataclass(frozen=True, eq=False)
class Reproduction:
    """The same predictions audited under the paper's protocol and under the default one."""

    paper: Audit
    default: Audit

    @property
    def counts(self) -> pl.DataFrame:
        """Folds rejected, for each cohort, each model and all together.

        `published` is the paper's count and `reproduced` that of its protocol here. `default` is
        the default protocol's at the median event time, and `recalibrated` the same after repair.
        """
        sources = {
            "reproduced": _headlines(self.paper, "km_shift"),
            "default": _headlines(self.default, "km_shift"),
            "recalibrated": _headlines(self.default, "recalibrated"),
        }
        groups = [("cohort", name, n, pl.col("cohort") == name) for name, n in _BY_COHORT.items()]
        groups += [("model", name, n, pl.col("model") == name) for name, n in _BY_MODEL.items()]
        groups += [("all", "All", sum(_BY_COHORT.values()), pl.lit(True))]
        return pl.DataFrame(
            {"by": by, "name": name, "folds": sources["reproduced"].filter(mine)["folds"].sum()}
            | {"published": published}
            | {column: _rejected(rows.filter(mine)) for column, rows in sources.items()}
            for by, name, published, mine in groups
        )

    @property
    def findings(self) -> list[Finding]:
        """The paper's claims about Experiment B and recalibration, each against these audits."""
        return list(_findings(self))

    def table(self) -> Table:
        """`counts`, ready to be shown."""
        rows = [
            {"Cohort or model": Cell(row["name"])}
            | {heading: tabular.whole(row[name]) for name, heading in _HEADINGS.items()}
            for row in self.counts.iter_rows(named=True)
        ]
        caption = (
            "Folds rejected at the median event time, after Benjamini-Hochberg correction: as "
            "published, under the paper's protocol here, under the default protocol, "
            "and under that one after recalibration."
        )
        return Table.of(caption, rows)

    def markdown(self) -> str:
        """The text of ``reproduction.md``."""
        parts = ["# Experiment B, reproduced", tabular.markdown(self.table()).strip(), _LIMITS]
        for each in self.findings:
            parts += [f"## {each.claim}", f"**{each.status}.** {each.evidence}"]
        return "\n\n".join(parts) + "\n"

    def show(self) -> None:
        """Print the counts and the findings."""
        from survcal.report.terminal import print_findings

        claims = [(each.claim, each.status, each.evidence) for each in self.findings]
        print_findings(self.table(), _LIMITS, claims)

    def save(self, directory: str | Path, *, report: bool = True) -> None:
        """Write the comparison, and both audits in ``paper/`` and ``default/``: all or nothing."""
        folder = Path(directory)
        audits = {"paper": self.paper, "default": self.default}
        stale = [f"{n}/{file}" for n in audits for file in report_files(folder / n)]
        with whole_files(folder, stale, inputs=self.paper.input_paths) as staging:
            for name, each in audits.items():
                each.save(staging / name, report=report)
            write_csv(self.counts, staging / "counts.csv")
            (staging / "reproduction.md").write_bytes(self.markdown().encode())


def reproduce(results: str | Path, *, workers: int | None = None) -> Reproduction:
    """Audit MCAT's published ``results/ICCV`` folder under both protocols.

    Parameters
    ----------
    results
        The folder, from https://github.com/mahmoodlab/MCAT.
    workers
        The most local processes to use. It changes no result.
    """
    paper = audit(results, protocol="paper", time_unit="months", workers=workers)
    _require_published_runs(paper, results)
    return Reproduction(paper, audit(results, time_unit="months", workers=workers))


def _require_published_runs(paper: Audit, path: str | Path) -> None:
    """The correction runs over all 275 folds, so no other set gives comparable counts."""
    wanted = {(model, cohort) for model in _BY_MODEL for cohort in _BY_COHORT}
    found = {
        (model, cohort): n for model, cohort, n in paper.runs["model", "cohort", "folds"].rows()
    }
    faults = {
        "lacks all or some folds of": [run for run in wanted if found.get(run) != _FOLDS],
        "also holds": [run for run in found if run not in wanted],
    }
    for fault, runs in faults.items():
        if runs:
            names = listed([f"{model!r} on {cohort!r}" for model, cohort in sorted(runs)], 3)
            raise InputError(
                f"{path} {fault} {names}. Give the whole of results/ICCV from "
                "https://github.com/mahmoodlab/MCAT, or use `survcal audit` for other results."
            )


def _headlines(audited: Audit, method: str) -> pl.DataFrame:
    return audited.summary.filter(method=method, headline=True)


def _rejected(rows: pl.DataFrame) -> int:
    return int(rows["folds_rejected"].sum())


def _having(verdict: str, rows: pl.DataFrame) -> int:
    return rows.filter(verdict=verdict).height


def _verdicts(rows: pl.DataFrame) -> str:
    return listed([f"{n} {verdict}" for verdict in VERDICTS if (n := _having(verdict, rows))])


def _mean(rows: pl.DataFrame, column: str) -> float:
    return float(rows[column].drop_nulls().to_numpy().mean())


def _holds(condition: bool) -> str:
    return "Holds" if condition else "Does not hold"


def _findings(done: Reproduction) -> Iterator[Finding]:
    paper = _headlines(done.paper, "km_shift")
    valid, repaired = (_headlines(done.default, m) for m in ("km_shift", "recalibrated"))
    yield _widespread(paper, valid)
    yield _ranking(paper, valid)
    yield _worst_cohort(paper, valid)
    yield _repair(done, valid, repaired)
    yield _low_power(paper, valid)
    yield _trade_off(paper, repaired)
    yield _gating(paper, valid)


def _widespread(paper: pl.DataFrame, valid: pl.DataFrame) -> Finding:
    pairs = _having("miscalibrated", valid)
    return Finding(
        "Miscalibration of the reconstructed curves is widespread",
        _holds(2 * _rejected(paper) > paper["folds"].sum() and 2 * pairs > valid.height),
        f"The paper's protocol rejects {_rejected(paper)} of {paper['folds'].sum()} folds, against "
        f"{sum(_BY_COHORT.values())} published. That test also rejects true models too often, but "
        f"the default test, which does not, still rejects {_rejected(valid)} folds and {pairs} of "
        f"{valid.height} model-cohort pairs.",
    )


def _ranking(paper: pl.DataFrame, valid: pl.DataFrame) -> Finding:
    theirs, ours = (t.filter(model="MCAT", cohort="GBMLGG").to_dicts()[0] for t in (paper, valid))
    return Finding(
        "A model can rank well and give wrong probabilities",
        _holds(theirs["c_index"] > _GOOD_C and ours["verdict"] == "miscalibrated"),
        f"MCAT on GBMLGG has a C-index of {number(theirs['c_index'], 3)} (published: 0.817) and "
        f"fails {theirs['folds_rejected']} of {_FOLDS} folds, or {ours['folds_rejected']} under "
        f"the default test. It predicts {percent(ours['predicted'])} where "
        f"{percent(ours['observed'])} was observed.",
    )


def _worst_cohort(paper: pl.DataFrame, valid: pl.DataFrame) -> Finding:
    theirs, ours = (
        rows.group_by("cohort").agg(pl.mean("c_index"), pl.sum("folds_rejected"))
        for rows in (paper, valid)
    )
    glioma = pl.col("cohort") == "GBMLGG"
    c_index, others = theirs.filter(glioma)["c_index"][0], theirs.filter(~glioma)["c_index"]
    counts = [
        (_rejected(rows.filter(glioma)), max(rows.filter(~glioma)["folds_rejected"]))
        for rows in (theirs, ours)
    ]
    return Finding(
        "GBMLGG fails most often, although its models rank best",
        _holds(c_index > max(others) and all(own >= rest for own, rest in counts)),
        f"Its mean C-index is {number(c_index)}, against at most {number(max(others))} elsewhere. "
        f"It fails {counts[0][0]} folds against {counts[0][1]} for the next cohort, or "
        f"{counts[1][0]} against {counts[1][1]} under the default test. It also has the most "
        "events, and so the most power: a count of rejections is not a size of error.",
    )


def _repair(done: Reproduction, valid: pl.DataFrame, repaired: pl.DataFrame) -> Finding:
    before, platt, isotonic = (_headlines(done.paper, m) for m in ("km_shift", "platt", "isotonic"))
    failing = _having("miscalibrated", valid), _having("miscalibrated", repaired)
    return Finding(
        "Recalibration recovers much of the lost calibration",
        _holds(2 * _rejected(platt) < _rejected(before) and 2 * failing[1] < failing[0]),
        "The paper shows this only for Experiment A. Here its Platt scaling takes rejected folds "
        f"from {_rejected(before)} to {_rejected(platt)}, and its isotonic regression to "
        f"{_rejected(isotonic)}. That Platt scaling drops censored patients, and so overstates "
        f"risk (mean O/E {number(_mean(platt, 'oe'))}). The default calibrator takes miscalibrated "
        f"pairs from {failing[0]} to {failing[1]}, and mean IPA from "
        f"{number(_mean(valid, 'ipa'), 3)} to {number(_mean(repaired, 'ipa'), 3)}. Passing is not "
        "proof: cross-fitting pulls O/E to 1 by construction, and the verdicts are then "
        f"{_verdicts(repaired)}.",
    )


def _low_power(paper: pl.DataFrame, valid: pl.DataFrame) -> Finding:
    theirs, ours = paper.filter(cohort="UCEC"), valid.filter(cohort="UCEC")
    return Finding(
        "UCEC's few failures are no proof of calibration",
        _holds(_having("calibrated", ours) == 0),
        f"The paper's protocol rejects {_rejected(theirs)} of its {theirs['folds'].sum()} folds. "
        f"With folds pooled, the verdicts on its {ours.height} models are {_verdicts(ours)}.",
    )


def _trade_off(paper: pl.DataFrame, repaired: pl.DataFrame) -> Finding:
    good, steady = pl.col("c_index") > _GOOD_C, pl.col("folds_rejected") <= 1
    models = paper.group_by("model").agg(pl.mean("c_index"), pl.sum("folds_rejected"))
    both = models.filter(good, steady).height
    mended = repaired.filter(good, ~pl.col("reject")).height
    exceptions = [
        f"{row['model']} on {row['cohort']} (C-index {number(row['c_index'], 3)})"
        for row in paper.filter(good, steady).iter_rows(named=True)
    ]
    return Finding(
        "Discrimination and calibration pull in opposite directions",
        "Holds only before recalibration" if mended and not both else _holds(not both),
        f"The paper finds no model with a C-index above {_GOOD_C} and at most one failing fold. "
        f"Over all cohorts, {both} of {models.height} architectures meet both. Of the "
        f"{paper.filter(good).height} model-cohort pairs that rank so well, though, "
        f"{listed(exceptions) or 'none'} does. After recalibration, which keeps each fold's order "
        f"of patients, the default test passes {mended} of the {repaired.filter(good).height}. "
        "So the trade-off lies in the KM shift, which punishes scores that vary.",
    )


def _gating(paper: pl.DataFrame, valid: pl.DataFrame) -> Finding:
    gating, fused = pl.col("model").is_in(_CALLED_GATING), pl.col("model").str.contains(_FUSED)
    counts = [
        f"{_rejected(rows)} of {rows['folds'].sum()}" for rows in map(paper.filter, (gating, fused))
    ]
    ours, others = valid.filter(gating), valid.filter(fused)
    return Finding(
        "Gating fusion is better calibrated than bilinear or concatenation fusion",
        # No count could rescue this claim, because the models are not what it takes them for.
        _holds(False),
        f"The counts reproduce: {counts[0]} folds against {counts[1]}. But the three models that "
        "the paper calls gating have no fusion and read slides alone; in MCAT's code, the suffix "
        "_sig selects a gene table. Their predicted risks vary little (mean SD "
        f"{percent(_mean(ours, 'predicted_sd'))} against {percent(_mean(others, 'predicted_sd'))})"
        ", so they stay near the Kaplan-Meier curve, which mostly passes; so does the SNN "
        f"({percent(_mean(valid.filter(model='SNN'), 'predicted_sd'))}). The default protocol's "
        f"verdicts on their {ours.height} pairs are {_verdicts(ours)}.",
    )
