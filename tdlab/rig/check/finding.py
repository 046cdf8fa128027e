"""One line of the check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class RigFinding:
    topic: str
    verdict: Literal["pass", "note", "FAIL"]  # a note is worth reading, but stops no session
    detail: str
    remedy: str = ""


def verdict(topic: str, passed: bool, detail: str, remedy: str) -> RigFinding:
    return (
        RigFinding(topic, "pass", detail) if passed else RigFinding(topic, "FAIL", detail, remedy)
    )
