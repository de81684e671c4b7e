"""A table ready to be shown, and its Markdown and LaTeX forms."""

import html
import re
from dataclasses import dataclass

from survcal.auditing.tables import Row
from survcal.report import wording
from survcal.report.wording import printable

# A float cannot break across pages, and about this many rows fill one.
_ROWS_ON_A_PAGE = 35
_LETTERS_ON_A_LINE = 70

_MARKDOWN_ACTIVE = re.compile(r"[\\`*_\[\]|$~]")
# "<0.001" opens no tag, and stays legible as plain text.
_MARKDOWN_HTML = re.compile(r"[&>]|<(?!0\.001$)")
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
_GREEK += " mathit{o} pi rho varsigma sigma tau upsilon phi chi psi omega"
_LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    # Braces keep these from being read as options of the `\\` that ends the row before.
    | {character: "{" + character + "}" for character in "[]*`"}
    # pdfLaTeX stops at a Greek letter, and names of models often hold one.
    | {chr(code): f"$\\{name}$" for code, name in enumerate(_GREEK.split(), 0x3B1)}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{PLUS-MINUS SIGN}": r"$\pm$",
        "\N{LESS-THAN OR EQUAL TO}": r"$\le$",
        "\N{GREATER-THAN OR EQUAL TO}": r"$\ge$",
        "\N{MINUS SIGN}": "$-$",
        "\N{EN DASH}": "--",
    }
)


@dataclass(frozen=True)
class Cell:
    """One cell.

    Attributes
    ----------
    detail
        Shown in second place, such as an interval.
    key
        What the cell sorts by, where that is not its text.
    kind
        `words`, `number`, `prose`, or `judged` for a verdict.
    link
        The anchor in the page that the cell leads to.
    """

    text: str
    detail: str = ""
    key: float | None = None
    kind: str = "words"
    link: str = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


@dataclass(frozen=True)
class Table:
    """Rows of cells under a header, with a caption that explains them."""

    caption: str
    header: list[str]
    rows: list[list[Cell]]

    @classmethod
    def of(cls, caption: str, rows: list[dict[str, Cell]]) -> "Table":
        """A table from rows that map headings to cells. A column with nothing in it is left out."""
        names = dict.fromkeys(name for row in rows for name in row)
        header = [n for n in names if any(row.get(n, BLANK).text not in _NOTHING for row in rows)]
        return cls(caption, header, [[row.get(name, BLANK) for name in header] for row in rows])

    @property
    def texts(self) -> list[list[str]]:
        """The header, then each row, as plain text."""
        return [self.header, *([*map(str, row)] for row in self.rows)]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        return [all(c.kind == "number" for c in column) for column in zip(*self.rows, strict=True)]


BLANK = Cell(wording.EMPTY, kind="number")
_NOTHING = ("", wording.EMPTY)


def amount(text: str, key: float | None, detail: str = "") -> Cell:
    """A number that is already written out."""
    return Cell(text, detail, key, "number")


def measure(row: Row, name: str, digits: int = 2) -> Cell:
    """The measure `name` with its interval."""
    return amount(wording.number(row[name], digits), row[name], wording.interval(row, name, digits))


def p_value(value: float | None) -> Cell:
    """A p-value."""
    return amount(wording.p_value(value), value)


def whole(value: int | None) -> Cell:
    """A count."""
    return amount(wording.whole(value), value)


def fraction(part: int | None, total: int | None) -> Cell:
    """A count out of a total, which sorts by their ratio."""
    return amount(f"{part}/{total}", (part or 0) / total) if total else BLANK


def folds_rejected(row: Row) -> Cell:
    """Rejected folds over tested folds."""
    return fraction(row["folds_rejected"], row["folds_tested"])


def verdict(row: Row, detail: str = "", link: str = "") -> Cell:
    """A verdict, which sorts from the gravest."""
    return Cell(
        row["verdict"], detail, list(wording.VERDICTS).index(row["verdict"]), "judged", link
    )


def markdown_text(text: str) -> str:
    """`text` so that Markdown shows it as it is."""
    return _MARKDOWN_ACTIVE.sub(r"\\\g<0>", _MARKDOWN_HTML.sub(_entity, printable(text)))


def _entity(found: re.Match[str]) -> str:
    return html.escape(found[0])


def markdown(table: Table) -> str:
    """The caption and a pipe table."""
    rule = ["---:" if numeric else ":---" for numeric in table.numeric]
    header, *body = ([*map(markdown_text, row)] for row in table.texts)
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    return "\n".join([markdown_text(table.caption), "", *lines, ""])


def latex(table: Table, label: str) -> str:
    """A booktabs table: a float if it fits a page, else a longtable."""
    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    header, *body = (" & ".join(map(_latex_text, row)) + r" \\" for row in table.texts)
    caption = rf"\caption{{{_latex_text(table.caption)}}}\label{{tab:{label}}}"
    head = [r"\toprule", header, r"\midrule"]
    size = r"\footnotesize\setlength{\tabcolsep}{4pt}"
    if sum(max(map(len, column)) for column in zip(*table.texts, strict=True)) > _LETTERS_ON_A_LINE:
        size = r"\scriptsize\setlength{\tabcolsep}{3pt}"
    if len(body) <= _ROWS_ON_A_PAGE:
        lines = [r"% Needs \usepackage{booktabs}", r"\begin{table}[htbp]", r"\centering" + size]
        lines += [
            caption + r"\smallskip",
            rf"\begin{{tabular}}{{{columns}}}",
            *head,
            *body,
            r"\bottomrule",
        ]
        lines += [r"\end{tabular}", r"\end{table}"]
    else:
        lines = [r"% Needs \usepackage{booktabs,longtable}", r"\begingroup" + size]
        lines += [rf"\begin{{longtable}}{{{columns}}}", caption + r" \\", *head, r"\endfirsthead"]
        lines += [*head, r"\endhead", *body, r"\bottomrule", r"\end{longtable}", r"\endgroup"]
    return "\n".join([*lines, ""])


def _latex_text(text: str) -> str:
    return printable(text).translate(_LATEX)
