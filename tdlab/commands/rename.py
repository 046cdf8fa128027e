"""`tdlab rename`."""

from pathlib import Path

from tdlab.errors import TdlabError
from tdlab.store import participants
from tdlab.store.participants import RENAMED, bids_label
from tdlab.store.session import Session
from tdlab.task.design import Design
from tdlab.task.table import TrialTable
from tdlab.task.trials import read_trials


def rename(participant: str, new_id: str, /, *, data: Path = Path("data")) -> None:
    """Give a session another ID, and its folder the name that goes with it.

    Parameters
    ----------
    participant
        The participant's ID, or their folder, such as data/sub-7.
    new_id
        An ID that nobody else in the data folder has.
    data
        The folder for sessions.
    """
    session, new_id = (
        participants.session_of(data, participant),
        participants.participant_id(new_id),
    )
    old_id, target = session.info.participant, session.folder.with_name(f"sub-{new_id}")
    if any(session.folder.glob("beh/sub-*_beh.tsv")):
        raise TdlabError(
            f"{session.folder} is part of an export. Rename the person in the data folder, and "
            "export again."
        )
    if used := participants.holder_of(target.parent, new_id, apart_from=session.folder):
        raise TdlabError(f"{used}: the ID {new_id} is used already. Choose another.")
    # The folder comes last: if this is cut short, the same command finishes the job.
    for visit in (*session.further_visits(), session):
        with participants.held(visit):
            if new_id != visit.info.participant:
                _change_id(visit, new_id)
    session.folder.rename(target)
    print(f"Participant {old_id} of {session.folder} is now {new_id}, in {target}.")
    if new_id != old_id:
        print(f"Change {old_id} wherever you named them, as in settings or fMRIPrep's files.")


def _change_id(session: Session, new_id: str) -> None:
    """The journal and the recordings hold no ID, and are not touched."""
    trials = None if session.is_scan else read_trials(session)
    if trials is not None:
        # This first sets aside a table that someone has saved over.
        table = TrialTable(Design.of(session), trials)
        if not table.write():
            raise TdlabError(f"{table.path} could not be written. Is it open?")
        table.path.unlink()
    old, new = (f"sub-{bids_label(name)}_" for name in (session.info.participant, new_id))
    for file in list(session.folder.glob(f"**/func/{old}*")):
        file.rename(file.with_name(new + file.name.removeprefix(old)))
    session.info = session.info.model_copy(update={"participant": new_id, RENAMED: True})
    session.save()
    if trials is not None:
        TrialTable(Design.of(session), trials)
