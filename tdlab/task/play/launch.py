"""One launch of a letter session: the trial loop, joined to its files, on a real or virtual rig."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tdlab.errors import TdlabError
from tdlab.rig.host import Quit
from tdlab.rig.protocol import Rig
from tdlab.rig.terminal import say
from tdlab.rig.virtual import virtual_rig
from tdlab.store.journal import JOURNAL, Event
from tdlab.store.session import Session
from tdlab.task.design import Design
from tdlab.task.enrolment import enrol
from tdlab.task.play.blocks import LetterSession
from tdlab.task.play.player import Chooser, LetterPlayer
from tdlab.task.play.tally import Tally
from tdlab.task.settings import LetterSettings
from tdlab.task.table import TrialTable
from tdlab.task.trials import Fold, fold


def run_session(session: Session, settings: LetterSettings, chooser: Chooser | None = None) -> None:
    """Play what is left of a session in a real window, until it ends or is quit."""
    from tdlab.rig.live import live_rig
    from tdlab.task.play.monitor import monitoring

    design = replace(Design.of(session), settings=settings)
    player = LetterPlayer(design, chooser) if chooser else None
    with (
        suppress(Quit, KeyboardInterrupt),
        live_rig(session, settings, player) as rig,
        monitoring(session, design, rig) as monitor,
    ):
        play(rig, session, design, monitor)


def simulate_session(
    data: Path,
    participant: str,
    settings: LetterSettings,
    seed: int,
    chooser: Chooser,
    slot: int | None = None,
    about: dict[str, Any] | None = None,
) -> Session:
    """Let a learner play a whole session on the virtual rig, and write its folder."""
    session = enrol(data, participant, settings, seed=seed, slot=slot, simulated=True, about=about)
    design = Design.of(session)
    with virtual_rig(session, LetterPlayer(design, chooser)) as rig:
        play(rig, session, design)
    return session


def catch_up(session: Session, design: Design) -> tuple[Tally, TrialTable]:
    """Count the trials in the journal, and bring trials.csv level with it."""
    trials = fold(session.events(), practice=True)
    tally, places = Tally(), {key: place for place, key in enumerate(design.order())}
    for trial in trials:
        place = places.get((trial.block, trial.trial), -1)
        if place < tally.played:
            raise TdlabError(
                f"{session.folder / JOURNAL}: block {trial.block}, trial {trial.trial} is out of "
                "order. Lines before it are doubled or moved."
            )
        # What came before it was played, even if no copy holds it: the practice is in no table.
        tally.played = place
        tally.add(trial)
    return tally, TrialTable(session, [trial for trial in trials if trial.block])


def play(
    rig: Rig, session: Session, design: Design, monitor: Callable[[Tally], None] | None = None
) -> None:
    tally, table = catch_up(session, design)
    folding = Fold()

    def log(event: Event) -> None:
        if trial := folding.add(event):
            tally.add(trial)
            if trial.block:
                table.add(trial)

    def between_trials() -> None:
        table.write()
        if monitor:
            monitor(tally)

    rig.listeners.append(log)
    try:
        LetterSession(rig, design, tally, between_trials).play(session.info.uid)
    finally:
        if not table.write():
            say(f"{table.path} could not be written. --resume writes it from the journal.")
