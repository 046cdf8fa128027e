"""Format 1 stored no task, as there was only the letter task, and named its stimuli otherwise."""

from functools import cache
from pathlib import Path
from typing import Any

from tdlab.store.session import SessionInfo
from tdlab.task.file import read_task_file

# Not the shipped file, which a lab may edit and a release may change.
LETTER_TASK = Path(__file__).with_suffix(".toml")
_OPTIONS = {
    "correct": "correct_start",
    "wrong": "wrong_start",
    "high": "positive_letter",
    "low": "negative_letter",
}
_CUES = {"positive": "positive_shape", "negative": "negative_shape"}


def task_and_mappings(info: SessionInfo) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """What a later format holds as `definition` and `mappings`. Raises KeyError if it lacks one."""
    mappings = [
        {
            "block": old["block"],
            "options": {name: old[key] for name, key in _OPTIONS.items()},
            "cues": {name: old[key] for name, key in _CUES.items()},
        }
        for old in info.mappings
    ]
    return _letter_task(), mappings


@cache
def _letter_task() -> dict[str, Any]:
    return read_task_file(LETTER_TASK).model_dump(mode="json")
