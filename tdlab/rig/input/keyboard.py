"""The keyboard, read so that each press has the time when it happened, not when it was polled."""

import difflib
import os
import struct
import sys
import time
from collections import deque
from collections.abc import Collection
from typing import Any

from tdlab.errors import TdlabError
from tdlab.rig import clock
from tdlab.rig.display.window import Display
from tdlab.rig.input.focus import Focus
from tdlab.rig.protocol import KeyPress
from tdlab.rig.settings import Keys

# X counts milliseconds of the monotonic clock in 32 bits.
X_TIME_WRAP = 2**32 / 1000
OLDEST_PRESS_SECONDS = 3600
# How XInput's raw event begins, which python-xlib leaves unparsed: device, time and key code.
RAW_KEY = struct.Struct("=HII")


def open_keyboard(display: Display, from_anywhere: Collection[str] = ()) -> "Keyboard":
    """Psychtoolbox where it is safe, and else the X server's own stamps.

    PsychoPy's other backends will not do: `event` stamps a press when it is polled, and `iohub`
    offers every key that is typed to the whole network, on an open UDP port.
    """
    device = PsychtoolboxKeyboard(display) if _may_run_in_real_time() else XKeyboard(display)
    return Keyboard(device, Focus(display.window.winHandle, display.now), from_anywhere)


class Keyboard:
    """The keys typed into the window. Those `from_anywhere`, as a scanner's, need no focus."""

    def __init__(
        self,
        device: "PsychtoolboxKeyboard | XKeyboard",
        focus: Focus,
        from_anywhere: Collection[str],
    ) -> None:
        self.backend, self.focus = device.backend, focus
        self._device = device
        self._from_anywhere = from_anywhere

    def poll(self) -> list[KeyPress]:
        if not (presses := self._device.poll()):
            return presses
        # Asked after the keys are read, so that a loss just before them is known.
        since = self.focus.held_since()
        return [key for key in presses if key.time >= since or key.name in self._from_anywhere]

    def close(self) -> None:
        self._device.close()


def check_key_names(keys: Keys) -> None:
    """The key check tries the participant's keys, but nobody tries the experimenter's."""
    from psychopy.hardware.keyboard import keyNames

    for job, name in keys:
        if name not in keyNames.values():
            nearest = difflib.get_close_matches(name, keyNames.values(), n=1, cutoff=0)
            raise TdlabError(f'keys.{job}: no key is named "{name}". Did you mean "{nearest[0]}"?')


def _may_run_in_real_time() -> bool:
    """On Linux, Psychtoolbox's keyboard thread crashes the process without this permission."""
    if sys.platform == "linux":
        policy, priority = os.sched_getscheduler(0), os.sched_getparam(0)
        try:
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(2))
        except OSError:
            return False
        os.sched_setscheduler(0, policy, priority)
    return True


class PsychtoolboxKeyboard:
    backend = "ptb"

    def __init__(self, display: Display) -> None:
        from psychopy.hardware.keyboard import KeyboardDevice

        self._display = display
        self._seen: deque[tuple[str, float]] = deque(maxlen=64)
        try:
            # On Windows and macOS the default drops every key unless PsychoPy's own app started us.
            self._device = KeyboardDevice(backend="ptb", muteOutsidePsychopy=False)
            self._device.getKeys()
            if not self._device._buffers:
                raise RuntimeError("Psychtoolbox did not load, or found no keyboard")
        except Exception as error:  # Psychtoolbox raises plain exceptions.
            raise TdlabError(
                f"The keyboard did not start: {error}. On macOS, allow the terminal Input "
                "Monitoring in the privacy settings."
            ) from error

    def poll(self) -> list[KeyPress]:
        """The presses since the last poll, oldest first, on the display's clock."""
        # The first call gives keys that are down, and so misses one that was pressed and released
        # between two polls. The second gives those, and the others once more.
        keys = self._device.getKeys(waitRelease=False) + self._device.getKeys(waitRelease=True)
        fresh = {(key.name, key.tDown) for key in keys}.difference(self._seen)
        presses = sorted(fresh, key=lambda press: press[1])
        self._seen.extend(presses)
        return [KeyPress(name, self._display.from_psychopy(down)) for name, down in presses]

    def close(self) -> None:
        self._device.stop()


class XKeyboard:
    """Every key, whichever window gets it, as the X server stamped it, to the millisecond."""

    backend = "x11"

    def __init__(self, display: Display) -> None:
        from psychopy.hardware.keyboard import keyNames
        from Xlib.display import Display as Connection
        from Xlib.ext import xinput

        self._names, self._press = keyNames, xinput.RawKeyPress
        self._now = display.now
        self._held: set[int] = set()
        self._connection: Any = Connection()
        if not self._connection.has_extension(xinput.extname):
            self.close()
            raise TdlabError(
                "The keyboard did not start: this X server lacks the XInput extension. Run the "
                "task on the computer's own screen, not a remote one."
            )
        # From version 2.1 on, raw keys come even while another program has grabbed the keyboard.
        server = self._connection.display
        opcode = server.get_extension_major(xinput.extname)
        xinput.XIQueryVersion(display=server, opcode=opcode, major_version=2, minor_version=2)
        keys = xinput.RawKeyPressMask | xinput.RawKeyReleaseMask
        self._connection.screen().root.xinput_select_events([(xinput.AllMasterDevices, keys)])
        self._connection.sync()

    def poll(self) -> list[KeyPress]:
        presses = []
        while self._connection.pending_events():
            event = self._connection.next_event()
            if not hasattr(event, "evtype"):  # as when the layout changes
                continue
            _, stamp, key = RAW_KEY.unpack_from(event.data)
            if event.evtype != self._press:
                self._held.discard(key)
            elif key not in self._held:  # A remote desktop repeats a held key's press.
                self._held.add(key)
                # PsychoPy's table counts from 1, as Psychtoolbox does.
                presses.append(KeyPress(self._names.get(key + 1, "unknown"), self._when(stamp)))
        return presses

    def close(self) -> None:
        self._connection.close()

    def _when(self, stamp: int) -> float:
        now = time.monotonic()
        age = (now - stamp / 1000) % X_TIME_WRAP
        if age > OLDEST_PRESS_SECONDS:
            raise TdlabError(
                "The keys' times are not on this computer's clock, so reaction times would be "
                "wrong. Run the task on the computer's own screen, not a remote one."
            )
        # The stamp is rounded down: the middle of its millisecond is the best guess.
        return now - max(0.0, age - 0.0005) + clock.offset(time.monotonic, self._now)
