"""The experimenter's view in the terminal. It is drawn only between trials, by no other thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.live import Live

from tdlab.rig.protocol import Rig
from tdlab.rig.terminal import facts, title
from tdlab.task.design import Design
from tdlab.task.play.tally import Tally

REDRAW_SECONDS = 0.5
TRIALS_PER_LOG_LINE = 50
BAR_WIDTH = 24


class Monitor:
    def __init__(self, design: Design, rig: Rig, live: Live) -> None:
        self._title = title(design.session)
        self._total = design.task.settings.task.trials
        self._rig = rig
        self._live = live
        self._first: tuple[float, int] | None = None
        self._drawn = 0.0

    def __call__(self, tally: Tally) -> None:
        now = self._rig.now()
        self._first = self._first or (now, tally.played)
        # A closed terminal is no reason to lose a session.
        with suppress(OSError):
            if not self._live.console.is_terminal:
                if tally.done and tally.done % TRIALS_PER_LOG_LINE == 0:
                    print(f"{self._title}: {tally.done} of {self._total} trials", flush=True)
            elif now - self._drawn >= REDRAW_SECONDS:
                self._drawn = now
                self._live.update(facts(self._title, self._lines(tally, now)), refresh=True)

    def _lines(self, tally: Tally, now: float) -> dict[str, str]:
        filled = BAR_WIDTH * tally.done // self._total
        progress = f"[{'#' * filled:.<{BAR_WIDTH}}] {tally.done} of {self._total}"
        if self._first and tally.played > self._first[1]:
            pace = (now - self._first[0]) / (tally.played - self._first[1])
            progress += f", about {pace * (self._total - tally.done) / 60:.0f} min left"
        return {
            "Trials": progress,
            **tally.lines(),
            "Dropped frames": str(tally.dropped_frames),
            **self._rig.status(),
        }


@contextmanager
def monitoring(design: Design, rig: Rig) -> Iterator[Callable[[Tally], None]]:
    with Live(console=Console(), auto_refresh=False, transient=True) as live:
        yield Monitor(design, rig, live)
