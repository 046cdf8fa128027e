"""From channel names as labs write them to the names that the analysis uses."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from tdlab.errors import TdlabError
from tdlab.rig.settings import EegSettings
from tdlab.settings import packaged

MONTAGE = "colin27_1005"
MASTOIDS = ("M1", "M2")
# What stands in for the mastoids, the best first.
_MASTOID_PAIRS = (MASTOIDS, ("A1", "A2"), ("TP9", "TP10"))
_OTHER_NAMES = {
    "T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8",
    "LM": "M1", "RM": "M2", "LMAST": "M1", "RMAST": "M2",
    "LEFTMASTOID": "M1", "RIGHTMASTOID": "M2",
    "EOGV": "VEOG", "EOGH": "HEOG", "VEO": "VEOG", "HEO": "HEOG",
}  # fmt: skip
_TRIMMINGS = re.compile(r"^(EEG|POL)[\s_:-]*|\s*[-:]\s*(REF|LE|AVG?|CAR|[AM][12]|A1A2)$")
_EYE = re.compile(r"EOG|^[VH]EO[ULDR]$|^(IO|SO|LO)[12]?$")
_BIOSEMI_BANK = re.compile(r"[A-H]\d{1,2}")
_EGI_NUMBER = re.compile(r"E\d{1,3}")


class Channels(NamedTuple):
    names: list[str]
    kinds: list[str]  # "eeg" (a 10-05 site), "eog" or "misc"
    reference: str | None
    # For a mastoid whose name another site has taken: that site.
    stand_ins: dict[str, str]


def name_channels(labels: Sequence[str], eeg: EegSettings, stated_reference: str = "") -> Channels:
    """Name an amplifier's channels. An online reference that is not among them is added last.

    That is the one which the settings name, else the amplifier's own word, else the cap's.
    """
    names = _recognize(labels, eeg)
    if eeg.online_reference:
        reference: str | None = _given("eeg.online_reference", eeg.online_reference)
    else:
        reference = standard_name(stated_reference or _cap(eeg.cap).get("reference", ""))
    renamed = _mastoids({*names, reference})
    stand_ins = {new: old for old, new in renamed.items() if new and new != old}
    names = [name and renamed.get(name, name) for name in names]
    reference = reference and renamed.get(reference, reference)
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            twins = " and ".join(repr(a) for a, b in zip(labels, names, strict=True) if b == name)
            raise TdlabError(
                f'the channels {twins} both stand for {name}. Set one to "misc" under '
                "[eeg.channels]."
            )
    for given, site in zip(names, _spelled_sites(labels), strict=True):
        if given in MASTOIDS and site and site not in MASTOIDS and not _EYE.search(site):
            stand_ins[given] = site
    if reference and reference not in names:
        labels, names = [*labels, reference], [*names, reference]
    kinds = ["misc" if name is None else "eog" if _EYE.search(name) else "eeg" for name in names]
    return Channels(_with_spares(labels, names), kinds, reference, stand_ins)


def standard_name(label: str) -> str | None:
    """The 10-05 site or the eye channel that a label spells, if any."""
    key = _key(label)
    key = _OTHER_NAMES.get(key, key)
    return key if _EYE.search(key) else sites().get(key)


def _recognize(labels: Sequence[str], eeg: EegSettings) -> list[str | None]:
    """By the lab's own entries, then by the cap, then by the label's spelling."""
    entries = {label.strip().casefold(): name for label, name in eeg.channels.items()}
    own: dict[str, str | None] = {}
    for label in labels:
        if (given := _entry(label.strip().casefold(), entries)) is not None:
            misc = given.casefold() == "misc"
            own[label] = None if misc else _given(f"eeg.channels.{label}", given)
    _check_cap(eeg.cap, [label for label in labels if label not in own])
    pairs = (pair.split("=") for pair in _cap(eeg.cap).get("channels", "").split())
    by_cap = {socket: site for socket, site in pairs if site not in own.values()}
    return [
        own[label] if label in own else by_cap.get(_key(label), spelled)
        for label, spelled in zip(labels, _spelled_sites(labels), strict=True)
    ]


def _entry(label: str, entries: Mapping[str, str]) -> str | None:
    patterns = (name for key, name in entries.items() if "*" in key and fnmatchcase(label, key))
    return entries.get(label) or next(patterns, None)


def _spelled_sites(labels: Sequence[str]) -> list[str | None]:
    # BioSemi numbers its sockets A1-A32, B1...: there, A1 is no ear and C3 no site.
    banks = "A3" in map(_key, labels)
    return [
        None if banks and _BIOSEMI_BANK.fullmatch(_key(label)) else standard_name(label)
        for label in labels
    ]


def _check_cap(name: str, labels: Sequence[str]) -> None:
    """Caps of two sizes share their labels but not their sites, so the wrong one would pass."""
    keys = {_key(label) for label in labels}
    if name.startswith("biosemi") and "A3" in keys:
        count = sum(bool(_BIOSEMI_BANK.fullmatch(key)) for key in keys)
    elif name.startswith("egi"):
        # A net's last channel may be its vertex.
        count = sum(bool(_EGI_NUMBER.fullmatch(key)) for key in keys) // 2 * 2
    else:
        return
    size = _cap(name)["electrodes"]
    if count and not size / 2 < count <= size:
        raise TdlabError(
            f'eeg.cap is "{name}", but the amplifier has {count} numbered electrodes. Name the '
            'right cap, or set unused inputs aside under [eeg.channels], as in "B*" = "misc".'
        )


def _cap(name: str) -> dict[str, Any]:
    return dict(_tables()["caps"][name]) if name else {}


def _mastoids(names: set[str | None]) -> dict[str, str | None]:
    """New names that make M1 and M2 of the best whole pair, or else of each side's best."""
    best = next((list(pair) for pair in _MASTOID_PAIRS if names.issuperset(pair)), None) or [
        next((name for name in side if name in names), side[0])
        for side in zip(*_MASTOID_PAIRS, strict=True)
    ]
    # A lone M1 or M2 beside a whole pair of stand-ins gives up its name.
    return {**dict.fromkeys(MASTOIDS), **dict(zip(best, MASTOIDS, strict=True))}


def _with_spares(labels: Sequence[str], names: Sequence[str | None]) -> list[str]:
    """The other channels keep their labels, unless those would pass for a site or a twin."""
    taken = {*sites().values(), *names}
    final = []
    for number, (label, name) in enumerate(zip(labels, names, strict=True), 1):
        if name is None:
            name = label
            while name in taken:
                name += f"-misc{number}"
            taken.add(name)
        final.append(name)
    return final


def _given(setting: str, name: str) -> str:
    if (standard := standard_name(name)) is None:
        raise TdlabError(f"{setting} is {name!r}, which is no 10-05 site or EOG channel.")
    return standard


def _key(label: str) -> str:
    return re.sub(r"[\s._]", "", _TRIMMINGS.sub("", label.strip().upper()))


@cache
def sites() -> dict[str, str]:
    """The 10-05 sites, by their names in capitals."""
    return {name.upper(): name for name in _tables()["sites"].split()}


@cache
def _tables() -> dict[str, Any]:
    return packaged("config", "caps")
