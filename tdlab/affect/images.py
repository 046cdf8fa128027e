"""Finding a lab's image files, and making sure of each before anyone is in the scanner."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import PIL.Image

from tdlab.affect.norms import plain_name
from tdlab.errors import TdlabError
from tdlab.words import counted, listed

SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
MAX_PIXELS = 80_000_000


def find_images(folder: Path, names: Collection[str], all_needed: bool = True) -> dict[str, Path]:
    """Each name's file in the folder or below it, in any letter case, with or without suffix."""
    if not folder.is_dir():
        raise TdlabError(f"{folder}: the image folder does not exist.")
    files = defaultdict(list)
    for file in sorted(folder.rglob("*")):
        if file.suffix.lower() in SUFFIXES:
            for name in (file.stem, file.name):
                files[plain_name(name).casefold()].append(file)
    found = {name: files[name.casefold()] for name in names if name.casefold() in files}
    if all_needed and (missing := [name for name in names if name not in found]):
        images = counted(len(missing), "image")
        raise TdlabError(f"{folder}: no file for {images}: {listed(missing, 6)}.")
    owners: dict[Path, str] = {}
    for name, (file, *others) in found.items():
        if others:
            raise TdlabError(f"{file} and {others[0]} could both be the image {name}. Keep one.")
        if owners.setdefault(file, name) != name:
            raise TdlabError(f"{file} is named twice, as {owners[file]} and as {name}.")
    return {name: file for file, name in owners.items()}


def check_images(files: Mapping[str, Path]) -> dict[str, str]:
    """Decode every file to its end, and return each one's SHA-256."""
    with ThreadPoolExecutor(4) as pool:  # Pillow and hashlib release the GIL.
        if faults := [fault for fault in pool.map(_fault, files.values()) if fault]:
            images = counted(len(faults), "image")
            raise TdlabError(f"{images} cannot be shown: {listed(faults, 6)}.")
        return dict(zip(files, pool.map(_digest, files.values()), strict=True))


def same_images(folder: Path, digests: Mapping[str, str]) -> dict[str, Path]:
    """The files of a session's images, which must be the ones that it began with."""
    files = find_images(folder, digests)
    if changed := [str(file) for name, file in files.items() if _digest(file) != digests[name]]:
        raise TdlabError(f"Changed since the session began: {listed(changed, 6)}.")
    return files


def _fault(file: Path) -> str | None:
    try:
        with PIL.Image.open(file) as image:
            if image.width * image.height > MAX_PIXELS:
                return f"{file} (past the limit of {MAX_PIXELS // 10**6} megapixels)"
            if image.mode.startswith(("I", "F")):  # Pillow would clip these to white.
                return f"{file} (save it with 8 bits a channel)"
            image.draft("RGB", (64, 64))  # A JPEG is still read whole, at an eighth of the size.
            image.load()
    except PIL.UnidentifiedImageError:
        return f"{file} (not an image)"
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        return f"{file} ({error})"
    return None


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
