"""Checks of the screen, the font and the keyboard."""

from collections.abc import Callable, Iterator
from contextlib import closing
from string import ascii_letters, digits

from tdlab.errors import TdlabError
from tdlab.rig.check.finding import RigFinding, verdict
from tdlab.rig.check.lag import check_lag
from tdlab.rig.display.font import require_font
from tdlab.rig.display.photodiode import stored_lag
from tdlab.rig.display.proof import prove_drawn
from tdlab.rig.display.window import VSYNC_REMEDY, Display
from tdlab.rig.input.keyboard import open_keyboard
from tdlab.rig.screen import FIXATION, Text
from tdlab.rig.settings import RigSettings


def check_display(rig: RigSettings, now: Callable[[], float]) -> Iterator[RigFinding]:
    lenient = rig.display.model_copy(update={"require_vsync": False})
    with closing(Display(lenient, now)) as display:
        fingerprint = display.fingerprint
        findings = [_check_refresh(display, rig)]
        if display.vsync:
            findings.append(_check_queue(display, rig))
        findings += [_check_font(display), _check_keyboard(display)]
    yield from findings
    yield check_lag(fingerprint, rig)


def _check_refresh(display: Display, rig: RigSettings) -> RigFinding:
    refresh = display.refresh
    detail = (
        f"{refresh.hz:.2f} Hz, {refresh.steady:.0%} of frames steady, "
        f"SD {1000 * refresh.jitter:.2f} ms"
    )
    if refresh.locked or rig.display.require_vsync:
        return verdict("Refresh", refresh.locked, detail, VSYNC_REMEDY)
    paced = "Flips do not wait for the screen, so the clock paces them: unfit for EEG."
    return RigFinding("Refresh", "note", detail, paced)


def _check_queue(display: Display, rig: RigSettings) -> RigFinding:
    if not display.queued:
        detail = (
            "each flip waits for its own refresh. Only the photodiode can show a frame that a "
            "compositor or the monitor adds after that"
        )
        return RigFinding("Swaps", "pass", detail)
    early = f"queued, so each onset is stamped a frame ({1000 * display.frame:.1f} ms) early"
    if stored_lag(display.fingerprint, rig):
        return RigFinding("Swaps", "note", f"{early}, which the stored display lag corrects")
    remedy = (
        "Run full-screen, and turn off the compositor and triple buffering. Or measure the lag "
        "with `tdlab check --photodiode`, which corrects it."
    )
    return RigFinding("Swaps", "FAIL", early, remedy)


def _check_font(display: Display) -> RigFinding:
    wanted, drawn = display.settings.font, display.font
    try:
        require_font(wanted, drawn)
        prove_drawn(display, [FIXATION, (Text("R"),)], ascii_letters + digits)
    except TdlabError as error:
        return RigFinding("Font", "FAIL", str(error))
    stand_in = f", in place of {wanted}," if wanted and wanted.lower() != drawn.lower() else ""
    return RigFinding("Font", "pass", f"{drawn}{stand_in} draws each letter and digit")


def _check_keyboard(display: Display) -> RigFinding:
    try:
        with closing(open_keyboard(display)) as keyboard:
            return RigFinding("Keyboard", "pass", f"{keyboard.backend}, which stamps each press")
    except TdlabError as error:
        return RigFinding("Keyboard", "FAIL", str(error))
