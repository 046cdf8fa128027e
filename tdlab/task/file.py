"""A task's file, as it is written. docs/tasks.md explains each key."""

import difflib
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from tdlab.errors import TdlabError
from tdlab.rig.texts import Page
from tdlab.settings import Section, read_toml, validate

DEFAULT_TASK = "letters"
MAX_STAGES, MAX_OPTIONS = 4, 4
# In place of a chance: whatever the others leave.
REST = "rest"


def _chance(value: Any) -> Any:
    if isinstance(value, str) and value.isidentifier():
        return value
    if isinstance(value, bool) or not (isinstance(value, int | float) and 0 <= value <= 1):
        raise ValueError("a chance is a number from 0 to 1, or a name under [probabilities]")
    return value


def _name(value: Any) -> Any:
    plain = isinstance(value, str) and value.replace("-", "").replace("_", "").isalnum()
    if not (plain and len(value) <= 32 and value[0] != "-"):
        raise ValueError("a name has up to 32 letters, digits, - and _")
    return value


def _word(value: Any) -> Any:
    word = value.lower() if isinstance(value, str) else ""
    if not (word.isascii() and word.isidentifier() and word[0] != "_" and len(word) <= 32):
        raise ValueError("it names a column, so use up to 32 letters (a-z), digits and _")
    return word


def _next(value: Any) -> Any:
    if not isinstance(value, str | dict):
        raise ValueError('write one state as "blue", or several as { pink = 0.7, blue = 0.3 }')
    return {value: 1.0} if isinstance(value, str) else value


def _cell(value: Any) -> Any:
    if not isinstance(value, str | int):
        raise ValueError("a condition has one value for each column: a name, 0 or 1")
    return value


def _pair(value: Any) -> Any:
    if not (isinstance(value, list | tuple) and len(value) == 2):
        raise ValueError('a contrast lists two conditions, the worse first: ["loss", "win"]')
    return value


def _pages(value: Any) -> Any:
    if not (isinstance(value, list) or value in ("plain", "file")):
        raise ValueError('give a list of pages, as in ["First page", "Second page"], or "file"')
    return value


Chance = Annotated[float | str, BeforeValidator(_chance)]
Name = Annotated[str, BeforeValidator(_name)]
Word = Annotated[str, BeforeValidator(_word)]
Cell = Annotated[str | int, BeforeValidator(_cell)]
Pair = Annotated[tuple[Word, Word], BeforeValidator(_pair)]
Pages = Literal["plain", "file"] | Annotated[list[Page], Field(max_length=50)]
# The analysis has the models. A slip must show before anyone is run, and a session never loads it.
ModelName = Literal["q-learning", "sarsa", "actor-critic", "monte-carlo", "model-based", "hybrid"]
Line = Annotated[str, StringConstraints(max_length=200)]


class FileTable(Section):
    """Its keys may be typed in any letter case, and an unknown one gets a hint."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            raise ValueError(
                f"it must be a table, with keys such as {next(iter(cls.model_fields))}. If it is "
                "about the whole task, move it above the file's first [table]"
            )
        lowered = {key.lower(): value for key, value in values.items()}
        for key in lowered.keys() - cls.model_fields.keys():
            near = difflib.get_close_matches(key, cls.model_fields, n=1)
            hint = f"Did you mean {near[0]}?" if near else f"Known: {', '.join(cls.model_fields)}."
            raise ValueError(f"unknown key {key}. {hint}")
        if len(lowered) < len(values):
            raise ValueError("a key is given twice")
        return lowered


class OptionTable(FileTable):
    next: Annotated[dict[str, Chance], BeforeValidator(_next)] = {}
    win: Chance | None = None
    correct: bool | None = None
    codes: dict[str, int] = {}


class StateTable(FileTable):
    options: dict[Name, OptionTable]
    codes: dict[str, int] = {}


class Words(FileTable):
    """What the events and columns call the options on the screen, and the one that is chosen."""

    options: Word = "options"
    stimulus: Word = "stimulus"


class Counterbalancing(FileTable):
    """Groups of names, within each of which the stimuli change places from slot to slot."""

    options: dict[Name, list[str]] = {}
    cues: dict[Name, list[str]] = {}
    from_sets: bool = False


class TaskFile(FileTable):
    states: Annotated[dict[Name, StateTable], Field(min_length=1)]
    stages: list[Word] = []
    cues: list[Word] = []
    title: Line = ""
    words: Words = Words()
    probabilities: dict[Word, Annotated[float, Field(ge=0, le=1)]] = {}
    counterbalancing: Counterbalancing = Counterbalancing()
    instructions: Annotated[Pages, BeforeValidator(_pages)] = "plain"
    conditions: dict[Word, dict[Word, Cell]] = {}
    contrasts: dict[Word, Pair] = {}
    models: list[ModelName] = []
    # As in a settings file, which overrides them.
    task: dict[str, Any] = {}
    timing: dict[str, Any] = {}


def shipped_tasks() -> dict[str, Path]:
    """The file of each task that comes with tdlab, the default one first."""
    files = Path(str(resources.files("tdlab.config")), "tasks").glob("*.toml")
    return {file.stem: file for file in sorted(files, key=lambda f: (f.stem != DEFAULT_TASK, f))}


def find_task(task: str | Path) -> Path:
    """The file of a shipped task of this name, or else the one at this path."""
    shipped = shipped_tasks()
    if isinstance(task, str) and task.lower() in shipped:
        return shipped[task.lower()]
    if not Path(task).is_file():
        raise TdlabError(
            f"{task}: no such task file, and no task of that name. These come with tdlab: "
            f"{', '.join(shipped)}."
        )
    return Path(task)


def read_task_file(path: Path) -> TaskFile:
    return validate(TaskFile, read_toml(path), str(path))
