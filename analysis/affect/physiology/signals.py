"""A run's physiological signals, and reading them from BIDS."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from glob import escape
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, Field, ValidationError

from tdlab.errors import TdlabError
from tdlab.files import read_text

# A channel is known by any of these words in its label. BIDS calls the pulse `cardiac`.
WORDS = {
    "conductance": {"scr", "scl", "eda", "gsr", "conductance"},
    "ecg": {"ecg", "ekg"},
    "pulse": {"cardiac", "ppg", "pulse", "bvp"},
    "corrugator": {"corr", "corrugator"},
    "zygomatic": {"zygo", "zygomatic", "zygomaticus"},
}
# Twice the highest frequency that cleaning keeps or cuts at, with a margin.
LOWEST_RATES = {"conductance": 8, "ecg": 100, "pulse": 20, "corrugator": 250, "zygomatic": 250}
MARGIN = 10.0  # seconds before the first volume and after the last trial that a run needs
MAX_SAMPLES = 20_000_000  # nearly three hours at 2,000 Hz, in one run
MAX_SIDECAR_BYTES = 1_000_000


@dataclass(frozen=True)
class Signal:
    """Evenly spaced samples, NaN where some were lost. Times count from the run's first volume."""

    label: str
    samples: NDArray[np.floating[Any]]
    rate: float
    start: float = 0.0

    @property
    def kind(self) -> str:
        return kind_of(self.label)

    def between(self, first: float, last: float) -> NDArray[np.float64]:
        """The samples of a window; one NaN if the recording does not cover all of it."""
        begin, end = (round((time - self.start) * self.rate) for time in (first, last))
        if not 0 <= begin < end <= len(self.samples):
            return np.array([np.nan])
        return np.asarray(self.samples[begin:end], dtype=float)

    def at(self, times: ArrayLike) -> NDArray[np.float64]:
        indices = np.rint((np.asarray(times) - self.start) * self.rate).astype(int)
        inside = (indices >= 0) & (indices < len(self.samples))
        return np.where(inside, self.samples.take(indices, mode="clip"), np.nan).astype(float)


class Sidecar(BaseModel):
    rate: float = Field(alias="SamplingFrequency", gt=0, allow_inf_nan=False)
    start: float = Field(alias="StartTime", allow_inf_nan=False)
    columns: list[str] = Field(alias="Columns", min_length=1)


def kind_of(label: str) -> str:
    """What a channel measures; empty if it is nothing that the analysis uses."""
    words = set(re.findall("[a-z]+", label.lower()))
    return next((kind for kind, known in WORDS.items() if words & known), "")


def fault_of(signal: Signal) -> str | None:
    """Why a signal cannot be measured, if so."""
    present = signal.samples[np.isfinite(signal.samples)]
    if round(signal.rate) < LOWEST_RATES[signal.kind]:
        return f"is sampled at {signal.rate:g} Hz, and needs {LOWEST_RATES[signal.kind]}"
    if len(present) < 10 * signal.rate:
        return "holds less than 10 s"
    if present.min() == present.max():
        return "is flat"
    return None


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


def _read_sidecar(path: Path) -> Sidecar:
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
        return Sidecar.model_validate(fields)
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
