"""What an LSL stream says of its channels, live or in an XDF file."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element

from tdlab.errors import TdlabError
from tdlab.store.xdf import channel_elements, channel_labels

MICROVOLTS = {
    **dict.fromkeys(("v", "volt", "volts"), 1e6),
    **dict.fromkeys(("mv", "millivolt", "millivolts"), 1e3),
    **dict.fromkeys(("uv", "µv", "μv", "microvolt", "microvolts"), 1.0),
    **dict.fromkeys(("nv", "nanovolt", "nanovolts"), 1e-3),
}
TRIGGER_LABEL = re.compile(
    r"status|trig(ger)?s?\s*\d?|trg|sti\s*(014|101)|stim|markers?|events?|"
    r"triggerStream|DeviceTrigger|STETriggerIn|HardwareMarker",
    re.IGNORECASE,
)
NO_UNIT = "n/a"
_ELECTRODE_TYPES = ("", "eeg", "eog", "exg", "emg", "ecg")


class Input(NamedTuple):
    """One channel of an amplifier, before it is named."""

    column: int
    label: str
    # What one stored number is worth if the channel is an electrode, with `eeg.scale` in it.
    microvolts: float
    # For a channel that does not say that it holds a voltage: its own unit, and how much of that
    # one stored number is worth.
    unit: str = ""
    step: float = 1.0


class Description(NamedTuple):
    inputs: list[Input]
    trigger_columns: list[int]
    reference: str = ""  # the electrode that the others were measured against, if it says


def describe_stream(header: Element, scale: float) -> Description:
    inputs, trigger_columns = [], []
    channels = zip(channel_labels(header), channel_elements(header), strict=True)
    for column, (label, channel) in enumerate(channels):
        if TRIGGER_LABEL.fullmatch(label):
            trigger_columns.append(column)
        else:
            inputs.append(_input(column, label, channel, header, scale))
    return Description(inputs, trigger_columns, _reference(header))


def amplifier_name(source: str, rate: float) -> str:
    """All that tells one amplifier from another: its stream's name or its format, and its rate."""
    return f"{source} at {rate:.0f} Hz"


def _input(column: int, label: str, channel: Element, header: Element, scale: float) -> Input:
    unit, step = _text(channel, "unit"), _number(channel, "scaling_factor") or 1.0
    if unit.lower() in MICROVOLTS:
        return Input(column, label, MICROVOLTS[unit.lower()] * step * scale)
    # EGI and Neuroscan send counts, and state the microvolts of one, rounded. (Neuroscan's
    # spelling is its own.) A scale says the same, and so takes the place of their figure.
    if count := _number(channel, "conversion") or _number(header, "desc/settings/Resolusion"):
        return Input(column, label, count if scale == 1 else scale)
    if not unit and _text(channel, "type").lower() not in _ELECTRODE_TYPES:
        unit = NO_UNIT
    return Input(column, label, step * scale, unit, step)


def _reference(header: Element) -> str:
    """BioSemi's program names the reference that it advises, and says that it is not subtracted."""
    labels = header.findall("desc/reference/label")
    advised = _text(header, "desc/reference/subtracted").lower() == "no"
    averaged = _text(header, "desc/reference/common_average").lower() == "yes"
    return (labels[0].text or "") if len(labels) == 1 and not (advised or averaged) else ""


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _number(element: Element, path: str) -> float:
    try:
        return float(_text(element, path) or 0)
    except ValueError:
        raise TdlabError(f"a stream's {path} is no number: {_text(element, path)!r:.40}.") from None
