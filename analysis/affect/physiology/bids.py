"""A run's physiology from the BIDS files beside its events."""

import json
from collections.abc import Sequence
from glob import escape
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from tdlab.errors import TdlabError
from tdlab.files import read_text

from .signals import MAX_SAMPLES, Signal, kind_of

MAX_SIDECAR_BYTES = 1_000_000


class PhysioSidecar(BaseModel):
    rate: float = Field(alias="SamplingFrequency", gt=0, allow_inf_nan=False)
    start: float = Field(alias="StartTime", allow_inf_nan=False)
    columns: list[str] = Field(alias="Columns", min_length=1)


def bids_stem(events_file: Path) -> str:
    return events_file.stem.removesuffix("_events")


def find_bids_physiology(events_file: Path) -> list[Path]:
    stem = escape(bids_stem(events_file))
    patterns = (f"{stem}_physio.tsv.gz", f"{stem}_recording-*_physio.tsv.gz")
    return sorted(path for pattern in patterns for path in events_file.parent.glob(pattern))


def read_bids_physiology(path: Path) -> list[Signal]:
    """The channels of a `*_physio.tsv.gz` that the analysis uses."""
    sidecar = _read_sidecar(path)
    wanted = [label for label in sidecar.columns if kind_of(label)]
    if not wanted:
        return []
    columns = _read_columns(path, sidecar.columns, wanted)
    return [Signal(label, columns[label], sidecar.rate, sidecar.start) for label in wanted]


def _read_sidecar(path: Path) -> PhysioSidecar:
    """By BIDS's inheritance, a sidecar further up applies if the file has all of its entities."""
    entities = set(path.name.split("_")[:-1])
    fields: dict[str, Any] = {}
    for folder in reversed(path.absolute().parents[:4]):  # data set, subject, session, func
        for sidecar in sorted(folder.glob("*physio.json"), key=lambda file: len(file.name)):
            if set(sidecar.name.split("_")[:-1]) <= entities:
                try:
                    fields.update(json.loads(read_text(sidecar, MAX_SIDECAR_BYTES)))
                except (OSError, ValueError, TypeError, RecursionError) as error:
                    raise TdlabError(f"{sidecar}: not a JSON sidecar: {error}") from None
    try:
        return PhysioSidecar.model_validate(fields)
    except ValidationError as error:
        causes = "; ".join(f"{issue['loc'][0]}: {issue['msg']}" for issue in error.errors())
        raise TdlabError(f"{path}: its *_physio.json is missing or wrong ({causes}).") from None


def _read_columns(
    path: Path, labels: Sequence[str], wanted: Sequence[str]
) -> dict[str, NDArray[np.float32]]:
    import pyarrow as pa
    from pyarrow import csv

    batches = []
    rows = 0
    try:
        with csv.open_csv(
            path,
            csv.ReadOptions(column_names=labels),
            csv.ParseOptions(delimiter="\t"),
            csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.float32())
            ),
        ) as reader:
            for batch in reader:
                rows += len(batch)
                if rows > MAX_SAMPLES:
                    raise TdlabError(f"{path}: over the limit of {MAX_SAMPLES:,} samples a run.")
                batches.append(batch)
            table = pa.Table.from_batches(batches, reader.schema)
    except (pa.ArrowException, OSError) as error:
        raise TdlabError(
            f"{path}: expected {len(labels)} tab-separated columns of numbers with no header, "
            f"as its sidecar says: {error}"
        ) from None
    return {label: table[label].to_numpy() for label in wanted}
