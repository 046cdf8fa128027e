"""One line of the check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Verdict:
    topic: str
    verdict: Literal["pass", "note", "FAIL"]  # a note is worth reading, but stops no session
    detail: str
    remedy: str = ""


def verdict(topic: str, passed: bool, detail: str, remedy: str) -> Verdict:
    return Verdict(topic, "pass", detail) if passed else Verdict(topic, "FAIL", detail, remedy)
