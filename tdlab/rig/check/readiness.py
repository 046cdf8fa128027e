"""The checks in order, and those that a session repeats."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tdlab.errors import TdlabError
from tdlab.rig import lsl
from tdlab.rig.check.amplifier import check_streams
from tdlab.rig.check.disk import check_disk
from tdlab.rig.check.display import check_display
from tdlab.rig.check.finding import RigFinding
from tdlab.rig.check.markers import check_markers, check_ttl, check_ttl_mode
from tdlab.rig.recorder.sources import RecordedStream
from tdlab.rig.settings import RigSettings


def essential(folder: Path, settings: RigSettings) -> None:
    """Refuse what opening the rig would not: a full disk, and triggers with nowhere to go."""
    for finding in (*check_disk(folder, settings.recording), *check_ttl_mode(settings)):
        if finding.verdict == "FAIL":
            raise TdlabError(f"{finding.detail}. {finding.remedy}")


def check_rig(settings: RigSettings, data: Path, needed: Sequence[str]) -> Iterator[RigFinding]:
    """Run every check, and give each finding as soon as it is made.

    `needed` names the channels that the analysis cannot do without.
    """
    pylsl = lsl.connect(settings.recording.network)
    sources: list[RecordedStream] = []
    for topic, findings in (
        ("Display", check_display(settings, pylsl.local_clock)),
        ("Amplifier", check_streams(pylsl, settings, needed, sources)),
        ("Markers", check_markers(pylsl, settings.recording.network)),
        ("TTL", check_ttl(settings)),
        ("Disk", check_disk(data, settings.recording, sources)),
    ):
        try:
            yield from findings
        except TdlabError as error:
            yield RigFinding(topic, "FAIL", str(error))
