"""Settings of a task of choices. config/study.toml explains each."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from tdlab.rig.settings import RigSettings
from tdlab.settings import Section, SettingsPath

Seconds = Annotated[float, Field(gt=0, le=60)]
Probability = Annotated[float, Field(ge=0, le=1)]
Degrees = Annotated[float, Field(gt=0, le=30)]
TWO_FRAMES = 2 / 60


class Length(Section):
    blocks: Annotated[int, Field(ge=1, le=20)]
    trials_per_block: Annotated[int, Field(ge=1, le=10_000)]
    break_every: Annotated[int, Field(ge=0)]
    practice_trials: Annotated[int, Field(ge=0, le=100)]

    @property
    def trials(self) -> int:
        return self.blocks * self.trials_per_block


class Timing(Section):
    fixation: tuple[Seconds, Seconds]
    cue: Seconds
    feedback: Seconds
    deadline: Annotated[float, Field(ge=0, le=60)]

    @field_validator("fixation")
    @classmethod
    def _ascends(cls, bounds: tuple[float, float]) -> tuple[float, float]:
        if bounds[0] > bounds[1]:
            raise ValueError("the shorter time comes first")
        return bounds


class StimulusSettings(Section):
    folder: SettingsPath
    letter_height: Degrees
    letter_offset: Degrees
    cue_area: Degrees
    feedback_area: Degrees


class TaskSettings(RigSettings):
    task: Length
    timing: Timing
    probabilities: dict[str, Probability]
    stimuli: StimulusSettings

    @model_validator(mode="after")
    def _pulses_fit(self) -> Self:
        """A code that came during the last one's pulse or rest would go out late."""
        timing, needed = self.timing, 2 * self.ttl.pulse + TWO_FRAMES
        if self.ttl.port and min(timing.fixation[0], timing.cue, timing.deadline or 60) < needed:
            raise ValueError(
                f"with a TTL port and this ttl.pulse, the fixation, cue and deadline must each "
                f"last {needed:.3f} s or more"
            )
        return self
