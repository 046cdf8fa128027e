import json
import shutil
import sys
import time
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from tdlab.errors import TdlabError
from tdlab.rig.recorder.link import Job
from tdlab.rig.recorder.process import Recorder
from tdlab.rig.recorder.sources import Wanted
from tdlab.task.task import load_task
from tests.rig.bench import Bench, read, until
from tests.rig.sender import eeg_outlet


@pytest.fixture
def bench(tmp_path):
    (folder := tmp_path / "séance 1").mkdir()
    with Bench(folder) as bench:
        yield bench


def test_an_hour_and_800_trials_are_in_the_file_bit_for_bit(bench):
    rate, channels, rng = 250, 34, np.random.default_rng(1)
    # Any bit pattern at all: NaNs with payloads, infinities, subnormals and negative zero too.
    bits = rng.integers(0, 2**32, (3600 * rate, channels), dtype=np.uint32)
    bits[0, :3] = 0x80000000, 0x7F800000, 1
    outlet = eeg_outlet("amplifier", channels, rate)
    recording = bench.record()
    until(outlet.have_consumers)
    bench.wait_fault("sending no samples")
    stamps = bench.lsl.local_clock() + np.arange(len(bits)) / rate + rng.uniform(0, 1e-3, len(bits))
    marker_stamps = np.sort(rng.uniform(stamps[0], stamps[-1], 800 * 6))
    codes = rng.integers(1, 128, len(marker_stamps))
    lines = [
        json.dumps({"seq": n, "cue": "é" * (n % 300)}, ensure_ascii=False) for n in range(4800)
    ]

    # A minute at a time, for LSL's buffers hold only six.
    for minute, markers in zip(
        np.split(np.arange(len(bits)), 60), np.split(np.arange(len(codes)), 60), strict=True
    ):
        outlet.push_chunk(bits[minute].view(np.float32), stamps[minute].tolist())
        for n in markers:
            bench.codes.push_sample([int(codes[n])], marker_stamps[n])
            bench.events.push_sample([lines[n]], marker_stamps[n])
        until(lambda m=minute: bench.files()[0].stat().st_size > m[0] * (channels * 4 + 9))
    until(lambda: bench.files()[0].stat().st_size > len(bits) * (channels * 4 + 9))
    recording.close()
    del outlet

    (path,) = bench.files()
    streams = read(path)
    assert np.array_equal(streams["amplifier"]["time_series"].view(np.uint32), bits)
    assert np.array_equal(streams["amplifier"]["time_stamps"], stamps)
    assert np.array_equal(streams["tdlab-codes"]["time_series"][:, 0], codes)
    assert [row[0] for row in streams["tdlab-events"]["time_series"]] == lines
    for name in ("tdlab-codes", "tdlab-events"):
        assert np.array_equal(streams[name]["time_stamps"], marker_stamps)
    for stream in streams.values():
        assert int(stream["footer"]["info"]["sample_count"][0]) == len(stream["time_stamps"])
        assert len(stream["clock_values"]) >= 1


def test_a_real_session_waits_for_a_real_amplifier_and_each_named_stream(bench):
    bench.amplifier("pretend", simulated=True)
    recording = bench.record(other_streams=["eyes"])
    assert recording.fault() == "The recorder is starting."
    fault = bench.wait_fault("No LSL stream")
    assert "simulated" in fault
    assert 'recording.network = "lab"' in fault
    assert bench.files() == []

    def spoil(samples):
        samples[:, 2] = 0
        return samples

    bench.amplifier("amplifier", change=spoil)
    bench.wait_fault('named "eyes"')
    bench.amplifier("eyes", kind="Gaze")
    bench.wait_ready()
    on_disk = read(bench.files()[0])
    assert list(on_disk) == ["amplifier", "tdlab-codes", "tdlab-events", "eyes"]
    assert len(on_disk["amplifier"]["time_stamps"]) > 0
    assert until(recording.bad_channels) == ["Cz (flat)"]
    assert "8 channels at 250 Hz" in recording.status()


