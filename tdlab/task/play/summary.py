"""What a session came to: accuracy and timing."""

from statistics import median

from tdlab.rig.faults import faults_in, summarise_rig
from tdlab.store.session import Session
from tdlab.task.design import Design
from tdlab.task.play.monitor import frn_cells
from tdlab.task.play.tally import Tally
from tdlab.task.trials import fold


def is_finished(session: Session) -> bool:
    return len(fold(session.events())) == Design.of(session).settings.task.trials


def summarise(session: Session) -> dict[str, str]:
    """Labelled lines, for the end of a launch."""
    settings, launch = Design.of(session).settings, session.info.launches[-1]
    journal = session.events()
    trials, tally = fold(journal), Tally()
    for trial in trials:
        tally.add(trial)
    lines = {
        "Trials": f"{tally.done} of {settings.task.trials}, {tally.missed} missed",
        "Points": str(tally.points),
        "Accuracy": tally.accuracy(),
        **frn_cells(tally),
    }
    if complete := [trial.events for trial in trials if trial.status == "complete"]:
        start, second = (
            1000 * median(events[name].fields["rt"] for events in complete)
            for name in ("start_choice", "second_choice")
        )
        lines["Median RT"] = f"start {start:.0f} ms, second {second:.0f} ms"
    timed = [events for events in complete if events["second_pair"].is_measured]
    if cues := [1000 * (events["second_pair"].time - events["cue"].time) for events in timed]:
        lines["Cue duration"] = (
            f"median {median(cues):.1f} ms, from {min(cues):.1f} to {max(cues):.1f} "
            f"(planned {1000 * settings.timing.cue:.0f})"
        )
    return lines | {
        "Dropped frames": str(tally.dropped_frames),
        **summarise_rig(session.info.launches, faults_in(journal), "block"),
        "Recording": launch.rig.get("recording", {}).get("mode", "none"),
        "Keyboard": launch.keyboard,
        "Saved in": str(session.folder),
    }
