"""From where an event's marker lies to where its light does: the display's lag, counted once."""

from collections.abc import Mapping, Sequence

from tdlab.rig.display.photodiode import Route
from tdlab.store.journal import Event
from tdlab.store.session import Launch

from ..read.timeline import AFTER, BEFORE
from .placement import Placement


def shift_to_onsets(
    placement: Placement,
    events: Sequence[Event],
    launches: Sequence[Launch],
    delays: Mapping[int, float],
) -> None:
    """Fill in the placement's `samples`. `delays` are the amplifier's own by launch, in seconds."""
    recording, latest = placement.recording, delays[max(delays)]
    played = {event.launch for event in events if event.seq in placement.positions}
    lags = {n: _lag(placement, one, delays[n]) for one in launches if (n := one.number) in played}
    for event in events:
        if event.seq in placement.positions:
            delay = delays.get(event.launch, latest)
            # A key press waits for no screen.
            seconds = lags.get(event.launch, delay) if event.by_ttl else delay
            sample = round(placement.positions[event.seq] + seconds * recording.rate)
            if 0 <= sample < recording.n_samples:
                placement.samples[event.seq] = sample
            else:
                placement.reasons[event.seq] = BEFORE if sample < 0 else AFTER


def _lag(placement: Placement, launch: Launch, delay: float) -> float:
    """Seconds from a marker to its onset. A sensor on the amplifier has measured its delay too."""
    if not (stored := launch.display_lag):
        return delay
    lag, amplifier = float(stored.get("lag", 0.0)), placement.recording.amplifier
    # A lag that names no route was measured by the LSL markers wherever a file holds them.
    route: Route = stored.get("route") or (
        "stamps" if placement.has_lsl_markers else placement.route
    )
    if route == "sensor":
        return lag + delay
    if (measured_with := stored.get("amplifier") or amplifier) != amplifier:
        cause = f"was measured with {measured_with}, and this is {amplifier}"
    elif route == placement.route:
        return lag
    elif placement.comparison:
        return lag - placement.comparison.offset
    else:
        cause = f"was measured from the {route}, but the {placement.route} place these onsets"
    placement.void_lags.add(launch.number)
    placement.notes.append(f"the display lag of launch {launch.number} is not used: it {cause}")
    return delay
