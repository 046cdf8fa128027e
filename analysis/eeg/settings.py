"""Settings of the ERP analysis. config/erp.toml explains each."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, model_validator

from tdlab.errors import TdlabError
from tdlab.rig.settings import ReadingSettings
from tdlab.settings import Section, with_stored
from tdlab.store.participants import PersonFolder, person_folders, whom
from tdlab.store.session import INFO, Session
from tdlab.store.study import data_folders

if TYPE_CHECKING:
    from .read.recording import Recording

# Every recording's epochs are put on the paper's time grid, so that amplifiers can be mixed.
RATE = 250.0
# A session stores these, as its rig was checked for them.
STORED_KEYS = ("sites", "reference")


def _spelled(typed: tuple[str, ...]) -> tuple[str, ...]:
    """Each name once, in the case that recordings are given: Fp1, FCz, AFF1h, VEOG."""
    upper = (name.strip().upper() for name in typed)
    names = (re.sub(r"(?<=F)P|Z|(?<=\d)H", lambda small: small[0].lower(), name) for name in upper)
    return tuple(dict.fromkeys(names))


Share = Annotated[float, Field(ge=0, le=1)]
Names = Annotated[tuple[str, ...], AfterValidator(_spelled)]


class Erp(Section):
    highpass: Annotated[float, Field(ge=0.01, le=2)]
    lowpass: Annotated[float, Field(ge=8, le=100)]
    epoch: tuple[Annotated[float, Field(ge=-2, le=-0.02)], Annotated[float, Field(gt=0, le=3)]]
    window: tuple[float, float]
    sites: Annotated[Names, Field(min_length=1)]
    reference: Annotated[Names, Field(min_length=1)]
    ica: bool
    reject_microvolts: Annotated[float, Field(ge=10)]
    min_kept: Share
    max_bad_channels: Share
    min_trials: Annotated[int, Field(ge=1)]
    permutations: Annotated[int, Field(ge=100, le=100_000)]
    compact_epochs: bool
    bad_channels: dict[str, Names]

    @model_validator(mode="after")
    def _window_lies_in_the_epoch(self) -> Self:
        start, end = self.window
        if not (0 <= start < end <= self.epoch[1] and self.in_window.any()):
            raise ValueError(
                f"window must run forwards between the onset and the epoch's end at "
                f"{self.epoch[1]:g}, in seconds (it is [{start:g}, {end:g}])"
            )
        if both := set(self.sites) & set(self.reference):
            raise ValueError(f"{min(both)} cannot be both a site and the reference")
        return self

    @property
    def times(self) -> NDArray[np.float64]:
        """Seconds from the onset, for each sample of an epoch."""
        first, last = (round(seconds * RATE) for seconds in self.epoch)
        return np.arange(first, last + 1) / RATE

    @property
    def in_window(self) -> NDArray[np.bool_]:
        """Which samples make the measure. Both ends count, as in MNE."""
        return (self.times >= self.window[0]) & (self.times <= self.window[1])

    def bad_channels_of(self, participant: str) -> list[str]:
        """Those that the settings name, once `with_own_ids` has settled whom they mean."""
        return sorted(set(self.bad_channels.get(participant, ())))


class ErpSettings(ReadingSettings):
    erp: Erp


def with_own_ids(
    settings: ErpSettings, sessions: Sequence[Session], config: Path | str | None
) -> ErpSettings:
    """The settings, with `bad_channels` under the IDs that these people's sessions have."""
    if not settings.erp.bad_channels:
        return settings
    analysed = [PersonFolder.of(session) for session in sessions]
    # A name may mean someone who is not analysed now, and must not then fall to a namesake.
    folders = dict.fromkeys(data for session in sessions for data in data_folders(session))
    everyone = [*analysed, *(person for data in folders for person in person_folders(data))]
    named: dict[str, tuple[str, ...]] = {}
    for typed, channels in settings.erp.bad_channels.items():
        try:
            meant = whom(typed, everyone)
        except TdlabError as error:
            raise TdlabError(f"{config}: in erp.bad_channels, {error}") from None
        # A mistyped ID would leave a bad channel in. One person alone may use a study's settings.
        if meant is None and len(sessions) > 1:
            raise TdlabError(f"{config}: erp.bad_channels names {typed}, who is not in the study.")
        for person in filter(meant.is_same, analysed) if meant else ():
            named[person.participant] = (*named.get(person.participant, ()), *channels)
    erp = settings.erp.model_copy(update={"bad_channels": named})
    return settings.model_copy(update={"erp": erp})


def with_shared_channels(settings: ErpSettings, sessions: Sequence[Session]) -> ErpSettings:
    """With the sites and reference that all these sessions store, unless the user names others."""
    stored = {key: _stored(settings.erp, key, sessions) for key in STORED_KEYS}
    shared = {key: next(iter(people)) for key, people in stored.items() if len(people) == 1}
    erp = with_stored(settings.erp, shared, str(sessions[0].folder / INFO))
    return settings.model_copy(update={"erp": erp})


def unshared_channels(erp: Erp, sessions: Sequence[Session]) -> list[str]:
    """A sentence, with its remedy, for each of those keys on which the sessions disagree."""
    notes = []
    for key in (key for key in STORED_KEYS if key not in erp.model_fields_set):
        if len(people := _stored(erp, key, sessions)) > 1:
            each = "; ".join(f"{' '.join(c)} for {', '.join(ids)}" for c, ids in people.items())
            notes.append(
                f"The sessions differ in erp.{key} ({each}), so everyone is measured with the "
                f"default, {' '.join(getattr(erp, key))}. To choose, set it in a --config file."
            )
    return notes


def _stored(erp: Erp, key: str, sessions: Sequence[Session]) -> dict[tuple[str, ...], list[str]]:
    """Who has each value. A session that stores none has that of the settings."""
    people: dict[tuple[str, ...], list[str]] = {}
    for session in sessions:
        names = _spelled(session.rig.get("erp", {}).get(key, getattr(erp, key)))
        people.setdefault(names, []).append(session.info.participant)
    return people


def with_recorded_names(erp: Erp, recordings: Sequence["Recording"]) -> Erp:
    """The settings, with the reference and the bad channels as these recordings name them."""
    stand_ins = {name: site for r in recordings for name, site in r.stand_ins.items()}
    channels = {name for recording in recordings for name in recording.names}
    bad = {who: as_recorded(names, stand_ins, channels) for who, names in erp.bad_channels.items()}
    reference = as_recorded(erp.reference, stand_ins, channels)
    return erp.model_copy(update={"reference": reference, "bad_channels": bad})


def as_recorded(
    names: Iterable[str], stand_ins: Mapping[str, str], channels: Collection[str]
) -> tuple[str, ...]:
    """A site that stands in for a mastoid, such as TP9, has the mastoid's name in a recording."""
    mastoids = {site: mastoid for mastoid, site in stand_ins.items() if site not in channels}
    return tuple(dict.fromkeys(mastoids.get(name, name) for name in names))
