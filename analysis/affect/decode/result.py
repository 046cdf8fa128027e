"""A decoded study, and its files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...output import Outputs
from ...tables import write_table
from ..dataset import NORMS
from ..physiology import PhysiologyResults
from ..steps import SOURCE, STEPS, PersonSteps, steps_table, write_source
from . import bold

OUTPUTS = Outputs(
    [
        *(STEPS, SOURCE, "decoding.csv", "notes.csv"),
        *("physiology.csv", "physiology_relations.csv", "physiology_prediction.csv"),
        *(f"encoding/{whose}_{norm}.nii.gz" for whose in ("sub-*", "mean") for norm in NORMS),
    ]
)
SAME_WATCH_IMAGES = (
    "people share the same watch images, so a difference between those and the recall images "
    "would pass for control"
)


@dataclass(frozen=True)
class DecodedPerson:
    steps: PersonSteps
    accuracy: dict[str, float]
    encoding: dict[str, NDArray[np.float32]]  # over the voxels of `brain`
    brain: bold.Nifti
    watched: frozenset[str]  # the images of the watch trials
    simulated: bool
    notes: list[str]

    def encoding_map(self, norm: str) -> bold.Nifti:
        """Each voxel's correlation with the decoded `valence` or `arousal`, as a NIfTI image."""
        return bold.to_image(self.encoding[norm], self.brain)


@dataclass(frozen=True)
class Decoding:
    """A decoded study. `physiology` is None if no run has any."""

    people: dict[str, DecodedPerson]
    physiology: PhysiologyResults | None
    left_out: dict[str, str]
    data: Path

    @property
    def simulated(self) -> bool:
        return any(person.simulated for person in self.people.values())

    @property
    def steps(self) -> pd.DataFrame:
        return steps_table([person.steps for person in self.people.values()], self.simulated)

    @property
    def accuracy(self) -> pd.DataFrame:
        """Each person's balanced accuracy, cross-validated over runs."""
        rows = [(name, *item) for name, p in self.people.items() for item in p.accuracy.items()]
        return pd.DataFrame(rows, columns=["participant", "norm", "accuracy"])

    @property
    def notes(self) -> pd.DataFrame:
        rows = [(name, f"left out: {reason}") for name, reason in self.left_out.items()]
        rows += [(name, note) for name, person in self.people.items() for note in person.notes]
        image_sets = [person.watched for person in self.people.values() if person.watched]
        if 2 * len(set(image_sets)) <= len(image_sets) > 1:
            rows.append(("all", SAME_WATCH_IMAGES))
        if self.physiology is not None:
            rows += self.physiology.notes.itertuples(index=False, name=None)
        return pd.DataFrame(rows, columns=["participant", "note"])

    def mean_encoding_map(self, norm: str) -> bold.Nifti | None:
        """The group's mean map; None unless everyone who has one is on the same grid."""
        people = [person for person in self.people.values() if norm in person.encoding]
        if not people or not all(bold.same_grid(p.brain, people[0].brain) for p in people):
            return None
        total = sum(person.encoding_map(norm).dataobj for person in people)
        return bold.image_like(people[0].brain, np.asarray(total) / len(people))

    def save(self, out: Path | str) -> None:
        """Write the tables and the maps, in place of those of an earlier call."""
        tables = {"steps": self.steps, "decoding": self.accuracy, "notes": self.notes}
        if self.physiology is not None:
            tables["physiology"] = self.physiology.responses
            tables["physiology_relations"] = self.physiology.relations
            tables["physiology_prediction"] = self.physiology.prediction
        with OUTPUTS.replacing(out) as out:
            write_source(out, self.data)
            for name, table in tables.items():
                write_table(table.assign(simulated=self.simulated), out / f"{name}.csv")

            maps = out / "encoding"
            maps.mkdir(exist_ok=True)
            for norm in NORMS:
                for name, person in self.people.items():
                    if norm in person.encoding:
                        person.encoding_map(norm).to_filename(maps / f"sub-{name}_{norm}.nii.gz")
                if (mean := self.mean_encoding_map(norm)) is not None:
                    mean.to_filename(maps / f"mean_{norm}.nii.gz")
