"""The kinds of epoch that a task compares. Columns of the table of trials define them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tdlab.task.file import TaskFile
from tdlab.task.stages import FEEDBACK, Stage
from tdlab.task.states import State

DEFAULT_CONDITIONS: dict[str, dict[str, Any]] = {
    "loss": {"label": "losses", "reward": 0},
    "win": {"label": "wins", "reward": 1},
}
DEFAULT_CONTRASTS = {"outcome": ("loss", "win")}


class Condition(NamedTuple):
    event: str  # whose onset the epoch has: the feedback, or a cue
    where: dict[str, str | int]  # the value of each column that matters
    label: str  # for a count of them beside the contrast's name

    def holds(self, cells: Mapping[str, Any]) -> bool:
        """Whether a complete trial with these cells has such an epoch."""
        has_event = cells[f"{self.event}_onset"] is not None
        return has_event and all(cells[column] == value for column, value in self.where.items())


def build_conditions(
    file: TaskFile, states: Mapping[str, State], stages: Sequence[Stage]
) -> tuple[dict[str, Condition], dict[str, tuple[str, str]]]:
    """The conditions, and each contrast's worse and better one. Raises ValueError."""
    contrasts = file.contrasts or DEFAULT_CONTRASTS
    used = {name for pair in contrasts.values() for name in pair}
    tables = {name: table for name, table in DEFAULT_CONDITIONS.items() if name in used}
    tables |= file.conditions
    events = [FEEDBACK, *(stage.cue for stage in stages[1:])]
    values = _possible_values(states, stages)
    conditions = {}
    for name, table in tables.items():
        where = dict(table)
        event, label = where.pop("event", FEEDBACK), where.pop("label", name.replace("_", " "))
        if event not in events:
            raise ValueError(f"conditions.{name}.event: it is one of {', '.join(events)}")
        for column, value in where.items():
            if column not in values:
                raise ValueError(f"conditions.{name}.{column}: use a column of {', '.join(values)}")
            if str(value) in values[column]:
                where[column] = value = str(value)
            if value not in values[column]:
                possible = ", ".join(map(str, values[column])) or "always empty"
                raise ValueError(
                    f"conditions.{name}.{column}: it is never {value!r}, but {possible}"
                )
        conditions[name] = Condition(event, where, str(label))
        if not _can_hold(conditions[name], states, stages):
            raise ValueError(f"conditions.{name}: no trial can have all of that at once")
    for name, pair in contrasts.items():
        for unknown in (condition for condition in pair if condition not in conditions):
            raise ValueError(f"contrasts.{name}: there is no condition {unknown}")
        if pair[0] == pair[1]:
            raise ValueError(f"contrasts.{name}: it needs two different conditions")
    return conditions, dict(contrasts)


def _can_hold(condition: Condition, states: Mapping[str, State], stages: Sequence[Stage]) -> bool:
    """Whether some way through the states fits it, whatever its chance."""
    named = {condition.event, *condition.where}
    columns = [(*map(s.column, ("state", "choice", "correct")), s.cue) for s in stages]
    last = max((k for k, own in enumerate(columns) if named.intersection(own)), default=0)
    reached = {next(iter(states))}
    for own in columns[: last + 1]:
        options = [
            option
            for state in reached
            for option in states[state].options.values()
            if all(
                condition.where.get(column, value) == value
                for column, value in zip(
                    own, (state, option.name, option.correct, state), strict=True
                )
            )
        ]
        reached = {to.name for option in options if not option.ends for to in option.outcomes}
    return bool(options)


def _possible_values(
    states: Mapping[str, State], stages: Sequence[Stage]
) -> dict[str, Sequence[str | int]]:
    values: dict[str, Sequence[str | int]] = {"reward": (0, 1)}
    for stage in stages:
        reached = [state for state in states.values() if stage.index in state.stages]
        options = [option for state in reached for option in state.options.values()]
        values[stage.column("state")] = [state.name for state in reached]
        values[stage.column("choice")] = list(dict.fromkeys(option.name for option in options))
        values[stage.column("correct")] = (0, 1) if any(o.correct for o in options) else ()
        if stage.has_named_cue:
            values[stage.cue] = values[stage.column("state")]
    return values
