"""Whether the task's window has the keyboard's focus."""

import ctypes
import math
import sys
from typing import Any

from tdlab.rig.clock import Clock
from tdlab.rig.protocol import LINGER_SECONDS

NO_FOCUS = "The task's window is not in front. Click on it."


class Focus:
    """Follows a pyglet window, which gets its events at each flip."""

    def __init__(self, window: Any, now: Clock) -> None:
        self._window = window
        self._now = now
        # Since when the window has had it; infinite while it has not.
        self._since = -math.inf
        if sys.platform == "linux":
            window.activate()
            held = _x_focus(window) == window._window
        else:
            # Windows may refuse a new window the focus. macOS does not.
            held = getattr(window, "_has_focus", True)
        window.dispatch_events()
        if not held:
            self._lose()
        window.push_handlers(
            on_activate=self._gain,
            on_deactivate=self._lose,
            # A key that reaches the window proves it, whatever event was missed.
            on_key_press=self._gain,
            # With no window manager, nothing else answers a click.
            on_mouse_press=lambda *_: window.activate(),
        )
        self._is_settled = True

    def held_since(self) -> float:
        """From when on keys were typed into this window, as of this moment."""
        self._window.dispatch_events()
        return self._since

    def fault(self) -> str | None:
        if not self._is_settled and sys.platform == "linux":
            self._claim_if_free()
        return NO_FOCUS if self._now() < self._since + LINGER_SECONDS else None

    def _gain(self, *_: object) -> None:
        self._since = min(self._since, self._now())

    def _lose(self) -> None:
        self._since, self._is_settled = math.inf, False

    def _claim_if_free(self) -> None:
        """With no window manager, nobody gets the focus of a window that closes."""
        from pyglet.libs.x11 import xlib

        holder = _x_focus(self._window)
        if holder in (xlib.None_, xlib.PointerRoot, self._window._get_root()):
            self._window.activate()
        self._is_settled = holder == self._window._window and self._since < math.inf


def _x_focus(window: Any) -> int:
    from pyglet.libs.x11 import xlib

    holder = xlib.Window()
    xlib.XGetInputFocus(window._x_display, ctypes.byref(holder), ctypes.byref(ctypes.c_int()))
    return int(holder.value)
