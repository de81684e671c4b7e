"""The embedded example. README.md beside this file credits its source."""

from pathlib import Path

PREDICTIONS = Path(__file__).with_name("rotterdam.csv")
COVARIATES = Path(__file__).with_name("covariates.csv")
