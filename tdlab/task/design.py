"""All that decides what a session shows, as its session.json stores it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tdlab.errors import TdlabError
from tdlab.settings import validate
from tdlab.store.session import INFO, Session
from tdlab.task import rules
from tdlab.task.counterbalancing import Mapping
from tdlab.task.schedule import TrialPlan
from tdlab.task.settings import LetterSettings
from tdlab.task.stimuli import Stimuli


@dataclass(frozen=True)
class Design:
    settings: LetterSettings
    stimuli: Stimuli
    mappings: list[Mapping]
    seed: int

    @classmethod
    def of(cls, session: Session) -> "Design":
        info, source = session.info, str(session.folder / INFO)
        if info.task != "letters":
            raise TdlabError(f"{session.folder}: a session of the {info.task} task.")
        settings = validate(LetterSettings, info.settings, source)
        try:
            mappings = [Mapping(**info.mappings[b]) for b in range(settings.task.blocks + 1)]
        except (TypeError, IndexError):
            raise TdlabError(f"{source}: mappings does not describe each block.") from None
        return cls(settings, validate(Stimuli, info.stimuli, source), mappings, info.seed)

    @cached_property
    def odds(self) -> rules.Odds:
        return rules.odds(self.settings.probabilities)

    def trials_in(self, block: int) -> int:
        task = self.settings.task
        return task.trials_per_block if block else task.practice_trials

    def order(self) -> Iterator[tuple[int, int]]:
        """Each block and trial number, the practice first."""
        for block in range(self.settings.task.blocks + 1):
            for trial in range(1, self.trials_in(block) + 1):
                yield block, trial

    def plan(self, block: int, trial: int) -> TrialPlan:
        letters = self.stimuli.letters
        return TrialPlan(
            block,
            trial,
            self.mappings[block],
            rules.draws(self.seed, block, trial),
            self.odds,
            self.settings.timing,
            symbols=(letters.loss, letters.win),
        )
