"""Writing result tables."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from tdlab.store.tables import as_text


def write_table(frame: pd.DataFrame, path: Path | str, append: bool = False) -> Path:
    """Write a CSV file in UTF-8, with text guarded against spreadsheet formulas.

    Arrow formats numbers some ten times faster than pandas does.
    """
    path, columns = Path(path), {}
    for name, column in frame.items():
        if pd.api.types.is_bool_dtype(column):
            column = column.astype("Int8")
        elif not pd.api.types.is_numeric_dtype(column):
            codes, cells = pd.factorize(column)
            texts = pa.array([as_text(str(cell)) for cell in cells], pa.string())
            column = texts.take(pa.array(codes, mask=codes < 0))
        columns[str(name)] = pa.array(column)
    path.parent.mkdir(parents=True, exist_ok=True)
    options = csv.WriteOptions(include_header=not append, quoting_header="none")
    with path.open("ab" if append else "wb") as file:
        csv.write_csv(pa.table(columns), file, options)
    return path
