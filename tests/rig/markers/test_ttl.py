import os
import select
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdlab.errors import TdlabError
from tdlab.rig.markers import ttl
from tests.rig.bench import ttl_settings, until

needs_pty = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
# 10 and 13 are what a terminal would translate; 17 and 19 what flow control would swallow.
CODES = [code for n in range(800) for code in (10, 20 + n % 3, 30, 40 + n % 8)]
CODES += [13, 17, 19, 7, 7, 127]


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


class Pty:
    """The far end of a serial line, under a name that survives being plugged in again."""

    def __init__(self, folder):
        self.link = folder / "box"
        self.plug()

    def plug(self):
        self.far, near = os.openpty()
        self.link.symlink_to(os.ttyname(near))
        os.close(near)

    def unplug(self):
        os.close(self.far)
        self.link.unlink()

    def read(self, count):
        data = b""
        while len(data) < count and select.select([self.far], [], [], 10)[0]:
            data += os.read(self.far, count - len(data))
        return data


@pytest.fixture
def pty(tmp_path):
    pty = Pty(tmp_path)
    yield pty
    pty.unplug()


def on_clock(pty, device):
    settings, clock = ttl_settings(port=str(pty.link), device=device), Clock()
    baud = ttl.box_for(settings).baud
    return ttl.PulseTrigger(settings, lambda: ttl.SerialPort(settings.port, baud), clock), clock


def frames(trigger, clock, count=3):
    for _ in range(count):
        clock.now += 1 / 60
        trigger.tick()


@needs_pty
@pytest.mark.parametrize(
    ("device", "baud", "greeting", "pulse"),
    [
        ("serial", 115200, [0], lambda code: [code, 0]),
        ("biosemi", 115200, [], lambda code: [code]),
        ("mmbt-s", 9600, [], lambda code: [code]),
        ("triggerbox", 9600, [0], lambda code: [code, 0]),
        ("triggerbox-plus", 2000000, [0], lambda code: [code, 0]),
        ("cedrus", 115200, [*b"mp", 10, 0, 0, 0], lambda code: [*b"mh", code, 0]),
    ],
)
def test_each_box_gets_its_bytes_over_800_trials(pty, device, baud, greeting, pulse):
    import termios

    if not hasattr(termios, f"B{baud}"):
        pytest.skip("this system's pseudo-terminals lack the rate")
    trigger, clock = on_clock(pty, device)
    assert termios.tcgetattr(pty.far)[5] == getattr(termios, f"B{baud}")
    assert list(pty.read(len(greeting))) == greeting
    frames(trigger, clock)
    for code in CODES:
        trigger.send(code)
        frames(trigger, clock)
        assert list(pty.read(len(pulse(code)))) == pulse(code)
    assert not select.select([pty.far], [], [], 0.05)[0]
    assert trigger.fault() is None


@given(
    device=st.sampled_from(["serial", "biosemi"]),
    steps=st.lists(st.tuples(st.floats(0, 0.03), st.none() | st.integers(1, 127)), max_size=16),
)
def test_pulses_keep_their_order_and_never_run_together(device, steps):
    clock, writes = Clock(), []
    port = SimpleNamespace(write=lambda message: writes.append((clock.now, message[0])))
    trigger = ttl.PulseTrigger(ttl_settings(device=device), lambda: port, clock)
    for wait, code in steps:
        clock.now += wait
        was_busy = trigger.busy
        trigger.send(code) if code else trigger.tick()
        if code and not was_busy:
            assert writes[-1] == (clock.now, code)
    frames(trigger, clock, 40)

    assert not trigger.busy
    assert [code for _, code in writes if code] == [code for _, code in steps if code]
    least = {"serial": 0.01, "biosemi": 0.018}[device]
    for (before, first), (after, second) in zip(writes, writes[1:], strict=False):  # noqa: RUF007
        assert after - before >= least - 1e-9
        assert device == "biosemi" or (first == 0) != (second == 0)


@needs_pty
@pytest.mark.parametrize("sends_meanwhile", [False, True])
def test_an_unplugged_box_is_a_fault_until_it_is_back(pty, sends_meanwhile):
    trigger, clock = on_clock(pty, "biosemi")
    pty.unplug()
    if sends_meanwhile:
        trigger.send(21)
    assert "Plug the trigger box in again" in trigger.fault()
    clock.now += 5
    assert trigger.fault()
    pty.plug()
    clock.now += 5
    assert trigger.fault() is None
    trigger.send(22)
    assert pty.read(1) == bytes([22])


@needs_pty
def test_a_lost_code_is_reported_even_if_the_box_is_back_by_then(pty):
    trigger, clock = on_clock(pty, "biosemi")
    pty.unplug()
    trigger.send(21)
    pty.plug()
    clock.now += 5
    assert trigger.fault()


@needs_pty
def test_a_box_that_takes_no_more_is_a_fault_and_never_a_wait(pty):
    trigger, clock = on_clock(pty, "cedrus")
    for _ in range(100_000):
        clock.now += 1
        trigger.send(21)
    assert trigger.fault()


@needs_pty
def test_closing_sends_what_is_queued_and_leaves_the_lines_low(pty):
    trigger = ttl.open_trigger(ttl_settings(port=str(pty.link)))
    keep_open = os.open(pty.link, os.O_RDONLY | os.O_NOCTTY)
    until(lambda: not trigger.busy)
    trigger.send(6)
    trigger.send(2)
    trigger.close()
    assert list(pty.read(5)) == [0, 6, 0, 2, 0]
    os.close(keep_open)


def test_the_parallel_port_gets_each_code_and_then_zero(monkeypatch):
    lines = []

    def driver(address):
        lines.append(address)
        return SimpleNamespace(setData=lines.append, readData=lambda: 0)

    stand_in = SimpleNamespace(parallel=SimpleNamespace(ParallelPort=driver))
    monkeypatch.setitem(sys.modules, "psychopy", stand_in)
    monkeypatch.setattr(sys, "platform", "linux")
    trigger = ttl.open_trigger(ttl_settings(port="0x378", device="parallel"))
    trigger.send(46)
    trigger.close()
    assert lines == ["0x378", 0, 46, 0]


def test_a_port_that_is_not_there_is_refused_with_a_remedy(tmp_path):
    with pytest.raises(TdlabError, match=r"cannot be opened.*Serial ports here"):
        ttl.open_trigger(ttl_settings(port=str(tmp_path / "nothing")))
