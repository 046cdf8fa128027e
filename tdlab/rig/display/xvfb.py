"""A virtual screen, for Linux machines that have none."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tdlab.errors import TdlabError


def has_screen() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


@contextmanager
def xvfb(size: str = "1280x800", *options: str) -> Iterator[str]:
    """Start Xvfb, and give its name for the DISPLAY variable."""
    if not shutil.which("Xvfb"):
        raise TdlabError(
            "There is no screen, and no Xvfb to stand in for one. On Debian or Ubuntu: "
            "apt-get install xvfb libgl1-mesa-dri libglu1-mesa libfontconfig1"
        )
    # Xvfb picks a free display, and prints its number once it is ready.
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{size}x24", "-nolisten", "tcp"]
    with subprocess.Popen(
        [*command, "-noreset", *options], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            number = server.stdout.readline().decode().strip() if server.stdout else ""
            if not number:
                raise TdlabError("There is no screen, and Xvfb did not start.")
            yield f":{number}"
        finally:
            server.terminate()


@contextmanager
def some_screen() -> Iterator[None]:
    """Give the processes started here the real screen, or else a virtual one."""
    if has_screen():
        yield
        return
    with xvfb() as name:
        os.environ["DISPLAY"] = name
        try:
            yield
        finally:
            del os.environ["DISPLAY"]
