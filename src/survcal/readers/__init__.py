"""Tables, result folders and other libraries' objects, into a study."""

from survcal.readers.arrays import as_array
from survcal.readers.columns import Columns, find_columns, parse_columns
from survcal.readers.covariates import Covariates, read_covariates
from survcal.readers.objects import prediction_table
from survcal.readers.outcomes import read_outcomes
from survcal.readers.prediction_tables import NewPatients, read_new_patients
from survcal.readers.study import input_files, read_study
from survcal.readers.tables import Table, TableInput, read_table

__all__ = [
    "Columns",
    "Covariates",
    "NewPatients",
    "Table",
    "TableInput",
    "as_array",
    "find_columns",
    "input_files",
    "parse_columns",
    "prediction_table",
    "read_covariates",
    "read_new_patients",
    "read_outcomes",
    "read_study",
    "read_table",
]
