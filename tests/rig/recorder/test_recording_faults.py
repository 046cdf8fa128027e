"""One real session, played through X, in which everything goes wrong in turn."""

import csv
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from tdlab.analysis.eeg.align import align_what_fits
from tdlab.analysis.eeg.audit import audit_session
from tdlab.analysis.eeg.trials import place_trials
from tdlab.rig.display.xvfb import xvfb
from tdlab.store.session import open_session
from tests.rig.bench import read, until
from tests.rig.sender import start_sender

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Xvfb")
MAX_SILENCE = 1.0


class Ordeal:
    def __init__(self, driver):
        self.driver = driver

    def recorder(self):
        children = psutil.Process(self.driver.process.pid).children()
        return next(child for child in children if "tdlab.rig.recorder.process" in child.cmdline())

    def count(self, name):
        return len(self.driver.named(name))

    def play_to(self, name, **how):
        before = self.count(name)
        self.driver.play(lambda: self.count(name) > before, timeout=90, **how)
        assert self.driver.process.poll() is None, self.driver.output

    def idle(self, seconds):
        end = time.monotonic() + seconds
        self.driver.play(lambda: time.monotonic() > end, answer=False)

    def hold_next_trial(self):
        """Finish a trial, and leave the next at its first choice while the last epoch ends."""
        self.play_to("feedback")
        self.idle(1.0)
        self.driver.play(lambda: self.driver.events[-1]["event"] == "start_pair", answer=False)
        return self.driver.events[-1]["trial"]

    def suffer(self, strike, heal):
        """Strike during a trial, and heal once the task has paused."""
        trial, said, seen = self.hold_next_trial(), len(self.driver.output), len(self.driver.events)
        strike()
        self.idle(1.3 * MAX_SILENCE)
        self.driver.play(lambda: "Waiting:" in self.driver.output[said:], timeout=90)
        self.idle(0.3)
        before_healing = self.driver.events[seen:]
        heal()
        self.driver.play(lambda: self.driver.events[-1]["event"] != "pause", timeout=90)
        return SimpleNamespace(trial=trial, events=before_healing, said=self.driver.output[said:])


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    from tests.driver import Driver, write_config

    folder, story = tmp_path_factory.mktemp("faults"), SimpleNamespace()
    config = write_config(
        folder / "lab.toml",
        task={"blocks": 1, "trials_per_block": 40},
        timing={"fixation": [0.12, 0.12], "feedback": 0.2},
        display={"clock_hz": 60},
        recording={"mode": "built-in", "max_silence": MAX_SILENCE},
    )
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv(
            "DISPLAY", stack.enter_context(xvfb("640x480"))
        )
        amplifiers = []

        def start_amplifier():
            amplifiers.append(stack.enter_context(start_sender("amplifier")))
            stack.callback(amplifiers[-1].kill)

        start_amplifier()
        start_amplifier()
        driver = stack.enter_context(Driver(folder / "data", "--config", config))
        ordeal = Ordeal(driver)
        driver.play(lambda: "2 LSL streams" in driver.output, timeout=120)
        story.twins = SimpleNamespace(
            said=driver.output, events=[*driver.events], files=[*driver.folder.glob("*.xdf")]
        )
        amplifiers.pop().kill()

        amplifier = psutil.Process(amplifiers[0].pid)
        story.frozen = ordeal.suffer(amplifier.suspend, amplifier.resume)
        story.unplugged = ordeal.suffer(amplifier.kill, start_amplifier)
        story.recorder = ordeal.suffer(lambda: ordeal.recorder().kill(), lambda: None)

        def limit_file(size):
            ordeal.recorder().rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

        story.disk = ordeal.suffer(
            # Partway into a chunk, as a disk that fills up stops.
            lambda: limit_file(max(driver.folder.glob("*.xdf")).stat().st_size + 1001),
            lambda: limit_file(psutil.RLIM_INFINITY),
        )

        recorder = ordeal.recorder()
        ordeal.play_to("feedback")
        driver.process.kill()
        until(lambda: not recorder.is_running() or recorder.status() == psutil.STATUS_ZOMBIE)
        story.finished = [event["trial"] for event in driver.named("feedback")]

    story.session = open_session(driver.folder)
    story.files = [read(path) for path in sorted(driver.folder.glob("*.xdf"))]
    trials = place_trials(story.session, align_what_fits(story.session, None))
    story.lost = {placed.trial.trial for placed in trials if placed.reason}
    story.audit = audit_session(story.session)
    return story


def paused_at_next_trial(fault):
    after = [event["event"] for event in fault.events]
    after = after[after.index("feedback") + 1 :]
    return after[0] == "pause" and fault.events[-1]["trial"] == fault.trial + 1


def is_unbroken(streams):
    return (np.diff(streams["amplifier"]["time_series"][:, 0]) == 1).all()


def test_two_streams_of_one_name_keep_the_session_from_starting(story):
    assert story.twins.said.count('"amplifier" (type EEG') == 2
    assert (story.twins.events, story.twins.files) == ([], [])


def test_a_frozen_amplifier_pauses_the_task_until_it_thaws(story):
    assert paused_at_next_trial(story.frozen)
    assert story.frozen.events[-1]["event"] == "pause"
    assert "sending no samples" in story.frozen.said
    assert story.frozen.trial not in story.lost
    assert is_unbroken(story.files[0])


def test_a_killed_amplifier_pauses_the_task_and_returns_in_a_further_file(story):
    assert paused_at_next_trial(story.unplugged)
    assert story.unplugged.events[-1]["event"] == "pause"
    assert "is gone" in story.unplugged.said
    assert "footer" in story.files[0]["amplifier"]
    assert is_unbroken(story.files[1])


def test_a_killed_recorder_is_restarted_and_the_markers_it_missed_are_reported(story):
    assert paused_at_next_trial(story.recorder)
    assert "The recorder stopped" in story.recorder.said
    assert len(story.files) == 3
    assert not story.audit.passed
    missing = next(loss for loss in story.audit.losses if "markers missing" in loss)
    assert f"trial {story.recorder.trial}" in missing


def test_a_full_disk_pauses_the_task_and_loses_no_sample(story):
    assert paused_at_next_trial(story.disk)
    assert story.disk.events[-1]["event"] == "pause"
    assert "Make room on the disk" in story.disk.said
    assert story.disk.trial not in story.lost
    assert is_unbroken(story.files[2])


def test_a_killed_task_leaves_a_closed_file_with_its_last_epoch(story):
    assert all("footer" in stream for stream in story.files[2].values())
    assert story.finished[-1] not in story.lost


def test_no_finished_trial_is_lost_and_only_those_that_were_struck_lack_eeg(story):
    journal = [event.trial for event in story.session.events() if event.name == "feedback"]
    assert journal == story.finished == list(range(1, len(journal) + 1))
    with (story.session.folder / "trials.csv").open(encoding="utf-8-sig") as file:
        table = [int(row["trial"]) for row in csv.DictReader(file)]
    # The last row comes after its feedback, which the kill cut short; a resume adds it.
    assert table in (journal, journal[:-1])
    assert story.lost == {story.unplugged.trial, story.recorder.trial}
