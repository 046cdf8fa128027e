"""Send marker codes to the amplifier's trigger input: one pulse a code, never two at once."""

import os
import struct
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import serial
from serial.tools import list_ports

from tdlab.errors import TdlabError
from tdlab.rig.protocol import TtlLine
from tdlab.rig.settings import TtlSettings

REOPEN_SECONDS = 1.0
# Far more than a task sends at once; past it, codes would come too late to mean anything.
MAX_QUEUED = 16
# A working box takes each message within a few milliseconds, and none is longer than this.
MAX_UNSENT_BYTES = 6


@dataclass(frozen=True)
class Box:
    """How a trigger box is spoken to. docs/amplifier.md gives the source of each entry."""

    baud: int
    hold: float  # seconds that a code stays on the lines
    clears_itself: bool = False
    greeting: bytes = b"\0"
    encode: Callable[[int], bytes] = struct.Struct("B").pack


def box_for(settings: TtlSettings) -> Box:
    pulse_ms = round(settings.pulse * 1000)
    return {
        "serial": Box(settings.baud, settings.pulse),
        "parallel": Box(0, settings.pulse),
        "biosemi": Box(115_200, 0.008, clears_itself=True, greeting=b""),
        "mmbt-s": Box(9_600, 0.008, clears_itself=True, greeting=b""),
        "triggerbox": Box(9_600, settings.pulse),
        "triggerbox-plus": Box(2_000_000, settings.pulse),
        "cedrus": Box(
            115_200,
            pulse_ms / 1000,
            clears_itself=True,
            greeting=b"mp" + struct.pack("<I", pulse_ms),
            encode=lambda code: b"mh" + struct.pack("<H", code),
        ),
    }[settings.device]


class Port(Protocol):
    """Each method returns at once, or raises OSError."""

    def write(self, message: bytes) -> None: ...
    def probe(self) -> None: ...
    def close(self) -> None: ...


class SerialPort:
    def __init__(self, device: str, baud: int) -> None:
        try:
            self._serial = serial.Serial(device, baud, write_timeout=0, exclusive=True)
        except Exception as error:  # Also ValueError and termios.error, which are no OSErrors.
            raise OSError(str(error)) from error
        self._sending = b""

    def write(self, message: bytes) -> None:
        if sys.platform == "win32":
            # The write goes on in the background, from this very object, which must outlive it.
            self._sending = message
            written = self._serial.write(message)
        else:
            # Here pyserial's own write spins for ever on a full port when it has no timeout, and
            # with one it reports a byte as failed that went out just before a task switch.
            written = os.write(self._serial.fileno(), message)
        if written != len(message):
            raise OSError("the port takes no more data")

    def probe(self) -> None:
        # Asking fails once the device is unplugged.
        if self._serial.out_waiting > MAX_UNSENT_BYTES:
            raise OSError("the port takes no more data")

    def close(self) -> None:
        # Linux would wait up to 30 s for bytes that a stuck box never takes.
        with suppress(Exception):
            if self._serial.out_waiting:
                self._serial.reset_output_buffer()
        self._serial.close()


class ParallelPort:
    def __init__(self, address: str) -> None:
        from psychopy import parallel

        if sys.platform == "darwin" or parallel.ParallelPort is None:
            raise OSError("no parallel-port driver: Windows needs inpoutx64, and macOS has none")
        try:
            self._port = parallel.ParallelPort(address=address)
        except Exception as error:  # PsychoPy's drivers raise plain Exceptions, among others.
            raise OSError(str(error)) from error

    def write(self, message: bytes) -> None:
        self._port.setData(message[0])

    def probe(self) -> None:
        self._port.readData()

    def close(self) -> None:
        del self._port  # PsychoPy releases the port only so.


class NoTrigger:
    busy = False

    def send(self, code: int) -> None:
        pass

    def tick(self) -> None:
        pass

    def fault(self) -> str | None:
        return None

    def close(self) -> None:
        pass


