"""Key presses that wait for a task to ask for them."""

import math
from collections import deque
from collections.abc import Collection, Iterable

from tdlab.rig.protocol import KeyPress


class Presses:
    def __init__(self) -> None:
        self._kept: deque[KeyPress] = deque(maxlen=1000)
        self._since: dict[str, float] = {}

    def add(self, presses: Iterable[KeyPress]) -> None:
        self._kept.extend(presses)

    def forget(self, names: Collection[str], before: float) -> None:
        """This also holds for early presses that have not been read yet."""
        for name in names:
            self._since[name] = before

    def take(self, names: Collection[str]) -> KeyPress | None:
        for press in [press for press in self._kept if press.name in names]:
            self._kept.remove(press)
            if press.time >= self._since.get(press.name, -math.inf):
                return press
        return None
