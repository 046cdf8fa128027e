"""What follows a launch of either task: the summary, and the audit."""

import subprocess
import sys
from collections.abc import Callable, Mapping

from rich.console import Console

from tdlab.rig.settings import RigSettings
from tdlab.rig.terminal import facts, title
from tdlab.store.session import Session


def conclude(
    session: Session,
    settings: RigSettings,
    summarise: Callable[[Session], Mapping[str, str]],
    is_finished: Callable[[Session], bool],
) -> None:
    """Print the summary, and audit the recording if it is ours. Exits non-zero on a loss."""
    folder, mode = session.folder, settings.recording.mode
    began = folder.exists() and bool(session.events())
    if began:
        Console().print(facts(title(session), summarise(session)))
    else:
        print("Ended before the session began.")
    if folder.exists() and not session.info.pilot and not is_finished(session):
        print(f"Not finished. To go on, add --resume to --participant {session.info.participant}.")
    if began and mode == "built-in":
        # As a process of its own, because a session never loads the analysis.
        sys.stdout.flush()
        command = [sys.executable, "-P", "-m", "tdlab", "audit", str(folder.resolve())]
        if subprocess.run(command, check=False).returncode:
            sys.exit(1)
    elif began and mode != "none":
        print(f"Stop the recording, put its file into {folder}, and run `tdlab audit` on that.")
