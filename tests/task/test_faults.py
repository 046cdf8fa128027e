"""Pauses for a dead signal, and the way past them, on the virtual rig."""

import pytest

from tdlab.rig.faults import faults_in
from tdlab.rig.virtual import virtual_rig
from tdlab.store.journal import Event
from tdlab.task.design import Design
from tdlab.task.enrolment import enrol
from tdlab.task.log.verification import verify
from tdlab.task.play.launch import play
from tdlab.task.play.player import Participant
from tdlab.task.play.summary import summarise
from tests.people import Guesser, task_with

DEAD = "30 of 32 channels are saturated."
MENDED_AFTER = 60


class Room(Participant):
    """The signal dies and returns at the cues of the trials in `turns`, or a minute into a pause.

    `presses` are made in the first pause. With `in_break`, it is back for a while there.
    """

    def __init__(self, design, turns, presses=(), in_break=False):
        super().__init__(design, Guesser())
        self.turns, self.presses, self.in_break = turns, list(presses), in_break
        self.rig, self.last = None, Event("none", 0, 0.0)
        self.is_dead, self.screens = False, set()

    def observe(self, event):
        self.last = event
        self.is_dead ^= (event.name, event.block) == ("cue", 1) and event.trial in self.turns
        super().observe(event)

    def paused_for(self, reason):
        return self.rig.now() - self.last.time if self.last.fields.get("reason") == reason else 0

    def lapses(self):
        self.is_dead &= self.paused_for("signal") < MENDED_AFTER
        if self.in_break and self.paused_for("break"):
            self.in_break = False
            return {}
        return {"signal": DEAD} if self.is_dead else {}

    def respond(self, names):
        if self.paused_for("signal") or self.paused_for("recording"):
            return (self.presses.pop(0), 0.1) if self.presses and self.presses[0] in names else None
        if self.in_break and self.paused_for("break"):
            return None
        return super().respond(names)


def played(data, *happenings, recording=lambda room: None, **options):
    task = task_with(task={"blocks": 1, "trials_per_block": 8})
    session = enrol(data, "01", task, seed=3)
    room = Room(Design.of(session), *happenings, **options)
    with virtual_rig(session, room) as rig:
        show = rig.show
        rig.show = lambda screen, at=None, code=None: room.screens.add(screen) or show(screen, at)
        room.rig, rig.lapses, rig.fault = rig, room.lapses, lambda: recording(room)
        play(rig, Design.of(session))
    assert "all 8" in verify(session)
    return session, [getattr(screen[0], "text", "") for screen in room.screens if screen]


def pauses(session):
    return [(f.event.trial, f.overridden) for f in faults_in(session.events()).logged]


def test_a_dead_signal_pauses_before_the_next_trial_says_why_and_goes_on_by_itself(tmp_path):
    session, texts = played(tmp_path, [2])
    events = [event for event in session.events() if event.block == 1]
    assert [event.name for event in events[12:16]] == ["feedback", "pause", "resume", "start_pair"]
    assert events[13].fields == {"reason": "signal", "fault": DEAD}
    assert events[14].time - events[13].time == pytest.approx(MENDED_AFTER, abs=1)
    assert any(DEAD in text and "press P" in text for text in texts)
    assert summarise(session)["Faults"] == f"paused at block 1, trial 3: {DEAD}"


@pytest.mark.parametrize("presses", [["space"] * 9, ["p"], ["p", "space"] * 3])
def test_neither_the_advance_key_nor_one_slip_overrides_a_fault(tmp_path, presses):
    assert pauses(played(tmp_path, [2], presses)[0]) == [(3, False)]


def test_an_override_is_logged_and_holds_until_the_fault_has_cleared_and_come_again(tmp_path):
    session, _ = played(tmp_path, [1, 6, 7], ["p", "p"])
    assert pauses(session) == [(2, True), (8, False)]


def test_a_fault_that_clears_and_comes_again_within_a_break_pauses_again(tmp_path):
    session, _ = played(tmp_path, [1], ["p", "p"], in_break=True)
    assert pauses(session) == [(2, True), (6, False)]


def test_a_recording_that_has_stopped_cannot_be_overridden(tmp_path):
    def recording(room):
        is_due = (room.last.name, room.last.trial) in (("feedback", 3), ("pause", 4))
        return "Silent." if is_due and room.paused_for("recording") < 9 else None

    session, texts = played(tmp_path, [], ["p", "p"], recording=recording)
    pause, resume = [event for event in session.events() if event.trial == 4][:2]
    assert pauses(session) == [(4, False)] and resume.time - pause.time >= 9
    assert "Please wait for the experimenter\n\nSilent." in texts


def test_a_trial_that_was_played_again_is_marked_by_its_last_go():
    def go(trial, *marks):
        fields = [{"dropped": 0} | ({"vsync": False} if mark else {}) for mark in marks]
        return [Event(name, 10, 0.0, 1, trial, f) for name, f in zip("ab", fields, strict=True)]

    events = go(1, False, True) + go(1, False, False) + go(2, False, False) + go(2, True, False)
    assert faults_in(events).unlocked == [(1, 2)]
