"""What went wrong during a session, as its journal tells it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

from tdlab.rig.protocol import FaultKind, Onset
from tdlab.store.journal import Event
from tdlab.store.session import Launch
from tdlab.words import counted, listed

LISTED = 6


class LoggedFault(NamedTuple):
    """`event` is the pause before a trial, or the fault event of a scan, which never pauses."""

    event: Event
    # A FaultKind, "scanner", "screen" or "journal". Empty where the journal does not say.
    kind: str
    reason: str
    # Whether the experimenter chose to go on regardless.
    overridden: bool = False


@dataclass
class Faults:
    logged: list[LoggedFault] = field(default_factory=list)
    # Block and trial of those that had an onset while flips did not keep to the refresh.
    unlocked: list[tuple[int, int]] = field(default_factory=list)


def mark(onset: Onset) -> dict[str, Any]:
    """The field that marks an onset's event, if its flip did not keep to the refresh."""
    return {} if onset.locked else {"vsync": False}


def faults_in(events: Iterable[Event]) -> Faults:
    """The logged faults and the marked trials. Of a trial played again, the last go counts."""
    faults = Faults()
    # For each trial, whether each onset of its last go was marked.
    onsets: dict[tuple[int, int], dict[str, bool]] = {}
    for event in events:
        fields = event.fields
        if event.name == "fault":
            kind, reason = fields.get("kind", ""), fields.get("reason", "")
            faults.logged.append(LoggedFault(event, kind, reason))
        elif event.name == "pause" and fields.get("reason") in get_args(FaultKind):
            reason = fields.get("fault", "The recording or the trigger box failed.")
            faults.logged.append(LoggedFault(event, fields["reason"], reason))
        elif event.name == "resume" and fields.get("overridden") and faults.logged:
            faults.logged[-1] = faults.logged[-1]._replace(overridden=True)
        elif "dropped" in fields:
            go = onsets.setdefault((event.block, event.trial), {})
            if event.name in go:
                go.clear()
            go[event.name] = fields.get("vsync") is False
    faults.unlocked = [trial for trial, go in onsets.items() if any(go.values())]
    return faults


def summarise_rig(launches: list[Launch], faults: Faults, part: str) -> dict[str, str]:
    """The summary's lines on the screen and the pauses. `part` is the task's word for a block."""

    def place(block: int, trial: int) -> str:
        if not block:
            return f"practice trial {trial}" if trial else "the start"
        return f"{part} {block}" + (f", trial {trial}" if trial else "")

    refresh = list(dict.fromkeys(_pacing(launch, faults) for launch in launches))
    if faults.unlocked:
        named = listed((place(*trial) for trial in faults.unlocked), LISTED, "; ")
        refresh.append(
            f"{counted(len(faults.unlocked), 'trial')} NOT locked, and marked so: {named}"
        )
    lines = {"Refresh": "\n".join(refresh)}
    if fonts := dict.fromkeys(filter(None, (getattr(one, "font", "") for one in launches))):
        lines["Font"] = ", then ".join(fonts)
    if pauses := [fault for fault in faults.logged if fault.event.name == "pause"]:
        told = [
            f"{'WENT ON REGARDLESS' if fault.overridden else 'paused'} at "
            f"{place(fault.event.block, fault.event.trial)}: {fault.reason}"
            for fault in sorted(pauses, key=lambda fault: not fault.overridden)
        ]
        lines["Faults"] = listed(told, LISTED, "\n")
    return lines


def _pacing(launch: Launch, faults: Faults) -> str:
    rate = f"{launch.refresh_hz or 0:.2f} Hz"
    if not launch.vsync:
        return f"{rate}, paced by the clock: not fit for EEG"
    if getattr(launch, "display", {}).get("queued"):
        rate += ", with swaps queued: each onset is stamped a frame early"
        return rate + (", which the display lag corrects" if launch.display_lag else "")
    if faults.unlocked or any(fault.kind == "refresh" for fault in faults.logged):
        return f"{rate} at the start, but flips did not always keep to it"
    return f"{rate}, locked to the screen"
