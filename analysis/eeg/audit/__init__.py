"""Does a session's recording match its journal?"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from tdlab.errors import TdlabError
from tdlab.rig.faults import faults_in
from tdlab.rig.markers.codes import SESSION_CODES
from tdlab.rig.recorder.recorded import journal_lines
from tdlab.rig.settings import EegSettings
from tdlab.session.restoring import played_twice
from tdlab.settings import load_settings, with_stored
from tdlab.store.joining import still_valid
from tdlab.store.journal import Event, readable_events
from tdlab.store.session import INFO, Session
from tdlab.store.xdf import Stream
from tdlab.task.codes import PRACTICE
from tdlab.task.design import task_of
from tdlab.task.task import Task
from tdlab.words import counted, listed

from ..align import Alignment, align_what_fits
from ..align.placement import Placement, TriggersAndStamps
from ..read.streams import LslRecording, is_signal
from ..read.timeline import Gap, build_timeline
from ..settings import Erp, ErpSettings, with_recorded_names
from ..trials import PlacedTrial, judge_trials

# Nothing that is analysed happens from one of these to the next event.
RESTS = ("session_start", "session_end", "pause", "block_end")


@dataclass
class FileAudit:
    name: str
    method: str
    rate: float
    seconds: float
    drift_ppm: float | None
    matched: int
    extra: int
    shifted: int
    gaps: int
    lost_seconds: float
    comparison: TriggersAndStamps | None  # where it holds both triggers and LSL markers
    # How far an onset may lie from its sample for unsteady stamps, where that is over a sample.
    doubt_seconds: float


@dataclass
class Audit:
    """`losses` and `notes` are sentences. A note is worth knowing, but costs no data."""

    passed: bool = False
    simulated: bool = False
    losses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: list[FileAudit] = field(default_factory=list)
    events: int = 0  # that should have a marker
    missing: int = 0
    void_lags: set[int] = field(default_factory=set)  # the launches whose display lag is not used
    # Usable and played trials, in "all trials" and each FRN cell. Empty for the affect task.
    cells: dict[str, tuple[int, int]] = field(default_factory=dict)


def audit_session(
    session: Session,
    settings: EegSettings | None = None,
    alignment: Alignment | None = None,
    erp: Erp | None = None,
    *,
    is_measured: bool = False,
) -> Audit:
    """Match each event to the recordings. A recording that is refused is a loss, not an error.

    The EEG is also cleaned as `erp` will clean it, unless that `is_measured` already.
    """
    alignment = alignment or align_what_fits(session, settings)
    audit = Audit(False, alignment.simulated, [*alignment.refused], [*alignment.notes])
    _check_markers(audit, alignment)
    if not session.is_scan:
        stored, source = session.rig.get("erp", {}), str(session.folder / INFO)
        erp = with_stored(erp or load_settings(ErpSettings).erp, stored, source)
        _check_trials(audit, session, alignment, erp)
        if not is_measured and any(usable for usable, _ in audit.cells.values()):
            _try_cleaning(audit, session, alignment, erp)
    else:
        unplaced = [e for e in _essential(alignment.events) if e.seq in alignment.left_out]
        for reason in Counter(alignment.left_out[e.seq] for e in unplaced if alignment.onsets):
            some = [event for event in unplaced if alignment.left_out[event.seq] == reason]
            audit.losses.append(
                f"{counted(len(some), 'event')} not placed ({reason}): {_list(some)}."
            )
    for placement in alignment.placements:
        _check_file(audit, placement, alignment, session)
    audit.losses += played_twice(session, alignment.events)
    _note_faults(audit, alignment.events)
    # Every path starts with the folder, which the reader knows.
    audit.losses, audit.notes = (
        [_within(session, line) for line in lines] for lines in (audit.losses, audit.notes)
    )
    audit.passed = not audit.losses
    return audit


def _note_faults(audit: Audit, events: Sequence[Event]) -> None:
    faults = faults_in(events)
    if unlocked := [(block, trial) for block, trial in faults.unlocked if block]:
        named = _phrases(f"block {block}, trial {trial}" for block, trial in unlocked)
        audit.notes.append(
            f"In {counted(len(unlocked), 'trial')}, flips did not keep to the screen's refresh, "
            f"so the onsets may be a frame off: {named}."
        )
    for fault in (fault for fault in faults.logged if fault.overridden):
        audit.notes.append(f"The experimenter went on despite this: {fault.reason}")


def _check_markers(audit: Audit, alignment: Alignment) -> None:
    placements = alignment.placements
    marked = {seq for placement in placements for seq in placement.marked}
    by_time = {seq for p in placements if p.has_lsl_markers for seq in p.marked}
    lsl_launches = {event.launch for event in alignment.events if event.seq in by_time}
    expected = [
        e for e in alignment.events if e.by_ttl or e.launch in lsl_launches or e.seq in marked
    ]
    missing = [event for event in expected if event.seq not in marked]
    audit.events, audit.missing = len(expected), len(missing)
    if not alignment.onsets:
        return
    if lost := _essential(missing):
        placed = sum(event.seq in alignment.onsets for event in lost)
        saved = f" The markers around them still place {placed}." if placed else ""
        audit.losses.append(f"{counted(len(lost), 'marker')} missing: {_list(lost)}.{saved}")
    elif missing:
        audit.notes.append(
            f"{counted(len(missing), 'marker')} missing, of no trial: {_list(missing)}."
        )


def _check_trials(audit: Audit, session: Session, alignment: Alignment, erp: Erp) -> None:
    erp = with_recorded_names(erp, alignment.recordings)
    named_bad = erp.bad_channels_of(session.info.participant)
    trials = judge_trials(
        session, alignment, -erp.epoch[0], erp.epoch[1], named_bad, erp.reference
    ).trials
    audit.cells["all trials"] = (sum(not placed.reason for placed in trials), len(trials))
    for name, condition in task_of(session).conditions.items():
        reasons = [p.reasons[condition.event] for p in trials if condition.holds(p.trial.cells)]
        audit.cells[name.replace("_", " ")] = (reasons.count(""), len(reasons))
    for reason in Counter(p.reason for p in trials if p.reason and alignment.onsets):
        lost = [placed for placed in trials if placed.reason == reason]
        named = _phrases(map(_lost_part, lost))
        audit.losses.append(f"{counted(len(lost), 'trial')} lost ({reason}): {named}.")


def _lost_part(placed: PlacedTrial) -> str:
    lost = [name for name, reason in placed.reasons.items() if reason]
    only = f" (only the {lost[0]}'s epoch)" if len(lost) == 1 < len(placed.reasons) else ""
    return f"block {placed.trial.block}, trial {placed.trial.trial}{only}"


def _try_cleaning(audit: Audit, session: Session, alignment: Alignment, erp: Erp) -> None:
    from ..clean.person import check_enough_is_kept, clean_person

    try:
        quality = clean_person(session, alignment, erp).quality
    except TdlabError as error:
        audit.losses.append(f"The FRN cannot be measured: {error}.")
        audit.cells = {cell: (0, played) for cell, (_, played) in audit.cells.items()}
        return
    if bad := ", ".join(f"{name} ({fault})" for name, fault in quality.bad_channels.items()):
        audit.notes.append(f"The analysis will do without these bad channels: {bad}.")
    try:
        check_enough_is_kept(quality, erp)
    except TdlabError as error:
        audit.notes.append(f"For eyes or movement, `erp` will leave this person out: {error}.")


def _check_file(audit: Audit, placement: Placement, alignment: Alignment, session: Session) -> None:
    recording, events = placement.recording, alignment.events
    name, rate = recording.path.relative_to(session.folder).as_posix(), recording.rate
    lost = sum(max(gap.seconds or 0.0, 0.0) for gap in recording.gaps)
    audit.files.append(
        FileAudit(
            name,
            placement.method,
            rate,
            recording.n_samples / rate,
            placement.drift_ppm,
            matched=len(placement.marked),
            extra=len(placement.extra),
            shifted=len(placement.shifted),
            gaps=len(recording.gaps),
            lost_seconds=lost,
            comparison=placement.comparison,
            doubt_seconds=(doubt := _doubt(placement)),
        )
    )
    audit.notes += [f"{name}: {note}." for note in (*recording.notes, *placement.notes)]
    audit.void_lags |= placement.void_lags
    if (compared := placement.comparison) and (compared.missing or compared.shifted):
        audit.notes.append(
            f"{name}: of the triggers, {compared.missing} are missing and {compared.shifted} "
            "shifted. The LSL markers and the other triggers place those onsets."
        )
    if doubt:
        audit.notes.append(
            f"{name}: the amplifier's time stamps are unsteady, so the onsets that they place may "
            f"be off by up to {doubt * 1000:.1f} ms, and a loss shorter than that does not show. "
            "TTL triggers would mend both."
        )
    if extra := placement.extra:
        named = _phrases(f"code {code} at {at:.1f} s" for at, code in extra)
        audit.notes.append(
            f"{name}: {counted(len(extra), 'extra marker')}, never epoched: {named}."
        )
    if shifted := [event for event in events if event.seq in placement.shifted]:
        worst = max(placement.shifted.values(), key=abs) * 1000
        (audit.losses if _essential(shifted) else audit.notes).append(
            f"{name}: {counted(len(shifted), 'marker')} shifted, by up to {worst:+.1f} ms: "
            f"{_list(shifted)}. The journal's times are used."
        )
    placed = sorted(
        ((placement.samples[e.seq], e) for e in events if e.seq in placement.samples),
        key=lambda pair: pair[0],
    )
    _check_gaps(audit, name, recording.gaps, rate, placed)
    if not (session.is_scan or placement.has_lsl_markers) and (
        unlogged := _trials_after_a_crash(placement, placed, events, task_of(session))
    ):
        audit.losses.append(
            f"{name}: its triggers show {counted(unlogged, 'finished trial')} after the journal's "
            "last line of a launch, and no copy holds them. A resume plays them again, with "
            "outcomes that the person has seen."
        )
    if isinstance(recording, LslRecording):
        _check_streams(audit, name, recording, placed, session)
        if unknown := _not_in_journal(recording.others, session.info.uid, events):
            audit.losses.append(
                f"{name}: it holds {counted(len(unknown), 'event')} that the journal lacks or "
                f"gives otherwise: {_list(unknown)}. `tdlab audit --restore` mends the journal."
            )


def _trials_after_a_crash(
    placement: Placement, placed: Sequence[tuple[int, Event]], events: Sequence[Event], task: Task
) -> int:
    """How many feedbacks' triggers follow the last event of a launch that did not end."""
    options = (option for state in task.states.values() for option in state.options.values())
    feedbacks = {outcome.code for option in options if option.ends for outcome in option.outcomes}
    last = {event.launch: event for event in events}
    rate, count = placement.recording.rate, 0
    for (start, event), (stop, _) in pairwise([*placed, (placement.recording.n_samples, None)]):
        if event and event is last[event.launch] and event.name != "session_end":
            codes = [code for at, code in placement.extra if start < at * rate < stop]
            # The very last may have gone out in the instant of the crash, which is no loss.
            count += sum(code in feedbacks for code in codes[:-1])
    return count


