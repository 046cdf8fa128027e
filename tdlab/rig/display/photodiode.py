"""The display's lag: how long after a flip's time stamp its light reaches a sensor."""

import json
from datetime import date
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_data_path
from pydantic import BaseModel, FiniteFloat, ValidationError

from tdlab.errors import TdlabError
from tdlab.files import read_text, replace_text
from tdlab.rig.markers.codes import FLASH_CODE
from tdlab.rig.settings import RigSettings

LIT_SECONDS = 0.1
DARK_SECONDS = (0.25, 0.35)
# Where the light is looked for, around its marker. Stamps that come late make the lag negative.
SEARCH = (-0.25, 0.35)
EDGE_SECONDS = 0.04  # within which a screen and a sensor switch
# Around the moment at which the light usually comes.
BASELINE, LATEST = (-0.1, -0.05), 0.08
STEP = 0.0005
MIN_FLASHES = 10
MIN_SEEN = 0.8  # share of the flashes
MIN_CONTRAST = 5.0  # SDs of the dark signal
MAX_STORE_BYTES = 100_000

# What a lag counts from: a hardware trigger, or a marker among the amplifier's LSL stamps, to the
# light in the amplifier's samples. With a sensor that has a stream of its own, it is the screen's.
Route = Literal["triggers", "stamps", "sensor"]


class Light(NamedTuple):
    """A sensor's signal and the flashes' markers, on one clock."""

    times: NDArray[np.float64]
    level: NDArray[np.float64]
    flashes: NDArray[np.float64]
    route: Route | None = None
    amplifier: str = ""


class Lag(BaseModel):
    lag: FiniteFloat  # in seconds
    spread: FiniteFloat  # the SD
    flashes: int
    date: str
    route: Route | None = None
    amplifier: str = ""

    def __str__(self) -> str:
        return (
            f"{1000 * self.lag:.1f} ms, SD {1000 * self.spread:.1f} ms "
            f"({self.flashes} flashes, {self.date})"
        )


class Stored(BaseModel):
    display: dict[str, Any]
    result: Lag
    wiring: dict[str, Any] = {}


def measure_lag(light: Light) -> Lag:
    """The time from each marker until the signal is halfway to its lit level, of either sign."""
    rough, sign = _light_coming_on(light)
    sweeps = [sweep for flash in light.flashes if (sweep := _sweep(light, flash + rough))]
    if len(sweeps) < MIN_FLASHES:
        raise TdlabError(
            f"The recording holds {len(sweeps)} flashes (marker {FLASH_CODE}), and at least "
            f"{MIN_FLASHES} are needed. Record from before the first flash until after the last."
        )
    grid = np.arange(BASELINE[1], LATEST, STEP)
    usual = np.median([np.interp(grid, times, level) for times, level in sweeps], axis=0)
    height = (sign * usual).max()
    noise = np.median([level[times < BASELINE[1]].std() for times, level in sweeps])

    lags = []
    for times, level in sweeps if height > MIN_CONTRAST * noise else ():
        lit = sign * level >= height / 2
        if (first := int(np.argmax(lit))) and times[first] > BASELINE[1]:
            edge = slice(first - 1, first + 1)
            lags.append(np.interp(height / 2, sign * level[edge], times[edge]))
    if len(lags) < MIN_SEEN * len(sweeps):
        raise TdlabError(
            f"The sensor saw {len(lags)} of {len(sweeps)} flashes. Check the channel, fix the "
            "sensor flat on the square, and shield it from the room's light."
        )
    # The mean resolves a fraction of a sample, which the median of triggered flashes cannot.
    distance = np.abs(lags - np.quantile(lags, 0.5, method="lower"))
    usual_ones = distance <= max(4 * np.median(distance), 1.5 * np.median(np.diff(sweeps[0][0])))
    return Lag(
        lag=rough + float(np.mean(lags, where=usual_ones)),
        spread=float(np.std(lags, ddof=1)),
        flashes=len(lags),
        date=date.today().isoformat(),
        route=light.route,
        amplifier=light.amplifier,
    )


def _light_coming_on(light: Light) -> tuple[float, float]:
    """Roughly when, after the marker, and which way the signal then goes.

    Of a flash's two edges, either may be the larger. The first is the one that the other follows
    by `LIT_SECONDS`. The neighbours' edges come at uneven times, and blur in the mean.
    """
    edge, lit = round(EDGE_SECONDS / STEP), round(LIT_SECONDS / STEP)
    grid = np.arange(SEARCH[0], SEARCH[1] + LIT_SECONDS + EDGE_SECONDS, STEP)
    level = np.nan_to_num(light.level, nan=0.0, posinf=0.0, neginf=0.0)
    total = sum((np.interp(flash + grid, light.times, level) for flash in light.flashes), 0 * grid)
    changes = total[edge:] - total[:-edge]
    best = int(np.argmax(-changes[:-lit] * changes[lit:]))
    return float(grid[best] + EDGE_SECONDS / 2), float(np.sign(changes[best]))


def _sweep(light: Light, flash: float) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
    """The signal around a flash, less its dark level; None where the recording lacks it."""
    start, dark, stop = np.searchsorted(light.times, flash + np.array([*BASELINE, LATEST]))
    level = light.level[start:stop]
    if dark - start < 2 or stop == len(light.times) or not np.isfinite(level).all():
        return None
    return light.times[start:stop] - flash, level - np.median(level[: dark - start])


def store_path() -> Path:
    """The lag belongs to the computer and its screen, not to a study's folder."""
    return user_data_path("tdlab", appauthor=False) / "display-lag.json"


def store_lag(display_fingerprint: dict[str, Any], settings: RigSettings, lag: Lag) -> None:
    store_path().parent.mkdir(parents=True, exist_ok=True)
    wiring = {} if lag.route == "sensor" else _wiring(settings)
    stored = Stored(display=display_fingerprint, result=lag, wiring=wiring)
    replace_text(store_path(), stored.model_dump_json(indent=2))


def last_measured() -> Stored | None:
    path = store_path()
    if not path.exists():
        return None
    try:
        return Stored.model_validate_json(read_text(path, MAX_STORE_BYTES))
    except ValidationError as error:
        raise TdlabError(
            f"{path}: not a stored display lag ({error.errors()[0]['msg']}). Delete it, or "
            "measure again with `tdlab check --photodiode`."
        ) from None


def changed_settings(
    stored: Stored, display_fingerprint: dict[str, Any], settings: RigSettings
) -> list[str]:
    now = json.loads(json.dumps(display_fingerprint))  # as stored, where tuples are lists
    display = [key for key in stored.display | now if stored.display.get(key) != now.get(key)]
    wiring = _wiring(settings)
    return display + [key for key, was in stored.wiring.items() if was != wiring.get(key)]


def stored_lag(display_fingerprint: dict[str, Any], settings: RigSettings) -> dict[str, Any] | None:
    """The last measurement (`lag` and `spread` in seconds), unless the rig has changed."""
    stored = last_measured()
    if stored is None or changed_settings(stored, display_fingerprint, settings):
        return None
    return stored.result.model_dump()


def _wiring(settings: RigSettings) -> dict[str, Any]:
    """How markers reach the amplifier. Which amplifier it is shows only in its recording."""
    recording = settings.recording
    return {
        "recording.mode": "ttl" if recording.mode == "ttl" else "by LSL",
        "recording.simulated_amplifier": recording.simulated_amplifier,
        "ttl.device": settings.ttl.device if settings.ttl.port else None,
    }
