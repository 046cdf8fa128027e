"""Checks of the screen and the keyboard."""

from collections.abc import Callable, Iterator
from contextlib import closing

from tdlab.errors import TdlabError
from tdlab.rig.check.finding import Finding, verdict
from tdlab.rig.check.lag import check_lag
from tdlab.rig.display import VSYNC_REMEDY, Display
from tdlab.rig.keyboard import open_keyboard
from tdlab.rig.settings import RigSettings


def check_display(rig: RigSettings, now: Callable[[], float]) -> Iterator[Finding]:
    settings = rig.display
    with closing(Display(settings.model_copy(update={"require_vsync": False}), now)) as display:
        refresh, fingerprint = display.refresh, display.fingerprint
        try:
            with closing(open_keyboard(display)) as keyboard:
                keys = Finding("Keyboard", "pass", f"{keyboard.backend}, which stamps each press")
        except TdlabError as error:
            keys = Finding("Keyboard", "FAIL", str(error))
    detail = (
        f"{refresh.hz:.2f} Hz, {refresh.steady:.0%} of frames steady, "
        f"SD {1000 * refresh.jitter:.2f} ms"
    )
    if refresh.locked or settings.require_vsync:
        yield verdict("Refresh", refresh.locked, detail, VSYNC_REMEDY)
    else:
        paced = "Flips do not wait for the screen, so the clock paces them: unfit for EEG."
        yield Finding("Refresh", "note", detail, paced)
    yield keys
    yield check_lag(fingerprint, rig)
