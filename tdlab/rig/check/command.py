"""The `tdlab check` command."""

import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from tdlab.errors import TdlabError

if TYPE_CHECKING:
    from tdlab.rig.check.finding import RigFinding
    from tdlab.rig.settings import RigSettings

# What only the analysis knows. It is loaded by name, as its commands are, and never in a session.
ANALYSIS = "tdlab.analysis.eeg.for_check"
MAX_FLASHES = 5000


def check(
    *,
    config: Path | None = None,
    data: Path = Path("data"),
    photodiode: bool = False,
    channel: str = "",
    stream: str = "",
    recording: Path | None = None,
    flashes: int = 60,
) -> None:
    """Check that this rig is ready. Each line is a pass, or comes with a remedy.

    Parameters
    ----------
    config
        Your settings file.
    data
        Where sessions will go.
    photodiode
        Measure and store the display's lag instead, with a light sensor on the top left corner.
    channel
        The light sensor's channel. Leave it out where another program records the flashes.
    stream
        The LSL stream that holds the channel, if not the amplifier's.
    recording
        Read the channel from this recording of the flashes, and show none.
    flashes
        How many flashes to show.
    """
    from tdlab.rig.check.readiness import check_rig
    from tdlab.rig.display.photodiode import MIN_FLASHES
    from tdlab.rig.settings import RigSettings
    from tdlab.settings import load_settings

    if not photodiode and (channel or stream or recording):
        raise TdlabError("--channel, --stream and --recording go with --photodiode.")
    if (recording or stream) and not channel:
        raise TdlabError("Name the light sensor's channel with --channel.")
    if not MIN_FLASHES <= flashes <= MAX_FLASHES:
        raise TdlabError(f"--flashes must be from {MIN_FLASHES} to {MAX_FLASHES}.")
    settings = load_settings(RigSettings, config)
    if not photodiode:
        _report(check_rig(settings, data, resolve_name(f"{ANALYSIS}:needed_channels")(config)))
    elif channel:
        _report([_measure(settings, channel, stream, recording, flashes)])
    else:
        _flash_for_another_recorder(settings, flashes)


def _measure(
    settings: "RigSettings",
    channel: str,
    stream: str,
    recording: Path | None,
    flashes: int,
) -> "RigFinding":
    import time
    from contextlib import closing

    from tdlab.rig.check.flashes import flash
    from tdlab.rig.check.lag import judge_lag
    from tdlab.rig.display.photodiode import measure_lag, store_lag
    from tdlab.rig.display.window import Display

    read_light = partial(resolve_name(f"{ANALYSIS}:read_light"), channel=channel, eeg=settings.eeg)
    if recording:
        lag = measure_lag(read_light(recording, stream=stream))
        with closing(Display(settings.display, time.perf_counter)) as display:
            fingerprint = display.fingerprint
    else:
        sensor = {"mode": "built-in", "simulated_amplifier": False, "other_streams": ()}
        if not stream:
            # The amplifier's triggers may come in a stream of their own.
            del sensor["other_streams"]
        sensor["stream_name"] = stream or settings.recording.stream_name
        own = settings.model_copy(
            update={"recording": settings.recording.model_copy(update=sensor)}
        )
        with TemporaryDirectory() as folder:
            fingerprint = flash(own, flashes, Path(folder))
            name = own.recording.stream_name
            kind = "" if name else own.recording.stream_type
            lag = measure_lag(read_light(max(Path(folder).iterdir()), stream=name, kind=kind))
    store_lag(fingerprint, settings, lag)
    print("Stored. Sessions on this rig will carry it.")
    return judge_lag(lag, fingerprint)


def _flash_for_another_recorder(settings: "RigSettings", flashes: int) -> None:
    from tdlab.rig.check.flashes import flash
    from tdlab.rig.check.readiness import essential

    if settings.recording.mode not in ("lsl", "ttl"):
        raise TdlabError("Name the light sensor's channel with --channel.")
    essential(Path(), settings)
    flash(settings, flashes, Path())
    print("Stop the recording. Then run this again with --recording FILE --channel NAME.")


def _report(findings: Iterable["RigFinding"]) -> None:
    from rich.text import Text

    from tdlab.terminal import show, table

    failed = []
    colours = {"pass": "green", "note": "yellow", "FAIL": "bold red"}
    for finding in findings:
        # Each row is shown as soon as it is known, so the topics' width is fixed.
        verdict, topic = Text(finding.verdict, colours[finding.verdict]), finding.topic.ljust(13)
        show(table([[verdict, topic, f"{finding.detail}\n{finding.remedy}".strip()]]))
        if finding.verdict == "FAIL":
            failed.append(finding.topic.lower())
    if failed:
        sys.exit(f"Not ready: {', '.join(failed)}.")
