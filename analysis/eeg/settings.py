"""How recordings are read. config/eeg.toml explains each setting."""

from tdlab.rig.recording_settings import EegSettings
from tdlab.settings import Section

__all__ = ["EegSettings", "ReadingSettings"]


class ReadingSettings(Section):
    eeg: EegSettings