def test_a_killed_recorder_has_written_all_but_the_last_second(bench):
    bench.amplifier("amplifier")
    recording = bench.record()
    bench.wait_ready()
    bench.codes.push_sample([42])
    marked = bench.lsl.local_clock()
    # By what the recorder says that it has done, not by the clock, so that load does not matter.
    since = time.monotonic() + 1
    until(lambda: recording._latest().time > since)
    recording.recorder.process.kill()
    recording.recorder.process.wait()
    streams = read(bench.files()[0])
    assert streams["tdlab-codes"]["time_series"].tolist() == [[42]]
    assert streams["amplifier"]["time_stamps"][-1] > marked
    assert "The recorder stopped" in recording.fault()


def test_a_hung_recorder_is_a_fault_and_is_then_replaced(bench, monkeypatch):
    bench.amplifier("amplifier")
    recording = bench.record()
    bench.wait_ready()
    psutil.Process(recording.recorder.process.pid).suspend()
    bench.wait_fault("does not answer")
    # The next recorder must keep to the first one's amplifier, with no name to go by.
    bench.amplifier("neighbour")
    with monkeypatch.context() as patch:
        patch.setattr("tdlab.rig.recorder.modes.HUNG_SECONDS", 0)
        bench.wait_fault("The recorder stopped")
    bench.wait_ready()
    assert [next(iter(read(path))) for path in bench.files()] == ["amplifier", "amplifier"]
    assert "restarted 1×" in recording.status()


def test_an_amplifier_on_another_clock_or_stuck_on_one_value_is_refused(bench):
    stuck = []
    bench.amplifier(
        "amplifier", clock_error=1.7e9, change=lambda s: np.zeros_like(s) if stuck else s
    )
    bench.record()
    bench.wait_fault("stamped by LSL's clock")
    assert bench.recording.signal_fault() is None
    stuck.append(True)
    assert "7 of 7 electrodes are flat" in until(bench.recording.signal_fault)


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_samples_that_the_disk_never_took_are_reported_at_the_end(bench):
    bench.amplifier("amplifier")
    recording = bench.record()
    bench.wait_ready()
    limit = bench.files()[0].stat().st_size
    psutil.Process(recording.recorder.process.pid).rlimit(psutil.RLIMIT_FSIZE, (limit, limit))
    bench.wait_fault("cannot be written")
    with pytest.raises(TdlabError, match=r"part01\.xdf could not be written"):
        recording.close()


def test_the_task_is_stopped_while_the_disk_still_has_room_for_the_journal(bench, monkeypatch):
    disk = SimpleNamespace(free=15e6)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    bench.amplifier("amplifier")
    eeg = load_task().settings.eeg.model_dump()
    job = Job(str(bench.folder), 1, "machine", 5.0, Wanted("amplifier"), [], [], eeg)
    recorder = Recorder(job)

    def fault():
        recorder.step()
        return recorder.state().fault or "none"

    until(lambda: "nearly full" in fault())
    disk.free = 1e9
    until(lambda: fault() == "none")
    recorder.close()


def test_with_another_recorder_the_task_waits_for_it_and_the_amplifier_is_watched(bench):
    bench.amplifier("amplifier")
    recording = bench.record(mode="lsl")
    assert recording.needs_confirmation
    until(lambda: "250 Hz" in recording.status())
    assert "No program is taking the markers" in recording.fault()
    inlet = bench.lsl.StreamInlet(bench.lsl.resolve_byprop("name", "tdlab-codes", timeout=30)[0])
    inlet.open_stream(30)
    bench.wait_ready()
    bench.stop.set()
    bench.wait_fault('"amplifier"')
    assert bench.files() == []


def test_a_simulated_session_records_its_own_amplifier_and_no_other(bench):
    bench.amplifier("real")
    recording = bench.record(simulated_amplifier=True)
    bench.wait_ready()
    assert recording.status().startswith("SIMULATED")
    recording.close()
    assert recording.simulator.child.ended
    assert list(read(bench.files()[0])) == ["tdlab-simulated-eeg", "tdlab-codes", "tdlab-events"]


@pytest.mark.parametrize(("mode", "asks"), [("none", False), ("ttl", True)])
def test_modes_without_lsl_start_nothing(bench, mode, asks):
    recording = bench.record(mode=mode)
    assert (recording.needs_confirmation, recording.fault(), bench.files()) == (asks, None, [])
