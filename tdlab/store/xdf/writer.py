"""Write XDF 1.0 files, as specified at https://github.com/sccn/xdf/wiki/Specifications.

A file is a row of self-contained chunks, so whatever was written before a crash can be read.
Every sample keeps its own time stamp, on its source's clock; clock offsets map it to ours.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol
from xml.etree import ElementTree

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tdlab.store.xdf import BOUNDARY, NUMBER_FORMATS, STAMP_BYTES, Tag


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


@dataclass
class _Stream:
    layout: np.dtype[np.void] | None
    count: int = 0
    first: float = 0.0
    last: float = 0.0
    offsets: list[tuple[float, float]] = field(default_factory=list)


class XdfWriter:
    """Append chunks to an open binary file. The caller flushes and closes the file."""

    def __init__(self, file: Writable) -> None:
        self._file = file
        self._streams: dict[int, _Stream] = {}
        file.write(b"XDF:")
        self._chunk(Tag.FILE_HEADER, b'<?xml version="1.0"?><info><version>1.0</version></info>')

    def add_stream(self, header: str) -> int:
        """Declare a stream by its LSL description (`StreamInfo.as_xml()`); return its number."""
        number = len(self._streams) + 1
        self._streams[number] = _Stream(sample_layout(header))
        self._chunk(Tag.STREAM_HEADER, struct.pack("<I", number), header.encode())
        return number

    def add_samples(
        self, number: int, stamps: ArrayLike, values: NDArray[Any] | Sequence[Sequence[Any]]
    ) -> None:
        """Append samples, one row of `values` each. Strings may be `str` or UTF-8 `bytes`."""
        stream, times = self._streams[number], np.asarray(stamps, dtype=np.float64)
        if not len(times):
            return
        if stream.layout is None:
            body = b"".join(_text_sample(*sample) for sample in zip(times, values, strict=True))
        else:
            samples = np.empty(len(times), stream.layout)
            samples["stamp_bytes"], samples["stamp"], samples["values"] = STAMP_BYTES, times, values
            body = samples.tobytes()
        self._chunk(Tag.SAMPLES, struct.pack("<I", number), _length(len(times)), body)
        if not stream.count:
            stream.first = float(times[0])
        stream.last = float(times[-1])
        stream.count += len(times)

    def add_clock_offset(self, number: int, time: float, offset: float) -> None:
        """At `time` on the stream's own clock, adding `offset` gave the recorder's clock."""
        self._chunk(Tag.CLOCK_OFFSET, struct.pack("<Idd", number, time, offset))
        self._streams[number].offsets.append((float(time), float(offset)))

    def add_boundary(self) -> None:
        self._chunk(Tag.BOUNDARY, BOUNDARY)

    def finish(self) -> None:
        """Write the footers. A file without them was cut short."""
        for number, stream in self._streams.items():
            offsets = "".join(
                f"<offset><time>{time!r}</time><value>{value!r}</value></offset>"
                for time, value in stream.offsets
            )
            footer = (
                f'<?xml version="1.0"?><info><first_timestamp>{stream.first!r}</first_timestamp>'
                f"<last_timestamp>{stream.last!r}</last_timestamp>"
                f"<sample_count>{stream.count}</sample_count>"
                f"<clock_offsets>{offsets}</clock_offsets></info>"
            )
            self._chunk(Tag.STREAM_FOOTER, struct.pack("<I", number), footer.encode())

    def _chunk(self, tag: Tag, *parts: bytes) -> None:
        size = 2 + sum(map(len, parts))
        self._file.write(b"".join((_length(size), struct.pack("<H", tag), *parts)))


def sample_layout(header: str) -> np.dtype[np.void] | None:
    """One sample of this stream as it lies on disk; None for strings, whose lengths vary."""
    info = ElementTree.fromstring(header)
    kind = info.findtext("channel_format", "")
    if kind == "string":
        return None
    values = ("values", NUMBER_FORMATS[kind], (int(info.findtext("channel_count", "")),))
    return np.dtype([("stamp_bytes", "u1"), ("stamp", "<f8"), values])


def _length(value: int) -> bytes:
    """XDF's variable-length integer: how many bytes follow (1, 4 or 8), then the number."""
    width = 1 if value < 2**8 else 4 if value < 2**32 else 8
    return bytes([width]) + value.to_bytes(width, "little")


def _text_sample(stamp: float, texts: Sequence[str | bytes]) -> bytes:
    encoded = (text.encode() if isinstance(text, str) else text for text in texts)
    return struct.pack("<Bd", STAMP_BYTES, stamp) + b"".join(_length(len(t)) + t for t in encoded)
