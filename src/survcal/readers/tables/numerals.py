"""Numbers as spreadsheets show them: decimal commas, thousands separators and percent signs."""

import polars as pl

from survcal.arrays import Bools

_OTHER = {".": ",", ",": "."}
_GROUPED = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 2000, 100


def is_grouped(cells: pl.Series) -> Bools:
    """Which cells are like ``1,234``, whose value depends on the decimal mark."""
    return cells.str.contains(_GROUPED).fill_null(False).to_numpy()


def decimal_marks(frame: pl.DataFrame) -> frozenset[str]:
    """The marks in cells such as ``0,25``, which can be read in only one way."""
    step = max(1, frame.height // _SAMPLE_ROWS)
    columns = frame.get_columns()
    columns = columns[:: max(1, len(columns) // _SAMPLE_COLUMNS)]
    texts = [column.gather_every(step) for column in columns if column.dtype == pl.String]
    marks = {"."} if any(column.dtype.is_float() for column in columns) else set()
    return frozenset(marks | _marks_in(pl.concat(texts).str.strip_chars()) if texts else marks)


def _marks_in(cells: pl.Series) -> set[str]:
    clear = cells.filter(~is_grouped(cells))
    pattern = r"^[+-]?(\d+|\d{{1,3}}([{1} ]\d{{3}})+)?[{0}]\d+([eE][+-]?\d+)?\s?%?$"
    return {m for m in _OTHER if clear.str.contains(pattern.format(m, _OTHER[m])).any()}


def with_commas(cells: pl.Series) -> pl.Series | None:
    """What `parse` gives, sooner, if every cell is a plain number with at most a decimal comma."""
    if cells.str.contains(".", literal=True).any():
        return None
    values = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return values if values.null_count() == cells.null_count() else None


def parse(cells: pl.Series, table_marks: frozenset[str]) -> pl.Series:
    """The value of each cell; null where it is not a number, or could be either of two."""
    truth = cells.str.to_lowercase()
    if truth.is_in(["true", "false"]).any() and not cells.str.contains(r"\d").any():
        return truth.replace_strict({"true": 1, "false": 0}, default=None, return_dtype=pl.Float64)
    cells = cells.str.replace_all("\u2212", "-", literal=True)
    marks = _marks_in(cells) or table_marks
    grouped = pl.Series(is_grouped(cells))
    if len(marks) != 1:
        # Beside `959`, `1.222` is as likely to be in thousands.
        points = "," in marks or cells.str.contains(r"^[1-9]\d\d$").any()
        doubtful = grouped & (cells.str.contains(",", literal=True) | points)
        return _with_mark(cells, ".").fill_null(_with_mark(cells, ",")).set(doubtful, None)
    (mark,) = marks
    values = _with_mark(cells, mark)
    # With only the other columns to go by, a column that is all `1.234` may be in its own style.
    thousands = grouped & cells.str.contains(_OTHER[mark], literal=True)
    own_style = not _marks_in(cells) and thousands.sum() == cells.count()
    return values.set(thousands, None) if own_style else values


def _with_mark(cells: pl.Series, mark: str) -> pl.Series:
    separator = rf"[{_OTHER[mark]}\s'\u2019]"
    in_groups = cells.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({separator}\d{{3}})+([{mark}]\d*)?$")
    cells = cells.str.replace_all(separator, "").zip_with(in_groups.fill_null(False), cells)
    foreign = cells.str.contains(_OTHER[mark], literal=True).fill_null(False)
    digits = cells.str.replace(mark, ".", literal=True).str.replace(r"\s?%$", "e-2")
    return digits.cast(pl.Float64, strict=False).set(foreign, None)
