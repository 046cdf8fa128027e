"""The [recording], [ttl] and [eeg] tables. config/recording.toml and eeg.toml explain each key."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from tdlab.settings import Section

Device = Literal[
    "serial", "biosemi", "mmbt-s", "triggerbox", "triggerbox-plus", "cedrus", "parallel"
]
Cap = Literal[
    "", "biosemi-32", "biosemi-64", "biosemi-128", "egi-32", "egi-64", "egi-128", "egi-256"
]
Name = Annotated[str, Field(min_length=1)]


class RecordingSettings(Section):
    mode: Literal["built-in", "lsl", "ttl", "none"]
    network: Literal["machine", "lab"]
    stream_type: Name
    stream_name: str
    other_streams: Annotated[tuple[Name, ...], Field(max_length=32)]
    max_silence: Annotated[float, Field(ge=0.3, le=30)]
    simulated_amplifier: bool

    @model_validator(mode="after")
    def _simulated_amplifier_is_recorded(self) -> Self:
        if self.simulated_amplifier and self.mode not in ("built-in", "lsl"):
            raise ValueError('simulated_amplifier needs mode = "built-in" or "lsl"')
        return self


class TtlSettings(Section):
    port: str
    device: Device
    baud: Annotated[int, Field(ge=300, le=12_000_000)]
    pulse: Annotated[float, Field(ge=0.001, le=0.1)]


class EegSettings(Section):
    stream: str
    scale: PositiveFloat
    delay: Annotated[float, Field(ge=-0.5, le=0.5)]
    cap: Cap
    cnt_format: Literal["auto", "int16", "int32"]
    online_reference: str
    skip: tuple[str, ...]
    channels: dict[str, str]
