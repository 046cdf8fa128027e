"""Checks of the amplifier's stream."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tdlab.rig.channel_quality import HUM_MICROVOLTS, WINDOW_SECONDS, ChannelWatch
from tdlab.rig.check.finding import Finding, verdict
from tdlab.rig.recording import SimulatedAmplifier, wanted_amplifier
from tdlab.rig.recording_settings import RecordingSettings
from tdlab.rig.streams import Source, Wanted, choose, search

RATE_TOLERANCE = 0.03
LISTEN_SECONDS = WINDOW_SECONDS + 1
# Of the EEG stream's channel names: which that the analysis needs are not among them?
MissingChannels = Callable[[Sequence[str]], list[str]]


def check_streams(
    pylsl: Any, settings: RecordingSettings, missing: MissingChannels, opened: list[Source]
) -> Iterator[Finding]:
    """Listen to the amplifier. `opened` gets the streams that a session would record."""
    if settings.mode in ("none", "ttl"):
        yield Finding("Amplifier", "note", f'not checked, as recording.mode is "{settings.mode}"')
        return
    wanted, simulator = wanted_amplifier(settings), None
    try:
        if settings.simulated_amplifier:
            simulator = SimulatedAmplifier(settings.network, secrets.token_hex(8))
            wanted = simulator.wanted
            pylsl.resolve_byprop("source_id", wanted.name, timeout=30)
        found = search(pylsl)
        if settings.mode == "lsl" and not any(map(wanted.matches, found)):
            unseen = "no LSL stream found, which is right only if its own software records"
            yield Finding("Amplifier", "note", unseen)
            return
        opened.append(choose(pylsl, found, wanted, settings.network))
        yield from check_amplifier(opened[0], missing)
        for name in settings.other_streams:
            other = Wanted(name, simulated=wanted.simulated)
            opened.append(choose(pylsl, found, other, settings.network))
            yield Finding("Other stream", "pass", opened[-1].describe())
    finally:
        for source in opened:
            source.close()
        if simulator:
            simulator.close()


def check_amplifier(source: Source, missing: MissingChannels) -> Iterator[Finding]:
    source.require_signal()
    watch, chunks = ChannelWatch.of(source), [np.empty(0)]
    end = time.monotonic() + LISTEN_SECONDS
    while time.monotonic() < end:
        time.sleep(0.05)
        source.measure_offset()
        for chunk, samples in source.pull():
            chunks.append(chunk)
            if watch:
                watch.add(samples)
    stamps = np.concatenate(chunks)
    yield verdict(
        "Amplifier",
        bool(source.on_clock),
        f"{source.describe()}; {len(stamps)} samples in {LISTEN_SECONDS:g} s",
        "Its time stamps are not on LSL's clock. Check its program's settings."
        if len(stamps) > 1
        else "Switch it on, and start the acquisition in its program.",
    )
    if len(stamps) < 2:
        return
    # A fitted line, because many programs stamp whole chunks as they arrive.
    rate = 1 / max(np.polyfit(np.arange(len(stamps)), stamps - stamps[0], 1)[0], 1e-9)
    yield verdict(
        "Rate",
        abs(rate / source.rate - 1) < RATE_TOLERANCE,
        f"{rate:.1f} Hz by its time stamps",
        "It loses samples or states a wrong rate. Check its cable, radio link and program.",
    )
    if watch:
        yield from _check_channels(source, watch, missing)


def _check_channels(
    source: Source, watch: ChannelWatch, missing: MissingChannels
) -> Iterator[Finding]:
    lacking = missing(source.names)
    yield verdict(
        "Channel names",
        not lacking,
        f"the analysis finds no {', '.join(lacking)} among {', '.join(source.names)}"
        if lacking
        else "the analysis finds all that it needs",
        "Name the channels in the amplifier's program, or under [eeg.channels].",
    )
    if watch.scale:
        yield Finding("Units", "pass", watch.unit)
    else:
        stated = f'"{watch.unit}" is unknown' if watch.unit else "none stated"
        yield Finding("Units", "note", stated, "Unless it sends microvolts, set eeg.scale.")
    if (quality := watch.quality) is None:
        yield Finding("Channels", "FAIL", "too few samples to judge", "Check the amplifier.")
        return
    yield verdict(
        "Channels",
        not quality.bad_channels(),
        ", ".join(quality.bad_channels()) or "none is flat or noisy",
        "Reseat these electrodes and add gel. The online reference is flat by design.",
    )
    if quality.hum_microvolts is None:
        yield Finding("Line noise", "note", "cannot be judged at this rate or without a unit")
    else:
        yield verdict(
            "Line noise",
            quality.hum_microvolts <= HUM_MICROVOLTS,
            f"{quality.hum_microvolts:.1f} µV at {quality.mains_hz} Hz on the median channel",
            "Check the ground and reference electrodes, and move mains cables away.",
        )
