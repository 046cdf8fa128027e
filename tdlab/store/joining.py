"""Join what is left of a journal with the events that its copies give back."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tdlab.store.journal import Event


def join(left: Sequence[Event], recorded: Sequence[Event]) -> list[Event]:
    """A recording has each line as it was sent, so it wins over a differing or a rebuilt one."""
    logged = {(event.launch, event.seq): event for event in left if not event.is_rebuilt}
    sent = {(event.launch, event.seq): event for event in recorded}
    both = logged | sent
    events = still_valid([both[key] for key in sorted(both)], list(both.values()))
    found = {what(event) for event in events if (event.launch, event.seq) not in logged}
    return weave(events, [e for e in left if e.is_rebuilt and what(e) not in found])


def weave(events: Sequence[Event], rebuilt: Iterable[Event]) -> list[Event]:
    """Put rebuilt events in by their times, under the numbers that the lost lines left free."""
    logged = [event for event in events if not event.is_rebuilt]
    waiting = deque(sorted([*(e for e in events if e.is_rebuilt), *rebuilt], key=_moment))
    taken = {0, *(event.seq for event in logged)}
    woven: list[Event] = []
    for following in [*logged, None]:
        while waiting and (following is None or _moment(waiting[0]) < _moment(following)):
            seq = _number_after(woven[-1] if woven else None, taken)
            woven.append(replace(waiting.popleft(), seq=seq))
            taken.add(seq)
        if following:
            woven.append(following)
    return sorted(woven, key=lambda event: (event.launch, event.seq))


def still_valid(events: Sequence[Event], journal: Sequence[Event]) -> list[Event]:
    """Less those that a later launch went on without, as it did not know of them.

    They show by their numbers, which that launch gave out anew.
    """
    starts: dict[int, int] = {}
    for event in journal:
        if not event.is_rebuilt:
            starts[event.launch] = min(event.seq, starts.get(event.launch, event.seq))
    return [
        event
        for event in events
        if all(event.seq < start for launch, start in starts.items() if launch > event.launch)
    ]


def what(event: Event) -> tuple[int, int, int, str]:
    """What a rebuilt event shares with the one that it stands for."""
    return event.launch, event.block, event.trial, event.name


def _moment(event: Event) -> tuple[int, float]:
    return event.launch, event.time


def _number_after(before: Event | None, taken: set[int]) -> int:
    seq = before.seq if before else 0
    # A key is read up to a frame late, so its line can follow that of a later onset.
    if before and not before.by_ttl and seq + 1 in taken and seq - 1 not in taken:
        return seq - 1
    while seq in taken:
        seq += 1
    return seq
