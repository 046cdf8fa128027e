"""A recorder with real marker outlets and amplifiers around it, without the task."""

import secrets
import threading
import time

import pyxdf

from tdlab.rig.lsl import connect
from tdlab.rig.recorder.modes import open_recording
from tdlab.rig.settings import RecordingSettings, RigSettings, TtlSettings
from tdlab.settings import load_settings, packaged
from tests.rig.sender import eeg_outlet, stream


def recording_settings(**changes):
    # A busy test machine can stall a process for longer than a lab's ever should.
    return RecordingSettings(
        **packaged("config", "recording")["recording"] | {"max_silence": 1.5} | changes
    )


def rig_settings(**recording):
    changes = {"recording": recording_settings(**recording)}
    return load_settings(RigSettings).model_copy(update=changes)


def ttl_settings(**changes):
    return TtlSettings(**packaged("config", "recording")["ttl"] | changes)


def until(condition, seconds=40):
    """Wait for a condition, and return its value."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.02)
    return value


def read(path):
    """A file's streams by name, as pyxdf reads them with nothing corrected."""
    streams, _ = pyxdf.load_xdf(path, synchronize_clocks=False, dejitter_timestamps=False)
    return {stream["info"]["name"][0]: stream for stream in streams}


class Bench:
    def __init__(self, folder):
        self.folder, self.uid, self.lsl = folder, secrets.token_hex(4), connect()
        self.codes, self.events = (
            self.lsl.StreamOutlet(
                self.lsl.StreamInfo(name, "Markers", 1, 0, kind, f"{name}-{self.uid}")
            )
            for name, kind in (("tdlab-codes", "int32"), ("tdlab-events", "string"))
        )
        self.recording = None
        self.stop, self._threads = threading.Event(), []

    def amplifier(self, name, *, kind="EEG", simulated=False, **how):
        outlet = eeg_outlet(name, kind=kind, simulated=simulated)
        self._threads.append(threading.Thread(target=stream, args=(outlet, self.stop), kwargs=how))
        self._threads[-1].start()

    def record(self, **changes):
        self.recording = open_recording(
            rig_settings(**changes), self.folder, 1, self.uid, self.codes.have_consumers
        )
        return self.recording

    def wait_ready(self):
        until(lambda: self.recording.fault() is None)

    def wait_fault(self, words):
        return until(lambda: words in (fault := self.recording.fault() or "") and fault)

    def files(self):
        return sorted(self.folder.glob("eeg*.xdf"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            if self.recording:
                self.recording.close()
        finally:
            self.stop.set()
            for thread in self._threads:
                thread.join()
            self.codes = self.events = self.recording = None
