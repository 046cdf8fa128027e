"""Showing a session's screens again, in a window or as a film, for any task."""

import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tdlab.errors import TdlabError
from tdlab.rig.clock import Clock
from tdlab.rig.markers.outlets import Markers
from tdlab.rig.protocol import KeyPress
from tdlab.rig.screen import Screen, Text
from tdlab.rig.settings import DisplaySettings
from tdlab.store.journal import Event

if TYPE_CHECKING:
    from tdlab.rig.display.window import Display

LAST_SCREEN_SECONDS = 1.0
CONSUMER_SECONDS = 10
FILM_SIZE = (800, 450)
# Players stretch GIF frames that are shorter than this.
SHORTEST_FILM_FRAME = 0.02
FILM_OPTIONS = {
    ".gif": ["-vf", "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"],
    ".mp4": ["-pix_fmt", "yuv420p", "-bf", "0"],
    ".webm": ["-pix_fmt", "yuv420p"],
}


class Frame(NamedTuple):
    """A screen from a time on (in seconds, ascending), and the event at that time, if any."""

    time: float
    screen: Screen
    event: Event | None = None


def caption(text: str, simulated: bool) -> Screen:
    """A line at the foot of a replay, which the participant did not see."""
    return (Text(f"{'Replay of SIMULATED data' if simulated else 'Replay'}: {text}", 0.6, y=-10.5),)


def play(
    frames: Sequence[Frame], settings: DisplaySettings, speed: float, markers: Markers | None
) -> None:
    """Show the frames in a window, until they end or Escape is pressed."""
    from tdlab.rig.booth import LiveBooth

    now = markers.now if markers else time.perf_counter
    with closing(_open(settings, settings.window, now)) as display:
        booth = LiveBooth(display, lambda: _window_keys(display))
        if markers:
            print(f"Waiting up to {CONSUMER_SECONDS} s for a program to take the markers.")
            give_up = booth.now() + CONSUMER_SECONDS
            while not markers.has_consumers() and booth.now() < give_up:
                booth.show((), booth.now() + 0.1)
            # Let it connect to the second stream too.
            booth.show((), booth.now() + 1)
        start = booth.now()
        for frame, (begin, end) in zip(frames, _spans(frames, speed), strict=True):
            if booth.wait_key(["escape"], start + begin):
                return
            # At a high speed a screen can be over before it could be drawn.
            is_over = start + end < booth.now()
            onset = booth.now() if is_over else booth.show(frame.screen, start + begin).time
            if markers and frame.event:
                event = replace(frame.event, fields=frame.event.fields | {"replay": True})
                markers.push(event.code, event.line(), onset)
        booth.wait_key(["escape"], start + end)


def film(frames: Sequence[Frame], settings: DisplaySettings, speed: float, file: Path) -> None:
    """Write the frames as they are drawn by the real window."""
    import imageio_ffmpeg

    options = FILM_OPTIONS.get(file.suffix.lower())
    if options is None:
        raise TdlabError(f"{file}: a film's name must end in {', '.join(FILM_OPTIONS)}.")
    file.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(_open(settings, FILM_SIZE, time.perf_counter)) as display,
    ):
        names: dict[Screen, str] = {}
        script, written = [], 0.0
        for frame, (_, end) in zip(frames, _spans(frames, speed), strict=True):
            if end - written < SHORTEST_FILM_FRAME and frame is not frames[-1]:
                continue
            if frame.screen not in names:
                names[frame.screen] = f"{len(names)}.png"
                picture = display.picture(frame.screen)
                picture.save(Path(scratch, names[frame.screen]), compress_level=1)
            entry = f"file {names[frame.screen]}\noption framerate 100\n"
            script.append(f"{entry}duration {end - written:.4f}\n")
            written = end
        # The last picture's duration counts only if another follows it.
        Path(scratch, "list").write_text("".join([*script, entry]), encoding="ascii")
        command = [imageio_ffmpeg.get_ffmpeg_exe(), "-y", "-v", "error", "-f", "concat", "-safe"]
        command += ["0", "-i", "list", "-fps_mode", "vfr", *options, f"file:{file.resolve()}"]
        done = subprocess.run(command, cwd=scratch, capture_output=True, check=False)
    if done.returncode:
        raise TdlabError(f"{file}: not written: {done.stderr.decode(errors='replace').strip()}")


def _spans(frames: Sequence[Frame], speed: float) -> list[tuple[float, float]]:
    """When each frame begins and ends, from the first."""
    times = [frame.time for frame in frames] + [frames[-1].time + LAST_SCREEN_SECONDS]
    scaled = [(moment - times[0]) / speed for moment in times]
    return list(pairwise(scaled))


def _open(settings: DisplaySettings, size: tuple[int, int], now: Clock) -> "Display":
    """A window on whatever screen this is, which need not be the lab's."""
    from tdlab.rig.display.window import Display

    anywhere = {"fullscreen": False, "screen": 0, "width_cm": 0, "distance_cm": 0}
    changes = anywhere | {"window": size, "require_vsync": False, "clock_hz": 60}
    return Display(settings.model_copy(update=changes), now)


def _window_keys(display: "Display") -> list[KeyPress]:
    from psychopy import event

    return [KeyPress(name, display.now()) for name in event.getKeys()]
