"""The display's lag: how long after a flip's time stamp its light reaches a sensor."""

import json
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_data_path
from pydantic import BaseModel, FiniteFloat, ValidationError

from tdlab.errors import TdlabError
from tdlab.rig.settings import RigSettings
from tdlab.store.files import read_text, replace_text

FLASH_CODE = 100
LIT_SECONDS = 0.1
DARK_SECONDS = (0.25, 0.35)
# Around each flash. An amplifier that stamps its samples too early makes the lag negative.
BASELINE = (-0.1, -0.05)
LATEST = 0.2
MIN_FLASHES = 10
MIN_SEEN = 0.8  # share of the flashes
MIN_CONTRAST = 5.0  # SDs of the dark signal
MAX_STORE_BYTES = 100_000


class Light(NamedTuple):
    """A sensor's signal and the flashes' markers, on one clock."""

    times: NDArray[np.float64]
    level: NDArray[np.float64]
    flashes: NDArray[np.float64]


class Lag(BaseModel):
    lag: FiniteFloat  # in seconds
    spread: FiniteFloat  # the SD
    flashes: int
    date: str

    def __str__(self) -> str:
        return (
            f"{1000 * self.lag:.1f} ms, SD {1000 * self.spread:.1f} ms "
            f"({self.flashes} flashes, {self.date})"
        )


class Stored(BaseModel):
    display: dict[str, Any]
    result: Lag


def measure_lag(light: Light) -> Lag:
    """The time from each marker until the signal is halfway to its lit level, of either sign."""
    sweeps = [sweep for flash in light.flashes if (sweep := _sweep(light, flash))]
    if len(sweeps) < MIN_FLASHES:
        raise TdlabError(
            f"The recording holds {len(sweeps)} flashes (marker {FLASH_CODE}), and at least "
            f"{MIN_FLASHES} are needed. Record from before the first flash until after the last."
        )
    grid = np.arange(BASELINE[1], LATEST, 0.0005)
    usual = np.median([np.interp(grid, times, level) for times, level in sweeps], axis=0)
    # The first large swing is the light coming on; an AC-coupled input swings back as far later.
    sign = np.sign(usual[np.argmax(np.abs(usual) >= np.abs(usual).max() / 2)])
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
        lag=float(np.mean(lags, where=usual_ones)),
        spread=float(np.std(lags, ddof=1)),
        flashes=len(lags),
        date=date.today().isoformat(),
    )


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


def store_lag(display_fingerprint: dict[str, Any], lag: Lag) -> None:
    store_path().parent.mkdir(parents=True, exist_ok=True)
    stored = Stored(display=display_fingerprint, result=lag)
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


def changed_settings(stored: Stored, display_fingerprint: dict[str, Any]) -> list[str]:
    now = json.loads(json.dumps(display_fingerprint))  # as stored, where tuples are lists
    return [key for key in stored.display | now if stored.display.get(key) != now.get(key)]


def stored_lag(display_fingerprint: dict[str, Any], settings: RigSettings) -> dict[str, Any] | None:
    """The last measurement (`lag` and `spread` in seconds), unless the display has changed."""
    stored = last_measured()
    if stored is None or changed_settings(stored, display_fingerprint):
        return None
    return stored.result.model_dump()
