"""`tdlab defaults`."""

from importlib import resources
from pathlib import Path

from tdlab.errors import TdlabError


def defaults(*, out: Path = Path("tdlab-defaults")) -> None:
    """Copy the commented settings and the stimuli into a folder, to read or to start from.

    Parameters
    ----------
    out
        A new folder.
    """
    if out.exists() and any(out.iterdir()):
        raise TdlabError(f"{out}: give a new or empty folder, so that no edit is overwritten.")
    for folder in ("config", "stimuli"):
        (out / folder).mkdir(parents=True)
        for file in resources.files(f"tdlab.{folder}").iterdir():
            if file.name.endswith(".toml"):
                (out / folder / file.name).write_bytes(file.read_bytes())
    print(f"Wrote {out / 'config'} and {out / 'stimuli'}. A copy counts only if --config names it.")
