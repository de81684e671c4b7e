"""Outcomes and labels from a table of their own, joined to predictions by identifier."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from survcal.arrays import Ints, Texts
from survcal.errors import InputError
from survcal.readers.columns import Columns, header_called
from survcal.readers.tables import Table
from survcal.readers.tables.table import listed, shown

_MUST_AGREE = ("time", "event", "censorship", "entry", "cohort", "fold", "split")


def join(
    outcomes: Columns, ids: pl.Series, cohorts: pl.Series | None, where: Callable[[int], str]
) -> Ints:
    """For each of `ids`, its position in the table of outcomes.

    Where both sides name cohorts and an identifier is used in several, the cohort counts too.
    """
    table, header = outcomes.table, outcomes.need("id")
    have = pl.DataFrame({"id": table.keys(header), "position": np.arange(len(table))})
    want, on = pl.DataFrame({"id": ids}), ["id"]
    if cohorts is not None and (cohort := outcomes.get("cohort")):
        both = have.with_columns(cohort=table.texts(cohort))
        asked = want.with_columns(cohort=cohorts)
        same_names = cohorts.is_in(both["cohort"].unique().implode()).any()
        if _reuses_ids(both) or (same_names and _reuses_ids(asked)):
            have, want, on = both, asked, ["id", "cohort"]
    have = have.with_columns(first=pl.col("position").min().over(on))
    _require_agreement(outcomes, have.join(want, on, how="semi", maintain_order="left"))
    firsts = have.filter(pl.col("position") == pl.col("first"))
    found = want.join(firsts, on, how="left", maintain_order="left")["position"]
    if found.null_count():
        row = int(found.is_null().arg_true()[0])
        examples = listed(have["id"].drop_nulls().to_list(), 3)
        among = f" of the cohort {shown(want['cohort'][row])}" if "cohort" in on else ""
        raise InputError(
            f"{where(row)}: patient {shown(ids[row])}{among} is not in {table.name}, whose column "
            f"{shown(header)} has {examples}. Add the patient, or drop "
            "the prediction; identifiers must match exactly, leading zeros included "
            f"({found.null_count():,} of {len(ids):,} rows have no match)."
        )
    return found.to_numpy()


def _reuses_ids(rows: pl.DataFrame) -> bool:
    return rows.select("id", "cohort").n_unique() > rows["id"].n_unique()


def _require_agreement(outcomes: Columns, rows: pl.DataFrame) -> None:
    """A patient may have several rows, one for each slide say, if they tell the same story."""
    table, repeats = outcomes.table, rows.filter(pl.col("position") != pl.col("first"))
    for role in _MUST_AGREE if repeats.height else ():
        for _, header in sorted(outcomes.candidates.get(role, []))[:1]:
            cells = table.frame[header]
            differs = cells.gather(repeats["position"]).ne_missing(cells.gather(repeats["first"]))
            for repeat in repeats.filter(differs).head(1).to_dicts():
                raise table.error(
                    repeat["position"],
                    header,
                    f"patient {shown(repeat['id'])} has a different value in row "
                    f"{table.rows[repeat['first']]}. Keep one row for each patient.",
                )


def read_groups(by: Sequence[str], tables: Sequence[Table]) -> dict[str, Texts]:
    """The labels in each ``--by`` column, from the first of the aligned `tables` that has it."""
    groups = {}
    for name in by:
        for table in tables:
            if header := header_called(table, name):
                labels = table.texts(header).str.replace(r"^(\d+)\.0$", "$1").fill_null("missing")
                table.refuse_twins(labels, header)
                groups[name] = labels.to_numpy().astype(np.str_)
                break
        else:
            have = "; ".join(f"{table.name} has {listed(table.columns)}" for table in tables)
            fix = "Result folders have none: give a table that has it with --outcomes"
            raise InputError(f"--by {name}: there is no such column. {have or fix}.")
    return groups
