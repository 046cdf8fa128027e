"""Read XDF 1.0 files (https://github.com/sccn/xdf/wiki/Specifications), also damaged ones.

pyxdf decodes one sample at a time and holds every stream twice. This reader notes where each
sample lies, and gathers blocks of them on demand. The tests hold it to pyxdf's values.
"""

import math
import struct
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from tdlab.errors import TdlabError
from tdlab.files import check_size
from tdlab.store.xdf.clocks import Indices, Times, synchronize

MAX_RECORDING_BYTES = 32_000_000_000
MAX_CHUNK_BYTES = 256_000_000
MAX_HEADER_BYTES = 4_000_000
MAX_CHANNELS = 4096
MAX_STREAMS = 1000
WINDOW = 1 << 19  # bytes read at a time, which stay in the processor's cache
# Readers search for this signature to find their feet again in a damaged file.
BOUNDARY = bytes.fromhex("43A546DCCBF5410FB30ED5467383CBE4")
NUMBER_FORMATS = {
    "int8": "<i1",
    "int16": "<i2",
    "int32": "<i4",
    "int64": "<i8",
    "float32": "<f4",
    "double64": "<f8",
}
STAMP_BYTES = 8


class Tag(IntEnum):
    FILE_HEADER = 1
    STREAM_HEADER = 2
    SAMPLES = 3
    CLOCK_OFFSET = 4
    BOUNDARY = 5
    STREAM_FOOTER = 6


_OF_A_STREAM = {Tag.SAMPLES, Tag.STREAM_HEADER, Tag.CLOCK_OFFSET, Tag.STREAM_FOOTER}


@dataclass
class Stream:
    path: Path
    header: ElementTree.Element
    count: int  # of channels
    rate: float  # as declared; 0 for markers
    dtype: np.dtype[Any] | None  # None for text
    # Where each sample's values lie in the file, and its time on the source's own clock.
    places: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    own_stamps: Times = field(default_factory=lambda: np.empty(0))
    texts: list[str] = field(default_factory=list)  # the first channel of a text stream
    offsets: list[tuple[int, float, float]] = field(default_factory=list)  # place, time, offset
    closed: bool = False

    def info(self, key: str) -> str:
        return (self.header.findtext(key) or "").strip()

    @cached_property
    def width(self) -> int:
        """The bytes of a sample's values; 0 for text, whose length varies."""
        return 0 if self.dtype is None else self.count * self.dtype.itemsize

    @property
    def name(self) -> str:
        return self.info("name")

    @property
    def kind(self) -> str:
        return self.info("type")

    @property
    def source_id(self) -> str:
        return self.info("source_id")

    @property
    def labels(self) -> list[str]:
        return channel_labels(self.header)

    @property
    def simulated(self) -> bool:
        return self.info("desc/simulated").lower() == "true"

    @cached_property
    def stamps(self) -> Times:
        """Each sample's time on the recorder's clock."""
        return synchronize(self.own_stamps, self.places, self.offsets)

    def blocks(self, samples: slice = slice(None)) -> Iterator[NDArray[Any]]:
        """The stored numbers, some thousands of samples at a time, one row a sample."""
        return _gather(self.path, self.places[samples], np.dtype(self.dtype), self.count)

    def load(self) -> NDArray[Any]:
        return np.concatenate([np.empty((0, self.count), self.dtype), *self.blocks()])


@dataclass
class XdfFile:
    streams: list[Stream]
    damage: list[str]


