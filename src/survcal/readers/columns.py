"""Deciding which of a table's columns plays each role."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from survcal.errors import InputError
from survcal.readers import names
from survcal.readers.tables.table import Table, listed, shown

_ROLES = ", ".join(names.SYNONYMS) + ", and numbered columns such as S(12), F(12) or logit_1"


def parse_columns(settings: Iterable[str]) -> dict[str, str]:
    """The mapping that ``--column ROLE=NAME`` options state."""
    chosen: dict[str, str] = {}
    for setting in settings:
        role, equals, name = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"--column {shown(setting)} is not ROLE=NAME, as in time=OS.time.")
        if chosen.setdefault(role, name) != name:
            raise InputError(f"--column gives the role {shown(role)} twice. Keep one.")
    return chosen


def header_called(table: Table, name: str) -> str | None:
    """The header that a user means by `name`, whatever its letter case and punctuation."""
    if name in table.columns:
        return name
    alike = [header for header in table.columns if names.key(header) == names.key(name)]
    return alike[0] if len(alike) == 1 else None


def check_chosen(chosen: Mapping[str, str], tables: Sequence[Table]) -> None:
    """Refuse a ``--column`` whose name is in none of the tables."""
    for role, name in chosen.items():
        if name and not any(header_called(table, name) for table in tables):
            have = "; ".join(f"{table.name} has {listed(table.columns)}" for table in tables)
            raise InputError(
                f"--column {role}={name}: there is no such column. {have or 'No table was given'}."
            )


@dataclass(eq=False)
class Columns:
    """The candidates for each role in a table. A role is settled when it is first asked for.

    Attributes
    ----------
    series
        For each family of numbered columns (`S`, `F`, `logit`, `hazard`, `edge`), the headers by
        their times or numbers.
    chosen
        The roles that the user settled.
    """

    table: Table
    candidates: dict[str, list[tuple[int, str]]]
    series: dict[str, dict[float, str]]
    chosen: set[str]
    settled: dict[str, str] = field(default_factory=dict)

    def get(self, role: str) -> str | None:
        """The header of the column with this role, if there is one."""
        found = self.candidates.get(role)
        if not found:
            return None
        best = [header for tier, header in found if tier == min(found)[0]]
        frame = self.table.frame
        if not all(frame[best[0]].equals(frame[other]) for other in best[1:]):
            raise InputError(
                f"{self.table.name}: the columns {listed(best)} could each be `{role}`. Choose "
                f"one with --column {role}=NAME."
            )
        self.settled[role] = best[0]
        return best[0]

    def need(self, role: str) -> str:
        """The header of a column that must be there."""
        if header := self.get(role):
            return header
        hint = ""
        if role in ("time", "event"):
            hint = " An audit can take the outcomes from another file, with --outcomes."
        if len(self.table.columns) == 1:
            hint = " Cells must be separated by commas, semicolons, tabs or bars."
        raise InputError(
            f"{self.table.name} has no `{role}` column among {listed(self.table.columns)}. Add "
            f"one, or name it with --column {role}=NAME.{hint}"
        )

    @property
    def not_covariates(self) -> set[str]:
        """Every header that could be an identifier, an outcome, a grouping or a prediction."""
        found = {header for family in self.series.values() for header in family.values()}
        for options in filter(None, self.candidates.values()):
            found |= {header for tier, header in options if tier == min(options)[0]}
        for header in self.table.columns:
            # The least sure names include gene symbols, such as `T`, so they count only if used.
            role = names.role_of(header)
            likely = role is not None and role[0] != "split" and (role[1] < 2 or role[0] == "id")
            if likely or names.is_unnamed(header) or names.is_revealing(header):
                found.add(header)
        return found

    @property
    def notes(self) -> list[str]:
        """How the roles that were asked for were settled, where their names do not say it."""
        parts = []
        for role, header in self.settled.items():
            others = [other for _, other in self.candidates[role] if other != header]
            if others or names.key(header) != role:
                passed_over = f" (not {listed(others)})" if others else ""
                parts.append(f"{role} from {shown(header)}{passed_over}")
        return [f"{self.table.source.name}: read {', '.join(parts)}."] if parts else []


def find_columns(table: Table, columns: Mapping[str, str] | None = None) -> Columns:
    """Match a table's headers to roles. `columns` settles roles; an empty name turns one off."""
    check_chosen(columns or {}, [table])
    return match_columns(table, columns or {})


def match_columns(table: Table, chosen: Mapping[str, str]) -> Columns:
    """`find_columns` for one of several tables, which need not have every chosen name."""
    found = Columns(table, defaultdict(list), defaultdict(dict), set())
    taken = _apply_choices(found, chosen)
    fixed = {(family, number) for family in found.series for number in found.series[family]}
    for header in table.columns:
        if header in taken:
            continue
        if (point := names.series_of(header)) and point not in fixed:
            _add_to_series(found, *point, header)
        elif (role := names.role_of(header)) and role[0] not in found.chosen:
            found.candidates[role[0]].append((role[1], header))
    _drop_doubtful(found)
    if "id" not in found.chosen and not found.candidates["id"]:
        # pandas saves its index first in text, and last in Parquet.
        saved = [table.columns[0], *filter("__index_level_0__".__eq__, table.columns)]
        found.candidates["id"] += [(0, h) for h in saved if _is_label_index(table, h)][:1]
    return found


def _apply_choices(found: Columns, chosen: Mapping[str, str]) -> set[str]:
    """Give the user's columns their roles, and return their headers."""
    taken: set[str] = set()
    for given, name in chosen.items():
        role, point = names.key(given), names.series_of(given)
        if not point and role not in names.SYNONYMS:
            raise InputError(f"--column: {shown(given)} is not a role. The roles are {_ROLES}.")
        header = header_called(found.table, name) if name else None
        if header in taken:
            raise InputError(f"--column gives {shown(header)} two roles. Keep one.")
        if header or not name:
            found.chosen.add(role)
        if header and point:
            _add_to_series(found, *point, header)
        elif header:
            found.candidates[role].append((0, header))
        taken |= {header} if header else set()
    return taken


def _drop_doubtful(found: Columns) -> None:
    """Withdraw names that have a role only in the right company."""
    # `T` and `E` are lifelines's names as a pair; alone, `T` is as often a tumour's stage.
    pair = [found.candidates["time"], found.candidates["event"]]
    if not all(any(tier > 1 for tier, _ in options) for options in pair):
        for options in pair:
            options[:] = [(tier, header) for tier, header in options if tier < 2]
    # Words such as `set` and `phase` have other uses, so they count only over training rows.
    found.candidates["split"] = [
        (tier, header)
        for tier, header in found.candidates["split"]
        if tier == 0 or found.table.texts(header).str.contains("(?i)^train(ing)?$").any()
    ]


def _add_to_series(found: Columns, family: str, number: float, header: str) -> None:
    first = found.series[family].setdefault(number, header)
    if first != header:
        raise InputError(
            f"{found.table.name}: the columns {listed([first, header])} mean the same. Keep one."
        )


def _is_label_index(table: Table, header: str) -> bool:
    """Whether a column is a saved index of names, as opposed to row numbers."""
    if not names.is_unnamed(header):
        return False
    cells = table.keys(header)
    return not cells.null_count() and not cells.str.contains(r"^(0|[1-9]\d*)(\.\d+)?$").all()


def endpoint_of(header: str) -> str | None:
    """The endpoint in a header's name, such as `dss` in `survival_months_dss`."""
    match = re.search(f"(?:^|_)({names.ENDPOINT})(?:_|$)", names.key(header))
    return match[1] if match else None
