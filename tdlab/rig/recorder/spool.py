"""A new file that holds on to what the disk will not take yet."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

# Over two hours of the paper's EEG, or two minutes of 256 channels at 2 kHz.
MAX_HELD_BYTES = 2**28


class Spool:
    """Once a full disk has room again, the file goes on where it stopped, with nothing lost."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.written = 0
        self.error: OSError | None = None
        self._file = path.open("xb", buffering=0)
        self._held = bytearray()
        # A sync can take a tenth of a second or more, in which the streams must still be watched.
        self._syncer = ThreadPoolExecutor(1)
        self._syncing: Future[None] | None = None

    @property
    def held(self) -> int:
        return len(self._held)

    def write(self, data: bytes, /) -> None:
        self._held += data

    def flush(self) -> None:
        """Hand all to the system, where it outlives this process."""
        try:
            while self._held:
                count = self._file.write(self._held)
                del self._held[:count]
                self.written += count
            self.error = None
        except OSError as error:
            self.error = error

    def sync(self) -> None:
        """Start moving it to the disk itself, where it outlives a power cut."""
        if self._syncing is None or self._syncing.done():
            if self._syncing and isinstance(error := self._syncing.exception(), OSError):
                raise error
            self._syncing = self._syncer.submit(os.fsync, self._file.fileno())

    def close(self) -> None:
        self.flush()
        self._syncer.shutdown()
        with self._file:
            os.fsync(self._file.fileno())
