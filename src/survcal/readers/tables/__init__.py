"""Files and frames of any supported kind, into a `Table` whose errors name a row and a column."""

from survcal.readers.tables.opening import TableInput, is_path, read_table
from survcal.readers.tables.table import Table

__all__ = ["Table", "TableInput", "is_path", "read_table"]
