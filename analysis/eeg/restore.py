"""Write a lost or damaged journal again, from the copy that the recordings hold."""

import itertools
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tdlab.errors import TdlabError
from tdlab.letters.trials import Fold
from tdlab.rig.markers import EVENTS
from tdlab.settings import load_settings
from tdlab.store.files import check_size
from tdlab.store.journal import JOURNAL, MAX_JOURNAL_BYTES, Event, write_journal
from tdlab.store.participants import held
from tdlab.store.session import Session
from tdlab.store.xdf import Stream, read_xdf

from .by_time import recorded_events, task_markers
from .read import find_recordings
from .settings import EegSettings, ReadingSettings


class Restored(NamedTuple):
    events: int
    recovered: int  # of them, those that only a recording held
    broken_trials: int  # left unfinished, as neither copy holds all their events
    backup: Path | None  # of the journal that was there


def restore_journal(session: Session, settings: EegSettings | None = None) -> Restored:
    """Join what is left of the journal with the recordings' copy. The old file is kept."""
    settings = settings or load_settings(ReadingSettings).eeg
    path = session.folder / JOURNAL
    with held(session):
        recorded = [
            event
            for file in find_recordings(session.folder, settings)
            if file.suffix.lower() == ".xdf"
            for event in _copy_in(read_xdf(file).streams, session.info.uid)
        ]
        if not recorded:
            raise TdlabError(
                f"{session.folder}: no XDF file in it holds this session's {EVENTS} stream. "
                "Trigger codes alone cannot give the journal back."
            )
        left = _readable_lines(path)
        # The recording has each line as it was sent, so it wins where the two differ.
        merged = {(event.launch, event.seq): event for event in (*left, *recorded)}
        events = _still_valid([merged[key] for key in sorted(merged)], [*left, *recorded])
        whole = _without_broken_trials(events) if session.info.task == "letters" else events
        backup = None
        if path.exists():
            if whole == left and len(left) == len(path.read_bytes().strip().splitlines()):
                return Restored(len(whole), 0, len(events) - len(whole), None)
            names = (path.with_name(f"{JOURNAL}.old{n}") for n in itertools.count(1))
            backup = Path(shutil.copy2(path, next(name for name in names if not name.exists())))
        write_journal(path, whole)
    return Restored(len(whole), len(_lacking(whole, left)), len(events) - len(whole), backup)


def not_in_journal(streams: Sequence[Stream], uid: str, journal: Sequence[Event]) -> list[Event]:
    """The events of a recording's copy that the journal lacks, or tells otherwise."""
    return _lacking(_still_valid(_copy_in(streams, uid), journal), journal)


def _copy_in(streams: Sequence[Stream], uid: str) -> list[Event]:
    copies = [stream for stream in task_markers(streams).get(uid, []) if stream.name == EVENTS]
    return [event for stream in copies for event in recorded_events(stream) if event]


def _lacking(events: Iterable[Event], journal: Iterable[Event]) -> list[Event]:
    known = {event.seq: event for event in journal}
    return [event for event in events if known.get(event.seq) != event]


def _still_valid(events: Sequence[Event], journal: Sequence[Event]) -> list[Event]:
    """Less those that were sent but never reached the disk: a resume has played them again.

    They show by their numbers, which the next launch gave out anew.
    """
    starts: dict[int, int] = {}
    for event in journal:
        starts[event.launch] = min(event.seq, starts.get(event.launch, event.seq))
    return [
        event
        for event in events
        if all(event.seq < start for launch, start in starts.items() if launch > event.launch)
    ]


def _readable_lines(path: Path) -> list[Event]:
    if not path.exists():
        return []
    check_size(path, MAX_JOURNAL_BYTES)
    events = []
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):
            events.append(Event.parse(line))
    return events


def _without_broken_trials(events: Iterable[Event]) -> list[Event]:
    """A trial's last event goes if an earlier one is lost; it then counts as interrupted."""
    fold, kept = Fold(), []
    for event in events:
        with suppress(TdlabError):
            fold.add(event)
            kept.append(event)
    return kept
