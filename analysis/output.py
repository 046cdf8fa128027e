"""A folder of results: one run writes in it at a time, and no earlier run's files outlive that."""

import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from tdlab.errors import TdlabError

LOCK = ".results.lock"
CACHE = "cache"
#: In the name of a result, these stand for any number and any participant.
PLACEHOLDERS = {"#": r"\d+", "*": r"[A-Za-z0-9][A-Za-z0-9_-]*"}

# By thread, as a command's steps write into the folder that the command holds.
_held: set[tuple[int, Path]] = set()


@dataclass(frozen=True)
class Outputs:
    """The files that one analysis writes, as paths from its folder. No other file is touched."""

    names: Sequence[str]
    # These take long to make. They move into the cache, where the next run may find them good.
    cached: Sequence[str] = ()

    @contextmanager
    def replacing(self, out: Path | str, inputs: Iterable[object] = ()) -> Iterator[Path]:
        """Hold `out`, and remove these files from it: first, and again if the work fails."""
        with holding(out) as out:
            given = {Path(path).resolve() for path in inputs if isinstance(path, str | Path)}
            for file in _existing(out, self.names):
                if file.resolve() in given:
                    raise TdlabError(f"{file} would be replaced by a result. Choose another --out.")
            self._clear(out)
            try:
                yield out
            except BaseException:
                with suppress(OSError, TdlabError):
                    self._clear(out)
                raise

    def _clear(self, out: Path) -> None:
        for file in _existing(out, self.cached):
            (out / CACHE).mkdir(exist_ok=True)
            file.replace(out / CACHE / file.name)
        stuck = []
        for file in _existing(out, self.names):
            try:
                file.unlink()
            except OSError as error:
                stuck.append(f"{file}: an earlier result cannot be removed ({error.strerror}).")
        if stuck:
            raise TdlabError(f"{' '.join(stuck)} Is it open in another program?")


def _existing(out: Path, names: Iterable[str]) -> list[Path]:
    found = []
    for path in (out / name for name in names):
        parts = re.split(r"([#*])", path.name)
        pattern = re.compile("".join(PLACEHOLDERS.get(part) or re.escape(part) for part in parts))
        files = path.parent.glob(path.name.replace("#", "*"))
        found += [file for file in files if pattern.fullmatch(file.name) and file.is_file()]
    return found


@contextmanager
def holding(out: Path | str) -> Iterator[Path]:
    """Keep other runs out of a folder. The system lets go when this process dies."""
    out = Path(out)
    claim = (threading.get_ident(), out.resolve())
    if claim in _held:
        yield out
        return
    if out.exists() and not out.is_dir():
        raise TdlabError(f"{out} is a file, not a folder to write into.")
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / LOCK).acquire(timeout=0)
    except Timeout:
        raise TdlabError(
            f"{out}: another tdlab is writing there. Wait for it, or choose another --out."
        ) from None
    _held.add(claim)
    try:
        with lock:
            try:
                yield out
            finally:
                # While it is still ours. Windows refuses that, and there filelock removes it.
                with suppress(OSError):
                    (out / LOCK).unlink()
    finally:
        _held.remove(claim)
        if is_new:
            with suppress(OSError):
                out.rmdir()  # only if nothing was written


@contextmanager
def holding_empty(out: Path | str, refusal: str) -> Iterator[Path]:
    """Hold a folder for a data set, which never replaces another. `refusal` follows its name."""
    with holding(out) as out:
        if any(file.name != LOCK for file in out.iterdir()):
            raise TdlabError(f"{out} {refusal}")
        yield out


def write_notes(notes: Sequence[str], path: Path) -> list[Path]:
    """Keep a study's notes with its tables, if it has any. Returns the files written."""
    if notes:
        path.write_text("".join(f"{note}\n" for note in notes), encoding="utf-8")
    return [path] if notes else []