class PulseTrigger:
    """Raises the lines, clears them and lets them rest, by the clock and without ever waiting.

    An amplifier sees a code only as a change from rest, so a code that comes during a pulse or
    its rest is queued.
    """

    def __init__(
        self,
        settings: TtlSettings,
        open_port: Callable[[], Port],
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self._settings, self._open_port, self._clock = settings, open_port, clock
        self._box = box_for(settings)
        self._queue: deque[int] = deque()
        self._clear_at: float | None = None
        self._free_at = 0.0
        self._port: Port | None = None
        self._cause = ""
        self._reopen_at: float | None = None
        self._open()

    @property
    def busy(self) -> bool:
        return bool(self._queue) or not self._at_rest()

    def send(self, code: int) -> None:
        if not self.busy:
            self._raise_lines(code)
        elif len(self._queue) >= MAX_QUEUED:
            self._fail("codes come faster than their pulses")
        elif self._port is not None:
            self._queue.append(code)
            self.tick()

    def tick(self) -> None:
        if self._clear_at is not None:
            if self._clock() >= self._clear_at and self._write(self._box.encode(0)):
                self._clear_at, self._free_at = None, self._clock() + self._settings.pulse
        elif self._queue and self._at_rest():
            self._raise_lines(self._queue.popleft())

    def fault(self) -> str | None:
        if self._port is not None:
            try:
                self._port.probe()
            except OSError as error:
                self._fail(str(error))
        # The first call after a failure never reopens, so that a lost code is always reported.
        elif self._reopen_at is not None and self._clock() >= self._reopen_at:
            self._reopen_at = None
            with suppress(OSError):
                self._open()
        if self._port is not None:
            return None
        if self._reopen_at is None:
            self._reopen_at = self._clock() + REOPEN_SECONDS
        return (
            f"Triggers do not reach {self._settings.port} ({self._cause}). "
            "Plug the trigger box in again, into the same socket."
        )

    def close(self) -> None:
        while self._port is not None and self.busy:
            self.tick()
            time.sleep(0.001)
        self._release()

    def _at_rest(self) -> bool:
        return self._clear_at is None and self._clock() >= self._free_at

    def _raise_lines(self, code: int) -> None:
        if self._write(self._box.encode(code)):
            end = self._clock() + self._box.hold
            if self._box.clears_itself:
                self._free_at = end + self._settings.pulse
            else:
                self._clear_at = end

    def _open(self) -> None:
        self._port = self._open_port()
        if self._box.greeting and self._write(self._box.greeting):
            self._free_at = self._clock() + self._settings.pulse

    def _write(self, message: bytes) -> bool:
        if self._port is not None:
            try:
                self._port.write(message)
            except OSError as error:
                self._fail(str(error))
        return self._port is not None

    def _fail(self, cause: str) -> None:
        # Queued codes are dropped: a late trigger is worse than a missing one.
        self._cause, self._clear_at = cause, None
        self._queue.clear()
        self._release()

    def _release(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            with suppress(OSError):
                port.close()


def open_trigger(settings: TtlSettings) -> TtlLine:
    """Open the trigger box; with no port, a trigger that does nothing."""
    if not settings.port:
        return NoTrigger()

    def open_port() -> Port:
        if settings.device == "parallel":
            return ParallelPort(settings.port)
        return SerialPort(settings.port, box_for(settings).baud)

    try:
        return PulseTrigger(settings, open_port)
    except OSError as error:
        raise TdlabError(
            f'ttl.port "{settings.port}" cannot be opened: {error}. {_remedy(settings)}'
        ) from error


def _remedy(settings: TtlSettings) -> str:
    if settings.device == "parallel":
        return (
            "On Linux, load ppdev, unload lp and join the group lp; on Windows, check the address."
        )
    ports = ", ".join(sorted(port.device for port in list_ports.comports())) or "none"
    return (
        "Plug the box in and close other programs that use it; on Linux, join the group dialout. "
        f"Serial ports here: {ports}."
    )
