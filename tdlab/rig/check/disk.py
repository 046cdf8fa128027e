"""The check of the free space."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from tdlab.rig.check.finding import RigFinding, verdict
from tdlab.rig.recorder.sources import RecordedStream
from tdlab.rig.settings import RecordingSettings

# An hour of the paper's EEG takes 130 MB; behaviour alone takes under 2 MB.
MIN_FREE_BYTES = {"built-in": 300e6, "lsl": 20e6, "ttl": 20e6, "none": 20e6}
SESSION_HOURS = 2


def check_disk(
    folder: Path, settings: RecordingSettings, sources: Sequence[RecordedStream] = ()
) -> Iterator[RigFinding]:
    existing = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    free, needed = shutil.disk_usage(existing).free, MIN_FREE_BYTES[settings.mode]
    if settings.mode == "built-in":
        needed = max(needed, SESSION_HOURS * 3600 * sum(source.byte_rate for source in sources))
    yield verdict(
        "Disk",
        free >= needed,
        f"{free / 1e6:,.0f} MB are free for {folder}, and a session may need {needed / 1e6:,.0f}",
        "Make room, or choose another disk with --data.",
    )
