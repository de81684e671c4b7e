"""Everything that an audit found, and its stored form."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from survcal.auditing.settings import BASE_METHODS, Margins, Settings
from survcal.auditing.tables import SCHEMAS, frame
from survcal.errors import InputError
from survcal.study import Source

FORMAT = "survcal-audit"
FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """An audit's tables, as polars frames, with what is needed to run it again.

    No table holds a patient's identifier or row.
    """

    settings: Settings
    inputs: tuple[Source, ...]
    versions: dict[str, str]

    runs: pl.DataFrame
    folds: pl.DataFrame
    summary: pl.DataFrame
    subgroups: pl.DataFrame
    comparisons: pl.DataFrame
    controls: pl.DataFrame
    findings: pl.DataFrame

    bins: pl.DataFrame
    control_bins: pl.DataFrame
    smooth: pl.DataFrame
    histogram: pl.DataFrame
    decisions: pl.DataFrame
    over_time: pl.DataFrame

    @property
    def miscalibrated(self) -> bool:
        """Whether any model, before repair, has the verdict `miscalibrated` at any horizon."""
        as_given = self.summary.filter(pl.col("method").is_in(BASE_METHODS))
        return "miscalibrated" in as_given["verdict"]

    def to_json(self) -> str:
        """The text of ``audit.json``."""
        head = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "versions": self.versions,
            "settings": asdict(self.settings),
            "inputs": [asdict(source) for source in self.inputs],
        }
        parts = {name: json.dumps(value) for name, value in head.items()}
        parts |= {name: getattr(self, name).write_json() for name in SCHEMAS}
        return "{\n" + ",\n".join(f'"{name}": {text}' for name, text in parts.items()) + "\n}\n"

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a saved audit, given its ``audit.json`` or the folder that holds it."""
        file = Path(path) / "audit.json" if Path(path).is_dir() else Path(path)
        try:
            stored = json.loads(file.read_bytes())
            if stored["format"] != FORMAT:
                raise InputError(f"{file} holds a {stored['format']!r}, not an audit.")
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(f"{file} was written by a newer survcal. Upgrade to open it.")
            chosen: dict[str, Any] = {
                k: tuple(v) if isinstance(v, list) else v for k, v in stored["settings"].items()
            }
            chosen["margins"] = Margins(**chosen["margins"])
            return cls(
                settings=Settings(**chosen),
                inputs=tuple(Source(**source) for source in stored["inputs"]),
                versions=stored["versions"],
                **{name: frame(name, stored[name]) for name in SCHEMAS},
            )
        except InputError:
            raise
        except (
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            pl.exceptions.PolarsError,
        ) as error:
            raise InputError(f"{file} is not a whole audit.json ({error!r}).") from None
