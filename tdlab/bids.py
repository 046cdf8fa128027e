"""Writing a table as BIDS asks: tabs between cells, and n/a for a missing value."""

import csv
import io
import math
from collections.abc import Iterable
from pathlib import Path

from tdlab.files import replace_text
from tdlab.store.tables import as_text


def write_tsv(path: Path, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """None, NaN and blank text are missing. Text is guarded against spreadsheet formulas."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(map(_cell, row) for row in rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_text(path, text.getvalue())


def _cell(value: object) -> object:
    if isinstance(value, str):
        # Many readers split at every tab and line break, quoted or not.
        value = as_text(" ".join(value.replace("\t", " ").splitlines()).strip()) or None
    return "n/a" if value is None or (isinstance(value, float) and math.isnan(value)) else value
