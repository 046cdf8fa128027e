"""Which settings a session may go on with: its rig may change, but not its task."""

from collections.abc import Collection
from typing import Any, TypeVar

from tdlab.errors import TdlabError
from tdlab.rig.settings import RigSettings
from tdlab.store.session import Session

Settings = TypeVar("Settings", bound=RigSettings)


def changed_keys(before: dict[str, Any], after: dict[str, Any]) -> dict[tuple[str, str], str]:
    """Each difference between stored settings in words, by table and key.

    A key that only one side has is younger than the other. Folders may lie anywhere.
    """
    return {
        (table, key): f"{table}.{key} was {_shown(value)} and is {_shown(after[table][key])}"
        for table in before
        for key, value in before[table].items()
        if value != after.get(table, {}).get(key, value) and key != "folder"
    }


def task_changes(earlier: Settings, later: Settings, free: Collection[str] = ()) -> list[str]:
    """The differences that a participant would notice, or that would mix real and simulated."""
    changes = changed_keys(earlier.model_dump(mode="json"), later.model_dump(mode="json"))
    return [
        words
        for (table, key), words in changes.items()
        if (table not in RigSettings.model_fields or key == "simulated_amplifier")
        and key not in free
    ]


def settings_to_resume(
    session: Session, stored: Settings, given: Settings | None, free: Collection[str] = ()
) -> Settings:
    """The last launch's settings, or the given ones. Folders and the `free` keys may differ."""
    if session.exclusion is not None:
        raise TdlabError(f"{session.folder} is excluded ({session.exclusion}), so it cannot go on.")
    if given is None:
        return stored.model_validate(session.info.settings | session.rig)
    if changes := task_changes(stored, given, free):
        raise TdlabError(
            f"{session.folder}: a session cannot go on under a changed task: {'; '.join(changes)}."
        )
    return given


def _shown(value: object) -> object:
    return "empty" if value == "" else value
