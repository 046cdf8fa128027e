"""Place events by LSL time, in an XDF file that holds the session's own marker streams."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from tdlab.errors import TdlabError
from tdlab.rig.markers.outlets import CODES, EVENTS
from tdlab.store.journal import Event
from tdlab.store.xdf import Stream
from tdlab.store.xdf.clocks import Times

from ..read.streams import LslRecording, marker_texts
from ..read.timeline import SPAN
from .placement import BY_STAMPS, NEAR, Placement

# A marker carries its event's own time, so it agrees with the journal to well within this.
SAME = 0.001
# How far from a marker two computers' clocks are still known to a millisecond.
REACH = 10.0
# Samples reach the recorder within this many seconds of their stamps, unless the clock is another.
DELIVERY = 5.0
MAX_RATE_ERROR = 0.02


def task_markers(streams: Sequence[Stream]) -> dict[str, list[Stream]]:
    """The marker streams of live sessions, by the session's uid."""
    found = defaultdict(list)
    for stream in streams:
        if stream.name in (CODES, EVENTS):
            found[stream.source_id.removeprefix(f"{stream.name}-")].append(stream)
    return found


def recorded_events(stream: Stream) -> list[Event | None]:
    """The copy of the journal in a `tdlab-events` stream; None for a line that is no event."""
    events: list[Event | None] = []
    for line in stream.texts:
        try:
            events.append(Event.parse(line))
        except ValueError:
            events.append(None)
    return events


def place_by_time(
    recording: LslRecording,
    markers: Sequence[Stream],
    events: Sequence[Event],
) -> Placement | None:
    """None if the recorder rewrote the markers' stamps, so that they name no journal time."""
    timeline = recording.timeline
    placement = Placement(recording, BY_STAMPS, "stamps", has_lsl_markers=True)
    placement.drift_ppm = (timeline.rate / recording.rate - 1) * 1e6
    by_code = defaultdict(list)
    for event in sorted(events, key=lambda event: event.time):
        by_code[event.code].append(event)

    # For each launch, and each journal time that a marker confirms: the recorder's clock less it.
    offsets: dict[int, dict[float, float]] = defaultdict(dict)
    for stream in markers:
        _check_clock(recording, stream)
        extra = _match(stream, by_code, placement, offsets)
        start = timeline.courses[0][1][0]
        placement.extra += [(stamp - start, code) for stamp, code in extra]
    # Both streams carry each marker.
    placement.extra = sorted({(round(float(at), 3), code) for at, code in placement.extra})
    if len(placement.extra) > 2 and not offsets:
        return None

    for launch, known in offsets.items():
        mine = [event for event in events if event.launch == launch]
        times = np.array([event.time for event in mine])
        marked, offset = np.array(sorted(known.items())).T
        found = timeline.locate(times + np.interp(times, marked, offset))
        known_clock = (_distance(times, marked) < REACH) | (np.abs(offset).max() < SAME)
        for event, where, trusted in zip(mine, found, known_clock, strict=True):
            if trusted and isinstance(where, float):
                placement.positions[event.seq] = where
            elif event.seq in placement.marked and isinstance(where, str):
                placement.reasons[event.seq] = where
    _check_overlap(recording, markers, placement)
    return placement


def _match(
    stream: Stream,
    by_code: Mapping[int, list[Event]],
    placement: Placement,
    offsets: dict[int, dict[float, float]],
) -> list[tuple[float, int]]:
    """Give each event its nearest marker, and return the markers that are left."""
    if stream.name == EVENTS:
        codes = [event.code if event else 0 for event in recorded_events(stream)]
    else:
        codes = [int(text) if text.isdecimal() else 0 for text in marker_texts(stream)]
    times = {code: [event.time for event in events] for code, events in by_code.items()}
    own, stamps, pairs = stream.own_stamps.tolist(), stream.stamps.tolist(), []
    for index, (code, time) in enumerate(zip(codes, own, strict=True)):
        after = bisect_left(times.get(code, []), time)
        for event in by_code.get(code, [])[max(after - 2, 0) : after + 2]:
            if abs(time - event.time) < NEAR:
                pairs.append((abs(time - event.time), index, event))
    # After a reboot, two launches share clock times. The one that most markers fit comes first.
    votes = Counter(event.launch for distance, _, event in pairs if distance <= SAME)
    pairs.sort(key=lambda pair: (pair[0] > SAME, -votes[pair[2].launch], pair[0]))
    used, taken = set(), set()
    for distance, index, event in pairs:
        if index in used or event.seq in taken or (distance > SAME and event.launch not in offsets):
            continue
        used.add(index)
        taken.add(event.seq)
        if distance > SAME:
            placement.shifted[event.seq] = own[index] - event.time
        else:
            offsets[event.launch][event.time] = stamps[index] - own[index]
    placement.marked |= taken
    return [marker for i, marker in enumerate(zip(stamps, codes, strict=True)) if i not in used]


def _distance(times: Times, marked: Times) -> Times:
    after = np.searchsorted(marked, times).clip(0, len(marked) - 1)
    before = np.maximum(after - 1, 0)
    return np.asarray(np.abs(times - marked[[before, after]]).min(axis=0))


def _check_clock(recording: LslRecording, markers: Stream) -> None:
    eeg = recording.stream
    if not len(markers.places):
        return
    hosts = {stream.info("hostname") for stream in (eeg, markers)} - {""}
    unsynchronized = [s for s in (eeg, markers) if not s.offsets]
    if len(hosts) > 1 and len(unsynchronized) == 2:
        raise _other_clock(recording, "they come from two computers, with no clock offsets")
    # A recorder writes what arrives as it arrives, so neighbours in the file are close in time.
    beside = np.searchsorted(eeg.places, markers.places)
    beside, stamps = beside[beside < len(eeg.places)], markers.stamps[beside < len(eeg.places)]
    if len(np.unique(beside)) >= 5:
        low, apart, high = np.percentile(stamps - eeg.stamps[beside], [25, 50, 75])
        if abs(apart) > DELIVERY + 3 * (high - low):
            raise _other_clock(recording, f"what arrived together is stamped {apart:,.1f} s apart")


def _check_overlap(
    recording: LslRecording, markers: Sequence[Stream], placement: Placement
) -> None:
    timeline = recording.timeline
    measurable = placement.positions and recording.n_samples > SPAN * recording.rate
    if measurable and abs(timeline.rate / recording.rate - 1) > MAX_RATE_ERROR:
        raise TdlabError(
            f"{recording.path}: the stream declares {recording.rate:g} Hz, but its samples came at "
            f"{timeline.rate:.1f} Hz. It loses samples all the time, or its rate is wrong."
        )
    # A trial's worth of markers can follow an amplifier's death, before the task pauses.
    if len(placement.marked) > 12 and not placement.positions:
        stamps = np.concatenate([stream.stamps for stream in markers])
        start, end = timeline.courses[0][1][0], timeline.courses[-1][1][-1]
        if (apart := max(stamps.min() - end, start - stamps.max())) > 12 * DELIVERY:
            raise _other_clock(recording, f"no marker lies within {apart:,.0f} s of a sample")


def _other_clock(recording: LslRecording, evidence: str) -> TdlabError:
    return TdlabError(
        f"{recording.path}: the markers are on another clock than {recording.stream.name!r}: "
        f"{evidence}. The amplifier's program must stamp its samples with LSL's clock."
    )
