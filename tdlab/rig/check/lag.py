"""The check of the display's stored lag."""

from typing import Any

from tdlab.rig.check.finding import RigFinding, verdict
from tdlab.rig.display.photodiode import Lag, changed_settings, last_measured
from tdlab.rig.settings import RigSettings


def check_lag(fingerprint: dict[str, Any], settings: RigSettings) -> RigFinding:
    stored, remedy = last_measured(), "Measure it with `tdlab check --photodiode`."
    if stored is None:
        return RigFinding("Display lag", "note", "never measured, so not corrected", remedy)
    if changed := changed_settings(stored, fingerprint, settings):
        return RigFinding("Display lag", "note", f"void, as {', '.join(changed)} changed", remedy)
    return judge_lag(stored.result, fingerprint)


def judge_lag(lag: Lag, fingerprint: dict[str, Any]) -> RigFinding:
    # A spread that is a good part of a frame means that flips land on different refreshes.
    return verdict(
        "Display lag",
        lag.spread < 0.25 / fingerprint["refresh_hz"],
        str(lag),
        "The lag varies. Run full-screen, turn off the compositor and the monitor's picture "
        "processing, and measure again.",
    )
