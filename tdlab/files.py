"""Reading a file within a size limit, and replacing one so that a crash leaves it whole."""

import itertools
import os
from pathlib import Path

from tdlab.errors import TdlabError


def check_size(path: Path, limit: int, size: int | None = None) -> None:
    """Refuse a missing file, or one past `limit` bytes, before any of it is read."""
    if not path.is_file():
        raise TdlabError(f"{path}: {'not a file' if path.exists() else 'no such file'}.")
    size = path.stat().st_size if size is None else size
    if size > limit:
        raise TdlabError(f"{path}: {size / 1e6:,.1f} MB is past the limit of {limit / 1e6:g} MB.")


def read_text(path: Path, limit: int) -> str:
    check_size(path, limit)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TdlabError(
            f'{path}, line {line}: not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None


def unused_name(beside: Path, pattern: str) -> Path:
    """The first free name beside a file, counting from 1 in the pattern's `{}`."""
    names = (beside.with_name(pattern.format(number)) for number in itertools.count(1))
    return next(name for name in names if not name.exists())


def replace_text(path: Path, text: str) -> None:
    """Write beside the file and then rename, so that it is always either old or new."""
    draft = path.with_name(f".{path.name}.new")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
