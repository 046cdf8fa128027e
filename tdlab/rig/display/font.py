"""Which font is really drawn. Where one is missing, each system takes another in silence."""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from tdlab.errors import TdlabError

# The default. Most Linux machines lack it, so it alone may be stood in for.
ARIAL = "Arial"
SPARE, SPARE_FILE = "DejaVu Sans", "mpl-data/fonts/ttf/DejaVuSans.ttf"


def load_font(name: str) -> str:
    """The name to draw with: this one, or on a system with no fonts, one that Matplotlib brings."""
    import pyglet.font

    try:
        pyglet.font.load(name)
    except pyglet.font.base.FontException:
        matplotlib = find_spec("matplotlib")
        assert matplotlib and matplotlib.origin
        with (Path(matplotlib.origin).parent / SPARE_FILE).open("rb") as file:
            pyglet.font.add_file(file)
        # Each label asks for the nameless default font before its own. Only FreeType fails so.
        faces = pyglet.font.freetype.FreeTypeFont._memory_faces
        faces._dict["", False, False] = faces.get(SPARE, False, False)
        return SPARE
    return name


def drawn_font(name: str, sample: Callable[[str], bytes]) -> str:
    """The font that is drawn for this name. `sample` gives the pixels of a letter in a font."""
    import pyglet.font

    if sys.platform == "win32":
        # There pyglet repeats any name that it is given, and draws Arial for one that it lacks.
        return ARIAL if sample(name) == sample(ARIAL) else name
    font = pyglet.font.load(name)
    if sys.platform == "linux":
        # FreeType counts a width, as in Arial Narrow, as a style.
        styled = f"{font.name} {(font.face.ft_face.contents.style_name or b'').decode()}"
        if _same(styled, name):
            return styled
    return str(font.name)


def require_font(wanted: str, drawn: str) -> None:
    if wanted and not _same(wanted, ARIAL) and not _same(wanted, drawn):
        raise TdlabError(
            f'display.font: "{wanted}" is not installed, and {drawn} would be drawn in its place. '
            f'Install it, or set font = "{drawn}" under [display].'
        )


def _same(one: str, other: str) -> bool:
    return one.replace(" ", "").casefold() == other.replace(" ", "").casefold()
