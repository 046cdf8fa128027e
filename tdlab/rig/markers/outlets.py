"""The two LSL marker streams."""

import time

from tdlab.rig import lsl
from tdlab.rig.clock import Clock
from tdlab.rig.markers.ports import open_outlet

CODES, EVENTS = "tdlab-codes", "tdlab-events"
# An outlet that closes at once loses its last markers.
DRAIN_SECONDS = 0.5


class Markers:
    """`uid` keeps each stream's source_id the same after a resume, so that recorders rejoin it.

    A `label`, as for a replay, goes into the names, so that nobody takes the streams for live ones.
    """

    def __init__(self, uid: str, network: str, simulated: bool = False, label: str = "") -> None:
        pylsl = lsl.connect(network)
        self.now: Clock = pylsl.local_clock
        outlets = []
        # The events come last: an old recorder may see only that outlet, which holds the codes.
        for stream, channel_format in ((CODES, "int32"), (EVENTS, "string")):
            name = f"{stream}-{label}" if label else stream
            info = pylsl.StreamInfo(name, "Markers", 1, 0.0, channel_format, f"{name}-{uid}")
            info.desc().append_child_value("simulated", str(simulated).lower())
            outlets.append(open_outlet(info, network))
        (self._codes, self._events), closed = zip(*outlets, strict=True)
        # Whether other computers are shut out.
        self.is_private = all(closed)

    def push(self, code: int, line: str, stamp: float) -> None:
        self._codes.push_sample([code], stamp)
        self._events.push_sample([line], stamp)

    def has_consumers(self) -> bool:
        """Markers that nobody takes are lost in silence. A mere viewer counts too."""
        return bool(self._codes.have_consumers() or self._events.have_consumers())

    def close(self) -> None:
        if self.has_consumers():
            time.sleep(DRAIN_SECONDS)
        del self._codes, self._events
