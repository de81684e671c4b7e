"""Outcomes from a table's columns, in whichever coding they were saved."""

import numpy as np
import polars as pl

from survcal.arrays import Bools, CellError, Floats
from survcal.errors import InputError
from survcal.outcomes import Outcomes
from survcal.readers import names
from survcal.readers.columns import Columns, endpoint_of
from survcal.readers.tables.table import shown

# These say what happened, whatever the column is called.
_STATES = (
    dict.fromkeys(["dead", "deceased", "died", "death", "event"], 1.0)
    | dict.fromkeys(["alive", "living", "censored", "censor"], 0.0)
    | {"competing": 2.0}
)
# Registries and questionnaires write these for "unknown".
_UNKNOWN = (9, 99)


def read_outcomes(columns: Columns) -> Outcomes:
    """The outcome in each row of a table."""
    table = columns.table
    time, entry = columns.need("time"), columns.get("entry")
    flag, event = _events(columns)
    _check_endpoints(columns, time, flag)
    try:
        return Outcomes.of(table.numbers(time), event, table.numbers(entry) if entry else None)
    except CellError as error:
        header = {"time": time, "event": flag, "entry": entry or time}[error.name]
        raise table.error(error.row, header, error.problem) from None


def outcome_notes(columns: Columns, outcomes: Outcomes) -> list[str]:
    """What a user should check about the coding that `read_outcomes` found."""
    name, notes = columns.table.source.name, []
    if header := columns.settled.get("censorship"):
        notes.append(f"{name}: in {shown(header)}, 1 was read as censored and 0 as the event.")
    if outcomes.competing:
        codes = ", ".join(map(str, np.unique(outcomes.event[outcomes.event > 1])))
        notes.append(f"{name}: event code 1 is the event of interest; read {codes} as competing.")
    return notes


def _events(columns: Columns) -> tuple[str, Floats]:
    """The header of the event column, and its codes: 0 censored, 1 the event, 2 competing."""
    table = columns.table
    present = [role for role in ("event", "censorship") if columns.candidates.get(role)]
    named = [role for role in present if min(columns.candidates[role])[0] == 0]
    roles = [role for role in present if role in columns.chosen] or named or present
    found = {role: header for role in roles if (header := columns.get(role))}
    if not found:
        for header in filter(names.has_either_coding, table.columns):
            raise InputError(
                f"{table.name}, column {shown(header)}: this name is used for both codings. If 1 "
                f"is the event, give --column event={header}; if 1 is censored, give --column "
                f"censorship={header}."
            )
        columns.need("event")
    codes = [_codes(columns, header, role == "censorship") for role, header in found.items()]
    headers = list(found.values())
    if len(codes) == 2:
        problem = (
            f"contradicts the column {shown(headers[0])}: censorship is 1 exactly where there was "
            "no event. Choose one with --column event=NAME or --column censorship=NAME."
        )
        table.refuse((codes[0] > 0) != (codes[1] > 0), headers[1], problem)
    return headers[0], codes[0]


def _codes(columns: Columns, header: str, censorship: bool) -> Floats:
    table = columns.table
    cells = table.frame[header]
    if cells.dtype != pl.String or (table.numeric_columns([header]) and not _has_words(cells)):
        codes = table.numbers(header)
        _require_direction(columns, header, np.ones(len(codes), dtype=bool))
        _check_numbers(columns, header, codes, censorship)
        return 1 - codes if censorship else codes
    flags = names.FLAGS
    meanings = {word: 1 - flag if censorship else flag for word, flag in flags.items()} | _STATES
    words = table.keys(header).str.to_lowercase()
    # cBioPortal writes `1:DECEASED` and `0:DiseaseFree`.
    words = words.str.replace(r"^1:\D+$", "event").str.replace(r"^0:\D+$", "censored")
    _require_direction(columns, header, words.is_in(list(flags)).fill_null(False).to_numpy())
    codes = words.replace_strict(meanings, default=None, return_dtype=pl.Float64).to_numpy()
    problem = "does not say whether the event happened. Use 1 and 0, yes and no, or dead and alive."
    table.refuse(np.isnan(codes), header, problem)
    return codes


def _require_direction(columns: Columns, header: str, is_flag: Bools) -> None:
    if names.names_no_event(header) and not {"event", "censorship"} & columns.chosen:
        problem = (
            "could mean dead or alive, since this name is used for both codings. If 1 is dead, "
            f"give --column event={header}; if 1 is alive, give --column censorship={header}."
        )
        columns.table.refuse(is_flag, header, problem)


def _has_words(cells: pl.Series) -> bool:
    words = [word for word in (*names.FLAGS, *_STATES) if word.isalpha()]
    return bool(cells.unique().str.strip_chars().str.to_lowercase().is_in(words).any())


def _lacks_zero_beside_two(columns: Columns, codes: Floats) -> bool:
    """Whether no model and cohort has both codes: a table may join sources coded differently."""
    labels = {
        role: columns.table.frame[min(columns.candidates[role])[1]]
        for role in ("model", "cohort")
        if columns.candidates.get(role)
    }
    code = pl.col("code")
    both = (code == 0).any() & (code >= 2).any()
    frame = pl.DataFrame({**labels, "code": codes})
    return not frame.select((both.over(list(labels)) if labels else both).any()).item()


def _check_numbers(columns: Columns, header: str, codes: Floats, censorship: bool) -> None:
    table = columns.table
    if censorship:
        problem = "is neither 1 (censored) nor 0 (the event). For competing events, use `event`."
        table.refuse((codes != 0) & (codes != 1), header, problem)
        return
    if codes.max() < 2:
        return
    for code in _UNKNOWN:
        if code - 1 not in codes:
            problem = (
                "often stands for unknown, but would be read as a competing event. Drop the row; "
                "or, for a competing event, write 2."
            )
            table.refuse(codes == code, header, problem)
    if _lacks_zero_beside_two(columns, codes):
        found = "/".join(f"{code:g}" for code in np.union1d(1, codes[codes > 0])[:5])
        raise table.error(
            int(codes.argmax()),
            header,
            f"the column is coded {found} with no 0, which is ambiguous. If 1 is censored and 2 "
            "the event, as in R, subtract 1; in any case, write 0 for censored. If nobody is "
            "censored, write the words `event` and `competing` in place of the codes.",
        )


def _check_endpoints(columns: Columns, time: str, flag: str) -> None:
    """Refuse to pair one endpoint's times with another's events, unless the user chose both."""
    flag_chosen = bool({"event", "censorship"} & columns.chosen)
    if endpoint_of(time) == endpoint_of(flag) or ("time" in columns.chosen and flag_chosen):
        return
    partners = {("time", endpoint_of(flag)), ("event", endpoint_of(time))}
    partners.add(("censorship", endpoint_of(time)))
    closer = any(
        (role[0], endpoint_of(header)) in partners and endpoint_of(header)
        for header in columns.table.columns
        if (role := names.role_of(header))
    )
    if closer or (endpoint_of(time) and endpoint_of(flag)):
        raise InputError(
            f"{columns.table.name}: {shown(time)} and {shown(flag)} seem to be of different "
            "endpoints. Name both, with --column time=NAME and --column event=NAME (or "
            "censorship=NAME)."
        )
