"""A model is a learning rule and its parameters."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache
from itertools import product
from types import SimpleNamespace
from typing import Any, TypeAlias

from tdlab.errors import TdlabError
from tdlab.task.task import Task
from tdlab.words import counted

from . import rules
from .parameters import ALPHA, CHOICE_PARAMETERS, GAMMA, TRACE, WEIGHT, Parameter
from .rules import Errors, Parameters, Values
from .shape import Experience, TaskShape

Rule: TypeAlias = Callable[[Values, Parameters, Experience], Errors]


@dataclass(frozen=True)
class Model:
    """A learner that can be simulated, fitted, compared and recovered.

    Attributes:
        name: Its name in tables and figures.
        rule: `rule(values, p, trial)`, which returns an error for each stage; see `rules`.
        learning: The parameters that the rule reads. Those of the choice are added.
        typical: Defaults of this model that differ from the parameters' own.
    """

    name: str
    rule: Rule
    learning: Sequence[Parameter] = (ALPHA, GAMMA)
    typical: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for parameter in self.parameters:
            low, high = parameter.bounds
            for first, last in (parameter.usual or (low, high), parameter.starts or (low, high)):
                if not (low <= first < last <= high and math.isfinite(high - low)):
                    raise TdlabError(
                        f"{parameter.name} needs finite bounds, low then high, that hold its "
                        "usual range and its starts."
                    )
            if parameter.log and low <= 0:
                raise TdlabError(f"{parameter.name} is on a log scale: bound it above 0.")
        if len(self.defaults) < len(self.parameters):
            raise TdlabError(f"Model {self.name} has two parameters of one name.")

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (*self.learning, *CHOICE_PARAMETERS)

    @property
    def defaults(self) -> dict[str, float]:
        return {p.name: float(self.typical.get(p.name, p.default)) for p in self.parameters}

    def complete(self, given: Mapping[str, float]) -> dict[str, float]:
        """All the parameters: the given ones, checked, and the defaults of the rest."""
        check_names([self], given)
        for name, value in given.items():
            check_value(name, value)
        return self.defaults | {name: float(value) for name, value in given.items()}

    def parameters_in(self, task: Task) -> list[Parameter]:
        """Those that make a difference in a task."""
        return [parameter for parameter in self.parameters if parameter.stages <= len(task.stages)]

    def check(self, task: Task) -> None:
        """Refuse a task on which the rule fails."""
        if fault := _first_fault(self.rule, tuple(self.defaults.items()), TaskShape.of(task)):
            raise TdlabError(f"The model {self.name} cannot run on the task {task.name}: {fault}")


@lru_cache(maxsize=256)
def _first_fault(rule: Rule, defaults: tuple[tuple[str, float], ...], shape: TaskShape) -> str:
    """Compiled code checks no index, so each kind of trial is first tried in Python."""
    values, p = Values(shape, 0.5), SimpleNamespace(**dict(defaults))
    for (states, actions), reward in product(shape.paths(), (0, 1)):
        fields = shape.experience(states, actions, reward)._asdict()
        # A rule that reads a stage which the trial never reached was written for another task.
        unreached = shape.stages[len(states) :] + shape.cues[len(states) - 1 :]
        trial: Any = shape.experience(states, actions, reward)
        if unreached:
            trial = SimpleNamespace(**{k: v for k, v in fields.items() if k not in unreached})
        try:
            if len(errors := [*map(float, rule(values, p, trial))]) != len(shape.stages):
                raise ValueError(f"it returns {counted(len(errors), 'error')}")
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            return (
                f"its rule fails with states {states} and actions {actions}: {error}. A rule takes "
                f"(values, p, trial), where p has {', '.join(vars(p))}, and this trial has "
                f"{', '.join(name for name in fields if name not in unreached)}. It returns an "
                f"error for each stage, so here {len(shape.stages)}."
            )
    return ""


MODELS = {
    model.name: model
    for model in (
        Model("q-learning", rules.q_learning, (ALPHA, GAMMA, TRACE)),
        Model("sarsa", rules.sarsa, (ALPHA, GAMMA, TRACE)),
        Model("actor-critic", rules.actor_critic, (ALPHA, GAMMA, TRACE), {"noise": 0.2}),
        Model("monte-carlo", rules.monte_carlo),
        Model("model-based", rules.model_based),
        Model("hybrid", rules.hybrid, (ALPHA, GAMMA, WEIGHT, TRACE)),
    )
}
PAPER_MODELS = ("q-learning", "sarsa", "actor-critic")
Models: TypeAlias = str | Model | Iterable[str | Model]


def default_models(task: Task) -> list[Model]:
    """Those that the task's file names; else the paper's, as far as the task tells them apart."""
    # With one stage there is no future, in which alone Q-learning and SARSA differ.
    usual = PAPER_MODELS if len(task.stages) > 1 else ("q-learning", "actor-critic")
    return find_models(task.file.models or usual)


def models_for(task: Task, models: Models | None) -> list[Model]:
    return default_models(task) if models is None else find_models(models)


def find_model(model: str | Model) -> Model:
    """The built-in model of this name, or the model itself."""
    if isinstance(model, Model):
        return model
    if model.lower() not in MODELS:
        raise _unknown("model", model, list(MODELS))
    return MODELS[model.lower()]


def find_models(models: Models) -> list[Model]:
    """Each of the models once, in the order given."""
    found: dict[str, Model] = {}
    for model in map(find_model, [models] if isinstance(models, str | Model) else models):
        if found.setdefault(model.name, model) != model:
            raise TdlabError(f"Two models are named {model.name}. Give each its own name.")
    if not found:
        raise TdlabError("Name at least one model.")
    return list(found.values())


def check_names(models: Sequence[Model], names: Iterable[str]) -> None:
    """Refuse a parameter that none of the models has."""
    known = list(dict.fromkeys(name for model in models for name in model.defaults))
    for name in names:
        if name not in known:
            owners = " or ".join(model.name for model in models)
            raise _unknown(f"parameter of {owners}", name, known)


def check_value(name: str, value: float) -> None:
    """Refuse a value at which no choice has a probability."""
    if not math.isfinite(value):
        raise TdlabError(f"{name} must be a finite number, not {value}.")
    if name == "noise" and value <= 0:
        raise TdlabError(f"noise must be above 0, not {value:g}.")
    if name in ("alpha", "gamma", "trace", "weight") and not 0 <= value <= 1:
        raise TdlabError(f"{name} must be between 0 and 1, not {value:g}.")
    if name == "annealing" and value < 0:
        raise TdlabError(f"annealing must not be negative, but is {value:g}.")


def _unknown(kind: str, name: str, known: list[str]) -> TdlabError:
    hint = "".join(f" Did you mean {match}?" for match in get_close_matches(name, known, n=1))
    return TdlabError(f"{name!r} is not a {kind}.{hint} Choose from: {', '.join(known)}.")
