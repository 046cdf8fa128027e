"""How the report spells names, lists and counts."""

from collections.abc import Iterable

MODEL_NAMES = {"q-learning": "Q-learning", "sarsa": "SARSA", "actor-critic": "Actor-critic"}


def listed(items: Iterable[str], most: int = 8) -> str:
    """As in "a, b and c"."""
    names = list(items)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def people(count: int) -> str:
    return counted(count, "person", "people")


def span_ms(start: float, end: float) -> str:
    return f"{start * 1000:.0f}–{end * 1000:.0f} ms"


def spelled(sentence: str) -> str:
    """A verdict of the analyses, with the models' names as papers write them."""
    return sentence.replace("q-learning", "Q-learning").replace("sarsa", "SARSA")
