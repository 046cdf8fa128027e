"""A new session of the letter task, or the one to go on with."""

from pathlib import Path
from typing import Any

from tdlab.errors import TdlabError
from tdlab.session.resuming import settings_to_resume
from tdlab.store import participants
from tdlab.store.launch import new_seed, new_uid
from tdlab.store.session import Session, SessionInfo
from tdlab.task.counterbalancing import SLOTS, mappings
from tdlab.task.design import Design
from tdlab.task.settings import LetterSettings
from tdlab.task.stimuli import load_stimuli


def enrol(
    data: Path,
    participant: str,
    settings: LetterSettings,
    *,
    seed: int | None = None,
    slot: int | None = None,
    pilot: bool = False,
    simulated: bool = False,
    about: dict[str, Any] | None = None,
) -> Session:
    """Make the session's folder, in the next counterbalancing slot. `about` is stored with it."""
    if slot is not None and not 1 <= slot <= SLOTS:
        raise TdlabError(f"--slot must be from 1 to {SLOTS} (it is {slot}).")
    participant = participants.participant_id(participant)
    stimuli = load_stimuli(settings)
    simulated = simulated or settings.recording.simulated_amplifier
    with participants.dealing(data):
        if slot is None and not pilot:
            others = [s for s in participants.find_sessions(data) if s.info.task == "letters"]
            slot = participants.next_slot(others, SLOTS, simulated)
        dealt = mappings(stimuli.letters, settings.task.blocks, slot or 1)
        info = SessionInfo(
            task="letters",
            participant=participant,
            uid=new_uid(),
            seed=new_seed() if seed is None else seed,
            slot=None if pilot else slot,
            pilot=pilot,
            simulated=simulated,
            settings=settings.model_dump(mode="json"),
            stimuli=stimuli.model_dump(mode="json"),
            mappings=[mapping._asdict() for mapping in dealt],
            simulation=about,
        )
        return participants.create_session(data, info)


def resumed_settings(session: Session, given: LetterSettings | None) -> LetterSettings:
    """The settings to go on with: the last launch's, or given ones that change only the rig."""
    design = Design.of(session)
    settings = settings_to_resume(session, design.settings, given)
    if given and load_stimuli(given) != design.stimuli:
        raise TdlabError(
            f"{session.folder}: a session cannot go on under a changed task: the letters, shapes "
            "or instructions differ. Leave out --config to go on with its own."
        )
    return settings
