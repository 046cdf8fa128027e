"""Which letter and shape plays which part, for each of the 16 slots."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tdlab.task.file import TaskFile

SLOTS = 16
# Which bits of a pair of slots' number each factor follows. Any two differ in half of the slots.
_PATTERNS = (0, 1, 2, 4, 3, 5, 6, 7)

# A block's letters and shapes: a list for each group.
StimulusSet = Mapping[str, Sequence[str]]


class Groups(NamedTuple):
    """The names whose stimuli change places with each other, by the name of their list in a set."""

    options: dict[str, list[str]]
    cues: dict[str, list[str]]


class Dealt(NamedTuple):
    """A block's stimuli."""

    block: int
    options: dict[str, str]  # the letter of each option's name
    cues: dict[str, str]  # the shape of each state


def build_groups(file: TaskFile) -> Groups:
    """Those of the file, and one for what is left of each state's options and of their cues."""
    given, states = file.counterbalancing, file.states
    options = {f"options of {name}": list(state.options) for name, state in states.items()}
    cues = {
        f"cues after {name}": [to for option in state.options.values() for to in option.next]
        for name, state in states.items()
    }
    for name in given.options.keys() & given.cues.keys():
        raise ValueError(f"counterbalancing: {name} is the name of two groups")
    return Groups(
        _completed(given.options, options, "options"), _completed(given.cues, cues, "cues")
    )


def _completed(
    given: dict[str, list[str]], natural: Mapping[str, Iterable[str]], kind: str
) -> dict[str, list[str]]:
    left = dict.fromkeys(name for names in natural.values() for name in names)
    for group, names in given.items():
        for name in names:
            if left.pop(name, "gone"):
                raise ValueError(
                    f"counterbalancing.{kind}.{group}: {name!r:.40} is none of the task's {kind}, "
                    "or stands twice"
                )
    groups = dict(given)
    for group, names_here in natural.items():
        if fresh := [name for name in names_here if not left.pop(name, "gone")]:
            groups[group] = fresh
    return groups


def rotation(slot: int, factor: int, size: int) -> int:
    """By how many places the stimuli of a group of this size are turned.

    With two, each even slot mirrors the one before it. With more, each run of `size` slots has
    every turn. So each factor is balanced to within one after any number of people.
    """
    rounds, turn = divmod(slot - 1, size)
    if size == 2:
        return ((rounds & _PATTERNS[factor % len(_PATTERNS)]).bit_count() + turn) % 2
    return (turn + factor * rounds) % size


def deal(
    groups: Groups, practice: StimulusSet, sets: Sequence[StimulusSet], slot: int
) -> list[Dealt]:
    """By block, with the practice as block 0. The last factor is the order of the sets."""
    every = groups.options | groups.cues
    turns = {name: rotation(slot, k, len(every[name])) for k, name in enumerate(every)}

    def dealt(named: Mapping[str, list[str]], stimuli: StimulusSet) -> dict[str, str]:
        return {
            name: stimuli[group][(place + turns[group]) % len(names)]
            for group, names in named.items()
            for place, name in enumerate(names)
        }

    ordered = [practice, *(reversed(sets) if rotation(slot, len(every), 2) else sets)]
    return [
        Dealt(block, dealt(groups.options, one), dealt(groups.cues, one))
        for block, one in enumerate(ordered)
    ]
