"""What the task and its recorder process tell each other.

The job goes out on the command line. The state comes back through a file that both have mapped
into memory: unlike a pipe it never fills up or blocks, needs no thread to read on Windows, and
still works on a full disk.
"""

import json
import mmap
import struct
import zlib
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from tdlab.rig.recorder.sources import Identity, Wanted

BOARD_BYTES = 2**18
_PREFIX = struct.Struct("<II")  # the text's length and checksum


@dataclass(frozen=True)
class Job:
    folder: str | None  # None watches the amplifier and writes nothing
    launch: int
    network: str
    max_silence: float
    amplifier: Wanted
    markers: list[str]  # source IDs
    others: list[str]  # names
    eeg: dict[str, Any]  # the [eeg] table

    def text(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def parse(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(**fields | {"amplifier": Wanted(**_with_identity(fields["amplifier"]))})


@dataclass(frozen=True)
class RecorderState:
    time: float  # time.monotonic(), which all processes of a computer share
    fault: str | None
    summary: str
    bad_channels: list[str] = field(default_factory=list)
    identity: Identity | None = None  # the amplifier's, once found
    signal_fault: str | None = None


class Board:
    """The recorder's latest state, on a file of BOARD_BYTES."""

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, BOARD_BYTES)

    def post(self, state: RecorderState) -> None:
        text = json.dumps(vars(state), default=vars).encode()
        self._memory[: _PREFIX.size + len(text)] = _PREFIX.pack(len(text), zlib.crc32(text)) + text

    def read(self) -> RecorderState | None:
        """None before the first post, and in the middle of one."""
        length, checksum = _PREFIX.unpack_from(self._memory)
        text = self._memory[_PREFIX.size : _PREFIX.size + length]
        if not text or zlib.crc32(text) != checksum:
            return None
        return RecorderState(**_with_identity(json.loads(text)))

    def close(self) -> None:
        self._memory.close()


def _with_identity(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"identity": fields["identity"] and Identity(**fields["identity"])}
