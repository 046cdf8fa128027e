"""The copy of a session's journal that its XDF recordings hold."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from tdlab.errors import TdlabError
from tdlab.rig.markers.outlets import EVENTS
from tdlab.store.journal import Event, readable_events
from tdlab.store.session import Session, session_files

if TYPE_CHECKING:
    from tdlab.store.xdf import Stream


def recorded_journal(session: Session) -> tuple[list[Event], list[str]]:
    """The events in all the session's XDF files, and why some files could not be read."""
    lines: list[str] = []
    unread = []
    for path in session_files(session.folder):
        if path.suffix.lower() != ".xdf":
            continue
        try:
            status = path.stat()
            lines += _lines_in_file(path, session.info.uid, (status.st_size, status.st_mtime_ns))
        except TdlabError as error:
            unread.append(str(error))
        except OSError as error:
            unread.append(f"{path}: {error.strerror}.")
    return readable_events(lines), unread


def journal_lines(streams: Iterable["Stream"], uid: str) -> list[str]:
    """Those of this session: a file may hold another station's streams too, or a replay's."""
    ours = (EVENTS, f"{EVENTS}-{uid}")
    return [line for s in streams if (s.name, s.source_id) == ours for line in s.texts]


@lru_cache(maxsize=16)
def _lines_in_file(path: Path, uid: str, state: tuple[int, int]) -> list[str]:
    """One command reads a journal several times, so a file is scanned once for each `state`."""
    from tdlab.store.xdf import read_xdf

    return journal_lines(read_xdf(path, only=EVENTS).streams, uid)
