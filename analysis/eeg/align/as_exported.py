"""Place events where an export's events table has them."""

from collections.abc import Sequence

from tdlab.errors import TdlabError
from tdlab.store.journal import Event

from ..read.exported import ExportedRecording, doubt_note, sidecar
from .placement import Foreign, Placement


def place_as_exported(recording: ExportedRecording, uid: str, events: Sequence[Event]) -> Placement:
    """The samples of the export's events table, which include the display's lag."""
    if recording.uid != uid:
        raise Foreign(
            f"{recording.path}: not a recording of this session: it was exported from session "
            f"{recording.uid}, and this is {uid}. Is it another person's?"
        )
    codes = {event.seq: event.code for event in events}
    for seq, mark in recording.marks.items():
        if codes.get(seq) != mark.code:
            raise TdlabError(
                f"{sidecar(recording.path, 'events.tsv')}: the journal has no event of seq {seq} "
                f"with the value {mark.code}."
            )
    samples = {seq: mark.sample for seq, mark in recording.marks.items()}
    notes = [doubt_note(recording.doubt_seconds)] if recording.doubt_seconds else []
    method = "the export's events table"
    return Placement(recording, method, samples=samples, marked=set(samples), notes=notes)
