"""Settings of the rig, which all tasks share. config/rig.toml explains each."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from tdlab.rig.recording_settings import EegSettings, RecordingSettings, TtlSettings
from tdlab.settings import Section, packaged

KeyName = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]
Pixels = Annotated[int, Field(ge=200, le=16384)]
Grey = Annotated[float, Field(ge=0, le=1)]


class Keys(Section):
    left: KeyName
    right: KeyName
    advance: KeyName
    pause: KeyName
    quit: KeyName

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if len(set(self.model_dump().values())) < len(type(self).model_fields):
            raise ValueError("each job needs a key of its own")
        return self


class DisplaySettings(Section):
    fullscreen: bool
    screen: Annotated[int, Field(ge=0)]
    window: tuple[Pixels, Pixels]
    width_cm: Annotated[float, Field(ge=0, le=300)]
    distance_cm: Annotated[float, Field(ge=0, le=500)]
    background: Grey
    foreground: Grey
    font: str
    require_vsync: bool
    clock_hz: Annotated[float, Field(ge=20, le=1000)]

    @model_validator(mode="after")
    def _geometry_is_whole(self) -> Self:
        if bool(self.width_cm) != bool(self.distance_cm):
            raise ValueError("give both width_cm and distance_cm, or neither")
        if self.width_cm and not 0.1 < self.width_cm / self.distance_cm < 3:
            raise ValueError("width_cm and distance_cm do not fit together: are both in cm?")
        return self


class ErpChannels(Section):
    """The part of [erp] that a session keeps, so that its audit asks for the right channels."""

    model_config = ConfigDict(extra="ignore")

    sites: tuple[str, ...]
    reference: tuple[str, ...]


def _default_erp() -> ErpChannels:
    return ErpChannels(**packaged("config", "erp")["erp"])


def _default_eeg() -> EegSettings:
    return EegSettings(**packaged("config", "eeg")["eeg"])


class RigSettings(Section):
    keys: Keys
    display: DisplaySettings
    recording: RecordingSettings
    ttl: TtlSettings
    # Not every stored session has these tables.
    eeg: EegSettings = Field(default_factory=_default_eeg)
    erp: ErpChannels = Field(default_factory=_default_erp)
