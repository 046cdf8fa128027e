"""`tdlab run`."""

import sys
from pathlib import Path

from tdlab.errors import TdlabError
from tdlab.rig.terminal import ask_for_id
from tdlab.session.aftermath import conclude
from tdlab.session.departures import caution_if_changed
from tdlab.session.restoring import session_to_resume
from tdlab.settings import load_settings
from tdlab.store import participants
from tdlab.task.design import Design
from tdlab.task.enrolment import enrol, resumed_settings
from tdlab.task.play.launch import catch_up, run_session
from tdlab.task.play.summary import is_finished, summarise
from tdlab.task.settings import LetterSettings


def run(
    *,
    participant: str | None = None,
    pilot: bool = False,
    resume: bool = False,
    config: Path | None = None,
    data: Path = Path("data"),
    slot: int | None = None,
) -> None:
    """Run the letter task.

    Parameters
    ----------
    participant
        The participant's ID, such as 07. Without it, you are asked.
    pilot
        A short run in a window, which needs no ID, settings or hardware.
    resume
        Go on with this participant's session where it stopped, once its files are restored.
    config
        A TOML file with the settings that you change.
    data
        The folder for sessions.
    slot
        A counterbalancing slot from 1 to 16, in place of the next free one.
    """
    if resume and pilot:
        raise TdlabError("A pilot cannot be resumed: start a new one.")
    settings = load_settings(LetterSettings, config, ["pilot"] if pilot else [])
    participant = participant if participant is not None else "pilot" if pilot else ask_for_id()
    if resume:
        session = session_to_resume(data, participant)
        if slot not in (None, session.info.slot):
            raise TdlabError(f"{session.folder} has slot {session.info.slot}, which cannot change.")
        settings = resumed_settings(session, settings if config else None)
        with participants.held(session):
            tally, table = catch_up(session, Design.of(session))
        if tally.played == settings.task.practice_trials + settings.task.trials:
            state = "is up to date" if table.write() else "could not be written: is it open?"
            print(f"This session is complete. {table.path} {state}")
            if lost := settings.task.trials - tally.done:
                sys.exit(f"Trials that were played, but that no copy holds: {lost}.")
            # A crash in the last second of a session comes before its audit.
            if session.events()[-1].name != "session_end":
                conclude(session, settings, summarise, is_finished)
            return
    else:
        session = enrol(data, participant, settings, slot=slot, pilot=pilot)
        caution_if_changed(session)
    run_session(session, settings)
    conclude(session, settings, summarise, is_finished)