def read_xdf(path: Path, only: str | None = None) -> XdfFile:
    """Every stream of a file, as far as it can be read. `damage` says what could not be.

    Given `only`, the streams of other names come without their samples, which is quicker.
    """
    check_size(path, MAX_RECORDING_BYTES)
    with path.open("rb", buffering=1 << 16) as file:
        # A recorder that died at its start leaves less than the four magic bytes.
        if not b"XDF:".startswith(file.read(4)):
            raise TdlabError(f'{path}: not an XDF file: it does not start with "XDF:".')
        scan = _Scan(path, file, only)
        scan.run()
    for number, stream in scan.streams.items():
        firsts, counts = np.array(scan.runs.pop(number), np.int64).reshape(-1, 2).T
        step = 1 + STAMP_BYTES + stream.width
        shifts = np.repeat(firsts - step * (np.cumsum(counts) - counts), counts)
        _read_stamps(stream, shifts + step * np.arange(len(shifts)))
    streams = list(scan.streams.values())
    if scan.torn or not streams or not all(stream.closed for stream in streams):
        scan.damage.append("the file was cut short: its recorder did not close it")
    return XdfFile(streams, scan.damage)


def channel_elements(header: ElementTree.Element) -> list[ElementTree.Element]:
    """One for each channel of a stream's description, empty where it does not say."""
    count = int(header.findtext("channel_count", ""))
    channels = header.findall("desc/channels/channel")[:count]
    return channels + [ElementTree.Element("channel")] * (count - len(channels))


def channel_labels(header: ElementTree.Element) -> list[str]:
    """Channels with no label go by their numbers, from 1."""
    labels = ((channel.findtext("label") or "").strip() for channel in channel_elements(header))
    return [label or str(number) for number, label in enumerate(labels, 1)]


def check_channel_count(path: Path, count: int) -> None:
    if count > MAX_CHANNELS:
        raise TdlabError(f"{path}: {count:,} channels are past the limit of {MAX_CHANNELS}.")


