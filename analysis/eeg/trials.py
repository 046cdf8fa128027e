"""Where the letter task's trials lie in the recordings, and which of them can be epoched."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, Self

from tdlab.errors import TdlabError
from tdlab.rig.amplifier.faults import Fault
from tdlab.store.session import Session
from tdlab.task.trials import Trial, fold

from .align import Alignment, Onset
from .read.recording import Recording
from .read.signal_faults import FAULTY_SHARE

EPOCHED = ("cue", "feedback")


class PlacedTrial(NamedTuple):
    trial: Trial
    recording: int | None  # an index into `Alignment.recordings`
    cue: int | None  # the samples of the two onsets
    feedback: int | None
    reason: str  # why an epoch of it cannot be used; empty if both can
    epoch_reasons: tuple[str, ...]  # the same for each


class PlacedTrials(NamedTuple):
    trials: list[PlacedTrial]
    # The electrodes that are faulty so often that it costs less to do without them.
    bad_channels: dict[str, str]


class _Epoch(NamedTuple):
    lost: str  # why, whichever channels are used
    faults: dict[str, Fault]


def place_trials(
    session: Session, alignment: Alignment, before: float = 0.2, after: float = 0.6
) -> list[PlacedTrial]:
    """Each complete trial but the practice. It is usable if both its epochs are unbroken EEG."""
    return judge_trials(session, alignment, before, after).trials


def judge_trials(
    session: Session,
    alignment: Alignment,
    before: float,
    after: float,
    known_bad: Collection[str] = (),
) -> PlacedTrials:
    """As `place_trials`. A fault in a bad channel or in the EOG costs no epoch."""
    if session.info.task != "letters":
        raise TdlabError(f"{session.folder}: a session of the {session.info.task} task has no FRN.")
    trials = [trial for trial in fold(alignment.events) if trial.status == "complete"]
    epochs = [_epochs(trial, alignment, before, after) for trial in trials]
    bad = _often_faulty([epoch for pair in epochs for epoch in pair if not epoch.lost])
    eyes = {n for r in alignment.recordings for n, kind in r.faults.kinds.items() if kind == "eog"}
    placed = []
    for trial, pair in zip(trials, epochs, strict=True):
        reasons = tuple(_reason(epoch, {*bad, *known_bad, *eyes}) for epoch in pair)
        cue, feedback = (alignment.onsets.get(trial.events[name].seq) for name in EPOCHED)
        reason = next(filter(None, reasons), "")
        if cue and feedback:
            placed.append(PlacedTrial(trial, *cue, feedback.sample, reason, reasons))
        else:
            placed.append(PlacedTrial(trial, None, None, None, reason, reasons))
    return PlacedTrials(placed, bad)


def _epochs(trial: Trial, alignment: Alignment, before: float, after: float) -> list[_Epoch]:
    """Where the timing of one is in doubt, so is the other's."""
    seqs = [trial.events[name].seq for name in EPOCHED]
    reasons = [alignment.left_out[seq] for seq in seqs if seq in alignment.left_out]
    spans = (
        [] if reasons else [_Span.of(alignment, alignment.onsets[s], before, after) for s in seqs]
    )
    if reasons := reasons or [reason for span in spans if (reason := span.break_in_it())]:
        return [_Epoch(reasons[0], {})] * len(seqs)
    return [span.signal() for span in spans]


class _Span(NamedTuple):
    recording: Recording
    first: int
    last: int

    @classmethod
    def of(cls, alignment: Alignment, onset: Onset, before: float, after: float) -> Self:
        recording = alignment.recordings[onset.recording]
        first = onset.sample - round(before * recording.rate)
        return cls(recording, first, onset.sample + round(after * recording.rate))

    def break_in_it(self) -> str:
        recording, first, last = self
        if first < 0 or last >= recording.n_samples:
            return "its epoch runs past an end of the recording"
        if bisect_left(recording.gaps, (first + 1,)) != bisect_left(recording.gaps, (last + 1,)):
            return "its epoch spans a gap of the recording"
        return ""

    def signal(self) -> _Epoch:
        faults = self.recording.faults.during(self.first, self.last)
        if self.recording.faults.is_outage(self.first, self.last):
            return _Epoch(f"most channels are {_commonest(faults.values())}", {})
        return _Epoch("", faults)


def _often_faulty(epochs: Sequence[_Epoch]) -> dict[str, str]:
    counts = Counter(name for epoch in epochs for name in epoch.faults)
    return {
        name: _commonest(epoch.faults[name] for epoch in epochs if name in epoch.faults)
        for name, count in counts.items()
        if count > max(FAULTY_SHARE * len(epochs), 1)
    }


def _reason(epoch: _Epoch, unused: Collection[str]) -> str:
    faulty = (f"{name} is {fault!s}" for name, fault in epoch.faults.items() if name not in unused)
    return epoch.lost or next(faulty, "")


def _commonest(faults: Iterable[Fault]) -> str:
    return str(Counter(faults).most_common(1)[0][0])
