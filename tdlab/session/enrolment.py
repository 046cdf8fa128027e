"""A new session of any task: its ID, its slot and its folder."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tdlab.errors import TdlabError
from tdlab.rig.settings import RigSettings
from tdlab.store import participants
from tdlab.store.session import Session, SessionInfo


def new_uid() -> str:
    """Names a session in its markers, which must carry nothing personal."""
    return secrets.token_hex(6)


def new_seed() -> int:
    return secrets.randbits(31)


def enrol(
    data: Path | str,
    participant: str,
    task: str,
    settings: RigSettings,
    stored: Callable[[int], dict[str, Any]],
    *,
    seed: int | None = None,
    pilot: bool = False,
    simulated: bool = False,
    slots: int = 0,
    slot: int | None = None,
    visit: str = "",
) -> Session:
    """Make the session's folder. `stored` gives the task's own part of session.json for a slot.

    A task with `slots` deals the next free one, unless `slot` says which. A further `visit` keeps
    the slot of the first.
    """
    if slot is not None and not 1 <= slot <= slots:
        raise TdlabError(f"--slot must be from 1 to {slots} (it is {slot}).")
    participant = participants.participant_id(participant)
    simulated = simulated or settings.recording.simulated_amplifier
    with participants.locked(data):
        if visit:
            first = participants.session_of(data, participant).info
            participant, slot = first.participant, slot or first.slot
        if slots and slot is None and not pilot:
            others = [s for s in participants.find_sessions(data) if s.info.task == task]
            slot = participants.next_slot(others, slots, simulated)
        info = SessionInfo(
            task=task,
            participant=participant,
            visit=visit,
            uid=new_uid(),
            seed=new_seed() if seed is None else seed,
            slot=None if pilot else slot,
            pilot=pilot,
            simulated=simulated,
            settings=settings.model_dump(mode="json"),
            **stored(slot or 1),
        )
        return participants.create_session(data, info)
