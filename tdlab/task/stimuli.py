"""The letters, shapes and instructions: the packaged files, or a lab's own."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from tdlab.errors import TdlabError
from tdlab.rig.screen import Polygon
from tdlab.rig.texts import Instructions, lab_file, load_texts
from tdlab.settings import Section, override, packaged, read_toml, validate
from tdlab.task.settings import LetterSettings

Letter = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=3)]


def _has_area(polygon: Polygon) -> Polygon:
    edges = zip(polygon, polygon[1:] + polygon[:1], strict=True)
    area = abs(sum(a[0] * b[1] - b[0] * a[1] for a, b in edges)) / 2
    span = max((math.dist(corner, polygon[0]) for corner in polygon), default=0)
    if not area > span * span / 100:
        raise ValueError("a polygon needs three corners, and must not be a mere line")
    return polygon


Outline = Annotated[Polygon, Field(max_length=1000), AfterValidator(_has_area)]
Sides = Annotated[int, Field(ge=3, le=1000)]


class LetterSet(Section):
    start: tuple[Letter, Letter]
    second: tuple[Letter, Letter]
    cues: tuple[str, str]


class Letters(Section):
    sets: list[LetterSet]
    practice: LetterSet
    win: str
    loss: str

    @model_validator(mode="after")
    def _are_fresh(self) -> Self:
        every = [*self.sets, self.practice]
        letters = [letter for one in every for letter in one.start + one.second]
        for names in (letters, self.shapes):
            if twice := sorted({name for name in names if names.count(name) > 1}):
                raise ValueError(f"{', '.join(twice)} may stand only once in sets and practice")
        return self

    @property
    def shapes(self) -> list[str]:
        cues = [cue for one in (*self.sets, self.practice) for cue in one.cues]
        return [*cues, self.win, self.loss]


class Shapes(Section):
    shapes: dict[str, Annotated[tuple[Outline, ...], Field(min_length=1, max_length=100)] | Sides]


class Stimuli(Shapes):
    letters: Letters
    instructions: Instructions

    def polygons(self, shape: str) -> tuple[Polygon, ...]:
        given = self.shapes[shape]
        if not isinstance(given, int):
            return given
        turns = [2 * math.pi * corner / given for corner in range(given)]
        return (tuple((math.sin(turn), math.cos(turn)) for turn in turns),)


def load_stimuli(settings: LetterSettings) -> Stimuli:
    folder = settings.stimuli.folder
    own = {name: lab_file(folder, name) for name in ("letters", "shapes", "instructions")}
    if folder and not any(own.values()):
        raise TdlabError(f"{folder}: holds no letters.toml, shapes.toml or instructions.toml.")
    source = str(own["letters"] or "letters.toml")
    given = override(packaged("stimuli", "letters"), _read(own["letters"]), source)
    letters = validate(Letters, given, source)
    if len(letters.sets) < settings.task.blocks:
        raise TdlabError(
            f"{source}: {len(letters.sets)} sets for {settings.task.blocks} blocks, but each block "
            "needs fresh letters. Add sets in your stimuli folder."
        )
    given = packaged("stimuli", "shapes") | dict(_read(own["shapes"]))
    shapes = validate(Shapes, {"shapes": given}, str(own["shapes"])).shapes
    if unknown := [name for name in letters.shapes if name not in shapes]:
        raise TdlabError(f"{source}: shapes.toml has no shape {', '.join(unknown)}.")
    return Stimuli(
        letters=letters,
        shapes={name: shapes[name] for name in letters.shapes},
        instructions=load_texts("instructions", folder),
    )


def _read(file: Path | None) -> Mapping[str, Any]:
    return read_toml(file) if file else {}
