"""`tdlab defaults`."""

from importlib import resources
from pathlib import Path

from tdlab.errors import TdlabError


def defaults(*, out: Path = Path("tdlab-defaults")) -> None:
    """Copy the commented settings, tasks and stimuli into a folder, to read or to start from.

    Parameters
    ----------
    out
        A new folder.
    """
    if out.exists() and any(out.iterdir()):
        raise TdlabError(f"{out}: give a new or empty folder, so that no edit is overwritten.")
    for folder in ("config", "stimuli"):
        packaged = Path(str(resources.files(f"tdlab.{folder}")))
        for file in packaged.rglob("*.toml"):
            copy = out / folder / file.relative_to(packaged)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes())
    print(f"Wrote {out / 'config'} and {out / 'stimuli'}. A copy counts only if --config names it.")
