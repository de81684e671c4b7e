"""Load the reference cases. README.md says where they come from."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from survcal.outcomes import Outcomes

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Case:
    outcomes: Outcomes
    columns: dict
    expected: dict

    def horizons(self):
        """Each horizon, with the predicted risks by then and R's values."""
        for key, expected in self.expected["at"].items():
            given = self.columns.get(f"F({key})")
            yield float(key), 1 - self.columns[f"S({key})"] if given is None else given, expected


@cache
def load(name, file="predictions.csv"):
    path = FOLDER / name / file
    header = path.read_text().partition("\n")[0].split(",")
    columns = dict(zip(header, np.loadtxt(path, delimiter=",", skiprows=1).T, strict=True))
    outcomes = Outcomes.of(columns["time"], columns["event"], columns.get("entry"))
    return Case(outcomes, columns, json.loads((FOLDER / name / "expected.json").read_text()))
