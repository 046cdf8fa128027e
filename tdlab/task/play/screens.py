"""What each event of the letter task looks like, in a session and in a replay."""

from collections.abc import Iterator
from typing import Any

from tdlab.rig.host import Wording
from tdlab.rig.screen import FIXATION, Screen, Shape, Text
from tdlab.task.design import Design


class Screens:
    def __init__(self, design: Design) -> None:
        self._design = design
        self._sizes = design.settings.stimuli
        letters = design.stimuli.letters
        self.wording = Wording(
            design.stimuli.instructions, design.settings.keys, win=letters.win, loss=letters.loss
        )
        self._too_slow = self.wording.screen("too_slow")
        self._shapes: dict[str, Screen] = {}
        for name in letters.shapes:
            is_feedback = name in (letters.win, letters.loss)
            area = self._sizes.feedback_area if is_feedback else self._sizes.cue_area
            self._shapes[name] = (Shape(design.stimuli.polygons(name), area),)

    def of(self, name: str, fields: dict[str, Any]) -> Screen:
        """The screen from this event of a trial on."""
        match name:
            case "start_pair" | "second_pair":
                return self._pair(fields["left"], fields["right"])
            case "cue":
                return self._shapes[fields["shape"]]
            case "feedback":
                return self._shapes[fields["symbol"]]
            case "start_miss" | "second_miss":
                return self._too_slow
        return FIXATION

    def timed(self) -> Iterator[Screen]:
        """Every screen whose onset matters."""
        yield from (FIXATION, self._too_slow, *self._shapes.values())
        for mapping in self._design.mappings:
            start = mapping.correct_start, mapping.wrong_start
            for one, other in (start, (mapping.positive_letter, mapping.negative_letter)):
                yield from (self._pair(one, other), self._pair(other, one))

    def _pair(self, left: str, right: str) -> Screen:
        height, offset = self._sizes.letter_height, self._sizes.letter_offset
        return (Text(left, height, -offset), Text(right, height, offset), *FIXATION)
