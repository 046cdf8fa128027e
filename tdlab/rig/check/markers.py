"""Checks of the marker streams and the TTL line."""

import secrets
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from tdlab.errors import TdlabError
from tdlab.rig.check.finding import RigFinding, verdict
from tdlab.rig.markers.outlets import CODES, Markers
from tdlab.rig.markers.ttl import open_trigger
from tdlab.rig.recorder.sources import Wanted, choose, search
from tdlab.rig.settings import RigSettings, TtlSettings

TTL_LINES = [1, 2, 4, 8, 16, 32, 64]


def check_markers(pylsl: Any, network: str) -> Iterator[RigFinding]:
    """Send each code through a real outlet, and take it as the recorder would."""
    uid, codes, delays = secrets.token_hex(8), range(1, 128), []
    with closing(Markers(uid, network, label="check")) as markers:
        wanted = Wanted(f"{CODES}-check-{uid}")
        try:
            source = choose(pylsl, search(pylsl), wanted, network)
        except TdlabError:
            raise TdlabError(
                "tdlab cannot reach its own marker stream. Let Python through the firewall."
            ) from None
        for code in codes:
            markers.push(code, "{}", sent := pylsl.local_clock())
            while not (arrived := list(source.pull())) and pylsl.local_clock() < sent + 2:
                time.sleep(0)
            if [(list(stamps), rows.tolist()) for stamps, rows in arrived] != [([sent], [[code]])]:
                break
            delays.append(pylsl.local_clock() - sent)
        source.close()
    delay = f", in {1000 * statistics.median(delays):.2f} ms at the median" if delays else ""
    ports = "; the ports are closed to other computers" if markers.is_private else ""
    yield verdict(
        "Markers",
        len(delays) == len(codes),
        f"{len(delays)} of {len(codes)} codes came back with their time stamps{delay}{ports}",
        "Let Python through the firewall, and close other programs.",
    )
    if network == "machine" and not markers.is_private:
        yield RigFinding(
            "Marker ports",
            "note",
            "other computers can connect: tdlab can close the ports only on Linux 5.7 or later",
            "On an open network, let the firewall block incoming connections to Python.",
        )


def check_ttl(settings: RigSettings) -> Iterator[RigFinding]:
    if settings.ttl.port:
        yield _pulse_each_line(settings.ttl)
    else:
        yield from check_ttl_mode(settings) or [RigFinding("TTL", "note", "no ttl.port is set")]


def check_ttl_mode(settings: RigSettings) -> list[RigFinding]:
    if settings.recording.mode == "ttl" and not settings.ttl.port:
        detail = 'recording.mode is "ttl", but ttl.port is empty, so no marker would be recorded'
        return [RigFinding("TTL", "FAIL", detail, "Set port and device under [ttl].")]
    return []


def _pulse_each_line(settings: TtlSettings) -> RigFinding:
    with closing(open_trigger(settings)) as trigger:
        for code in TTL_LINES:
            trigger.send(code)
        while trigger.busy:
            trigger.tick()
            time.sleep(0.001)
        if fault := trigger.fault():
            return RigFinding("TTL", "FAIL", fault)
    sent = f"sent {', '.join(map(str, TTL_LINES))} to {settings.port}"
    return RigFinding("TTL", "pass", f"{sent}; see that the amplifier's software shows just these")