class _Scan:
    """One pass over the chunks."""

    def __init__(self, path: Path, file: BinaryIO, only: str | None) -> None:
        self.path, self.file, self.only = path, file, only
        self.streams: dict[int, Stream] = {}
        # For each run of evenly spaced samples: where it starts, and how many it has.
        self.runs: dict[int, array[int]] = {}
        self.damage: list[str] = []
        self.torn = False

    def run(self) -> None:
        start = self.file.tell()
        while head := self.file.read(1):
            try:
                size, used = _length(head + self.file.read(head[0] % 9), 0)
                if not 2 <= size <= MAX_CHUNK_BYTES:
                    raise ValueError("impossible chunk size")
                content = self.file.read(size)
                # A damaged size also runs past the end, but a boundary then follows it.
                if len(content) < size and BOUNDARY in content:
                    raise ValueError("chunk runs past the end")
                self._take(content, start + used, size)
                self.torn = len(content) < size
                start += used + size
            except (ValueError, LookupError, struct.error, ElementTree.ParseError):
                resumed = self._next_boundary(start)
                if resumed is None:
                    self.torn = True
                    return
                self.damage.append(f"bytes {start:,} to {resumed:,} are damaged")
                start = self.file.seek(resumed)

    def _take(self, content: bytes, place: int, size: int) -> None:
        (tag,) = struct.unpack_from("<H", content)
        if tag not in _OF_A_STREAM:
            return
        (number,) = struct.unpack_from("<I", content, 2)
        if tag == Tag.SAMPLES:
            if self.only is None or self.only == self.streams[number].name:
                self._take_samples(number, content, place, size)
        elif tag == Tag.CLOCK_OFFSET:
            time, offset = struct.unpack_from("<dd", content, 6)
            self.streams[number].offsets.append((place, time, offset))
        elif tag == Tag.STREAM_FOOTER:
            self.streams[number].closed = True
        elif number in self.streams:
            raise ValueError("a stream is declared twice")
        else:
            self.streams[number], self.runs[number] = self._declare(content[6:]), array("q")

    def _declare(self, xml: bytes) -> Stream:
        if len(xml) > MAX_HEADER_BYTES or len(self.streams) == MAX_STREAMS:
            raise TdlabError(
                f"{self.path}: past the limit of {MAX_STREAMS} streams, or of "
                f"{MAX_HEADER_BYTES / 1e6:g} MB for a stream's description."
            )
        header = ElementTree.fromstring(xml.decode(errors="replace"))
        count = int(header.findtext("channel_count", ""))
        rate = float(header.findtext("nominal_srate", ""))
        check_channel_count(self.path, count)
        if count < 1 or not 0 <= rate < math.inf:
            raise ValueError("impossible stream")
        kind = header.findtext("channel_format", "")
        dtype = None if kind == "string" else np.dtype(NUMBER_FORMATS[kind])
        return Stream(self.path, header, count, rate, dtype)

    def _take_samples(self, number: int, content: bytes, place: int, size: int) -> None:
        stream = self.streams[number]
        count, at = _length(content, 6)
        width = stream.width
        step = 1 + STAMP_BYTES + width
        if width and len(content) == at + count * step and content[at::step].count(8) == count:
            self.runs[number].extend((place + at, count))
            return
        runs: list[int] = []
        texts = []
        try:
            for _ in range(count):
                start, stamp_bytes = at, content[at]
                if stamp_bytes not in (0, STAMP_BYTES):
                    raise ValueError("not a sample")
                at += 1 + stamp_bytes + width
                if not width:
                    text, at = _first_text(content, at, stream.count)
                    texts.append(text)
                if at > len(content):
                    break
                runs += (place + start, 1)
        except IndexError:
            at = -1
        # A torn chunk gives up its whole samples; any other must add up.
        if at != size == len(content):
            raise ValueError("the samples do not fill their chunk")
        self.runs[number].extend(runs)
        stream.texts += texts[: len(runs) // 2]

    def _next_boundary(self, start: int) -> int | None:
        while True:
            self.file.seek(start)
            window = self.file.read(4096)
            if (found := window.find(BOUNDARY)) >= 0:
                return start + found + len(BOUNDARY)
            if len(window) <= len(BOUNDARY):
                return None
            start += len(window) - len(BOUNDARY)


def _length(content: bytes, at: int) -> tuple[int, int]:
    """A variable-length integer, and where it ends."""
    width = content[at]
    if width not in (1, 4, 8):
        raise ValueError("not a length")
    return int.from_bytes(content[at + 1 : at + 1 + width], "little"), at + 1 + width


def _first_text(content: bytes, at: int, channels: int) -> tuple[str, int]:
    texts = []
    for _ in range(channels):
        size, at = _length(content, at)
        texts.append(content[at : at + size])
        at += size
    return texts[0].decode(errors="replace"), at


def _read_stamps(stream: Stream, starts: Indices) -> None:
    if not len(starts):
        return
    heads = np.concatenate(list(_gather(stream.path, starts, np.dtype("u1"), 1 + STAMP_BYTES)))
    stream.places = starts + 1 + heads[:, 0]
    stamps = np.ascontiguousarray(heads[:, 1:]).view("<f8")[:, 0]
    if not heads[:, 0].all():
        # A sample with no stamp comes one declared interval after the one before it.
        index = np.arange(len(starts))
        stamped = np.maximum.accumulate(np.where(heads[:, 0], index, -1))
        interval = 1 / stream.rate if stream.rate else 0.0
        stamps = np.nan_to_num(np.append(stamps, 0.0)[stamped]) + (index - stamped) * interval
    # Wild stamps stay wild, but safe to do sums with.
    stream.own_stamps = np.nan_to_num(stamps).clip(-1e12, 1e12)


def _gather(
    path: Path, places: Indices, dtype: np.dtype[Any], count: int
) -> Iterator[NDArray[Any]]:
    """`count` numbers from each of the ascending places in a file."""
    width, first = dtype.itemsize * count, 0
    with path.open("rb") as file:
        while first < len(places):
            start = int(places[first])
            last = int(np.searchsorted(places, start + WINDOW))
            size = int(places[last - 1]) - start + 1
            file.seek(start)
            window = file.read(size + width - 1).ljust(size + width - 1, b"\0")
            rows = np.ndarray((size,), f"V{width}", window, strides=(1,))
            yield rows[places[first:last] - start].view(dtype).reshape(-1, count)
            first = last
