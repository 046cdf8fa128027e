"""What restoring would take from a recording's copy of the journal."""

from collections.abc import Sequence

from tdlab.rig.recorded import journal_lines
from tdlab.store.joining import still_valid
from tdlab.store.journal import Event, readable_events
from tdlab.store.xdf import Stream


def not_in_journal(streams: Sequence[Stream], uid: str, journal: Sequence[Event]) -> list[Event]:
    """The events of a recording's copy that the journal lacks, or tells otherwise."""
    known = {event.seq: event for event in journal}
    copy = still_valid(readable_events(journal_lines(streams, uid)), journal)
    return [event for event in copy if known.get(event.seq) != event]
