"""`tdlab affect run`."""

from pathlib import Path

from tdlab.affect.enrolment import enrol, resumed_settings
from tdlab.affect.launch import run_session
from tdlab.affect.plan import Plan
from tdlab.affect.scans import runs_left, scans_of, write_bids
from tdlab.affect.settings import AffectSettings
from tdlab.affect.summary import summarise
from tdlab.errors import TdlabError
from tdlab.rig.terminal import ask_for_id
from tdlab.session.aftermath import conclude
from tdlab.session.restoring import session_to_resume
from tdlab.settings import load_settings
from tdlab.store import participants
from tdlab.store.session import Session


def run(
    *,
    participant: str | None = None,
    pilot: bool = False,
    resume: bool = False,
    config: Path | None = None,
    data: Path = Path("data"),
    autoplay: bool = False,
) -> None:
    """Run the affect task in a scanner.

    Parameters
    ----------
    participant
        The participant's ID, such as 07. Without it, you are asked.
    pilot
        A short run in a window, with placeholder images and an emulated scanner.
    resume
        Go on with this participant's session, from the start of the first unfinished run.
    config
        A TOML file with the settings that you change. It names your images and their norms.
    data
        The folder for sessions.
    autoplay
        With an emulated scanner, turn the pages too, so that no key is needed.
    """
    if resume and pilot:
        raise TdlabError("A pilot cannot be resumed: start a new one.")
    settings = load_settings(AffectSettings, config, ["pilot", "affect-pilot"] if pilot else [])
    participant = participant if participant is not None else "pilot" if pilot else ask_for_id()
    earlier = session_to_resume(data, participant) if resume else None
    if earlier:
        if not _catch_up(earlier):
            print(f"This session is complete. Its events are in {earlier.folder / 'func'}.")
            return
        settings = resumed_settings(earlier, settings if config else None)
    if autoplay and not settings.scanner.emulate:
        raise TdlabError("--autoplay needs --pilot, or emulate = true under [scanner].")
    session = earlier or enrol(data, participant, settings, pilot=pilot)
    run_session(session, settings, autoplay)
    conclude(session, settings, summarise, _is_finished)


def _catch_up(session: Session) -> list[int]:
    """Bring the events.tsv files level with the journal, and return the runs that are left."""
    with participants.held(session):
        scans = scans_of(session)
        # A file that the journal was rebuilt from is the better record of the two.
        due = [
            scan
            for scan in scans
            if not (scan.path(session).exists() and any(e.is_rebuilt for e in scan.onsets))
        ]
        if failed := write_bids(session, due):
            raise TdlabError(f"{failed[0]} could not be written. Is it open, or the disk full?")
    return runs_left(scans, Plan.of(session))


def _is_finished(session: Session) -> bool:
    return not runs_left(scans_of(session), Plan.of(session))
