"""Which letter and shape plays which part, for each of the 16 slots."""

from typing import NamedTuple

from tdlab.task.stimuli import Letters, LetterSet

SLOTS = 16


class Factors(NamedTuple):
    """Each is 0 or 1: which of a set's two it is, or whether the sets come in reverse."""

    start_letter: int
    second_letter: int
    cue_shape: int
    set_order: int


class Mapping(NamedTuple):
    """A block's stimuli, by their parts."""

    block: int
    correct_start: str
    wrong_start: str
    positive_letter: str
    negative_letter: str
    positive_shape: str
    negative_shape: str


def factors(slot: int) -> Factors:
    """Each even slot mirrors the one before it, so all factors stay balanced to within one."""
    pair, mirrored = divmod(slot - 1, 2)
    return Factors(mirrored, *((pair >> bit & 1) ^ mirrored for bit in range(3)))


def mappings(letters: Letters, blocks: int, slot: int) -> list[Mapping]:
    """By block, with the practice as block 0."""
    dealt = factors(slot)
    sets = letters.sets[:blocks]
    ordered = [letters.practice, *(reversed(sets) if dealt.set_order else sets)]
    return [_mapping(block, one, dealt) for block, one in enumerate(ordered)]


def _mapping(block: int, one: LetterSet, dealt: Factors) -> Mapping:
    def led_by(pair: tuple[str, str], first: int) -> tuple[str, str]:
        return pair[first], pair[1 - first]

    return Mapping(
        block,
        *led_by(one.start, dealt.start_letter),
        *led_by(one.second, dealt.second_letter),
        *led_by(one.cues, dealt.cue_shape),
    )