def _doubt(placement: Placement) -> float:
    recording, compared = placement.recording, placement.comparison
    uses_stamps = compared.missing if compared else placement.route == "stamps"
    if not (isinstance(recording, LslRecording) and placement.samples and uses_stamps):
        return 0.0
    doubt = recording.timeline.resolution
    return doubt if doubt > 1 / recording.rate else 0.0


def _check_gaps(
    audit: Audit, name: str, gaps: Sequence[Gap], rate: float, placed: Sequence[tuple[int, Event]]
) -> None:
    before = np.searchsorted([sample for sample, _ in placed], [gap.sample for gap in gaps]) - 1
    busy = [
        0 <= k < len(placed) - 1 and placed[k][1].name not in RESTS and placed[k][1].block > 0
        for k in before
    ]
    for lines, when, wanted in ((audit.losses, "during", True), (audit.notes, "outside", False)):
        if some := [gap for gap, flag in zip(gaps, busy, strict=True) if flag == wanted]:
            named = _phrases(
                f"{'' if gap.seconds is None else f'{gap.seconds:.3f} s '}"
                f"at {gap.sample / rate:.1f} s"
                for gap in some
            )
            lines.append(f"{name}: {counted(len(some), 'gap')} {when} the trials: {named}.")


def _check_streams(
    audit: Audit,
    name: str,
    recording: LslRecording,
    placed: Sequence[tuple[int, Event]],
    session: Session,
) -> None:
    during = [sample for sample, event in placed if _essential([event])]
    if not during:
        return
    first, last = recording.stream.stamps[[during[0], during[-1]]]
    # The affect task's physiology may come from several devices; it needs them all.
    lines = audit.losses if session.is_scan else audit.notes
    others = [stream for stream in recording.others if is_signal(stream)]
    for title in dict.fromkeys(stream.name for stream in others):
        parts = [s for s in others if s.name == title and len(s.places)]
        spans = [
            times[[0, -1]].clip(first, last)
            for part in parts
            for _, times in build_timeline(part.stamps, part.rate).courses
        ]
        lacking = last - first - sum(end - start for start, end in spans)
        if lacking > 0.1 and title != recording.stream.name:
            lines.append(f"{name}: the stream {title!r} lacks {lacking:.1f} s of the session.")


def _essential(events: Iterable[Event]) -> list[Event]:
    """Those of the trials that count."""
    return [event for event in events if event.name not in SESSION_CODES and event.code != PRACTICE]


def _list(events: Iterable[Event]) -> str:
    return _phrases(
        f"{event.name} of block {event.block}, trial {event.trial}" if event.trial else event.name
        for event in events
    )


def _phrases(items: Iterable[str]) -> str:
    return listed(items, 4, "; ")


def _within(session: Session, line: str) -> str:
    return line.replace(str(session.folder / "_")[:-1], "") if session.folder.parts else line


def _not_in_journal(streams: Sequence[Stream], uid: str, journal: Sequence[Event]) -> list[Event]:
    """The events of a recording's copy that the journal lacks, or tells otherwise."""
    known = {event.seq: event for event in journal}
    copy = still_valid(readable_events(journal_lines(streams, uid)), journal)
    return [event for event in copy if known.get(event.seq) != event]
