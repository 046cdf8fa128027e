"""Flash a corner patch for a light sensor, marked as the task marks its screens."""

import random
import secrets
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from tdlab.errors import TdlabError
from tdlab.rig import lsl
from tdlab.rig.booth import LiveBooth
from tdlab.rig.display.photodiode import DARK_SECONDS, LIT_SECONDS
from tdlab.rig.display.window import Display
from tdlab.rig.input.keyboard import open_keyboard
from tdlab.rig.markers.codes import FLASH_CODE
from tdlab.rig.markers.outlets import Markers
from tdlab.rig.markers.ttl import open_trigger
from tdlab.rig.protocol import KeyPress, RecordingMode
from tdlab.rig.recorder.modes import open_recording
from tdlab.rig.screen import Patch, Text
from tdlab.rig.settings import Keys, RigSettings
from tdlab.store.journal import Event

LIT, DARK = (Patch(lit=True),), (Patch(lit=False),)


def flash(settings: RigSettings, count: int, folder: Path) -> dict[str, Any]:
    """Show `count` flashes, recorded as `settings` say. Returns the display's fingerprint."""
    uid, network = secrets.token_hex(8), settings.recording.network
    now = lsl.connect(network).local_clock
    with ExitStack() as stack:
        trigger = stack.enter_context(closing(open_trigger(settings.ttl)))
        markers = stack.enter_context(closing(Markers(uid, network)))
        recording = open_recording(settings, folder, 1, uid, markers.has_consumers)
        stack.callback(recording.close)
        display = stack.enter_context(closing(Display(settings.display, now)))
        keyboard = stack.enter_context(closing(open_keyboard(display)))

        def between_frames() -> list[KeyPress]:
            trigger.tick()
            return keyboard.poll()

        def mark(onset: float) -> None:
            trigger.send(FLASH_CODE)
            markers.push(FLASH_CODE, Event("flash", FLASH_CODE, onset, 0, 0, {}).line(), onset)

        booth = LiveBooth(display, between_frames)
        booth.prepare([LIT, DARK])
        _await_sensor(booth, settings.keys, recording)
        _flash(booth, settings.keys, count, mark)
        if fault := trigger.fault():
            raise TdlabError(fault)
        return display.fingerprint


def _await_sensor(booth: LiveBooth, keys: Keys, recording: RecordingMode) -> None:
    start = ", start the recording," if recording.needs_confirmation else ""
    ready = f"Fix the light sensor on the black square{start} and press {keys.advance}."
    said = None
    while True:
        text = recording.fault() or ready
        if text != said:
            booth.forget_keys([keys.advance], booth.show((*DARK, Text(text))).time)
            print(text, flush=True)
            said = text
        if _wait(booth, keys, booth.now() + 0.25) and text == ready:
            return


def _flash(booth: LiveBooth, keys: Keys, count: int, mark: Callable[[float], None]) -> None:
    dark = booth.show(DARK).time
    for _ in range(count):
        # Uneven, so that the flashes fall anywhere between the sensor's samples.
        lit = booth.show(LIT, dark + random.uniform(*DARK_SECONDS)).time
        mark(lit)
        dark = booth.show(DARK, lit + LIT_SECONDS).time
        _wait(booth, keys, dark)


def _wait(booth: LiveBooth, keys: Keys, until: float) -> bool:
    """Whether the advance key was pressed."""
    press = booth.wait_key([keys.advance, keys.quit], until)
    if press and press.name == keys.quit:
        raise TdlabError("Stopped. Nothing was stored.")
    return press is not None
