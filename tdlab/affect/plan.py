"""All that a session is to show. It is stored in session.json, and never drawn up again."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from tdlab.affect.design import ImageTrial
from tdlab.affect.settings import AffectSettings
from tdlab.errors import TdlabError
from tdlab.settings import validate
from tdlab.store.session import INFO, Session


class Material(BaseModel):
    model_config = ConfigDict(defer_build=True)

    runs: list[list[ImageTrial]] = Field(min_length=1)
    texts: dict[str, Any]
    # Each image file's SHA-256, by name; empty for placeholders. The files themselves are not
    # copied, as their licences forbid passing them on with the data.
    digests: dict[str, str]


@dataclass(frozen=True)
class Plan:
    settings: AffectSettings
    material: Material

    @classmethod
    def of(cls, session: Session) -> "Plan":
        info, source = session.info, str(session.folder / INFO)
        if not session.is_scan:
            raise TdlabError(f"{session.folder}: a session of the {info.task} task, not affect.")
        settings = validate(AffectSettings, info.settings, source)
        return cls(settings, validate(Material, info.stimuli, source))

    @property
    def runs(self) -> list[list[ImageTrial]]:
        return self.material.runs
