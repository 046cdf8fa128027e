"""Which image is shown when, and what the person is asked to do after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tdlab.affect.settings import DesignSettings
from tdlab.errors import TdlabError

Condition = Literal["induction", "recall", "watch"]
PhaseName = Literal["image", "prepare", "feel"]
Indices = NDArray[np.intp]
Ratings = NDArray[np.float64]  # one row an image: valence, arousal

PHASES: dict[Condition, tuple[PhaseName, ...]] = {
    "induction": ("image",),
    "recall": ("image", "prepare", "feel"),
    "watch": ("image", "prepare", "feel"),
}
MIDPOINT = 5.0  # of the 1-9 scale, to which all norms are brought as they are read
CALIPER = 0.5  # points of the scale within which two images count as alike
DEALS = 60  # random deals of the images, of which the best balanced is kept
ORDERS = 200  # the same for the order of a run


@dataclass(frozen=True)
class Image:
    """A picture's name in the table of norms, and its mean ratings from 1 to 9."""

    name: str
    valence: float
    arousal: float


@dataclass(frozen=True)
class Phase:
    """One screen of a trial, in seconds from the run's first volume."""

    name: PhaseName
    onset: float
    duration: float

    @property
    def end(self) -> float:
        return self.onset + self.duration


@dataclass(frozen=True)
class ImageTrial:
    condition: Condition
    image: Image
    phases: tuple[Phase, ...]

    @property
    def onset(self) -> float:
        return self.phases[0].onset

    @property
    def end(self) -> float:
        return self.phases[-1].end

    def phase(self, name: PhaseName) -> Phase:
        return self.phases[PHASES[self.condition].index(name)]


def make_design(
    images: Sequence[Image], design: DesignSettings, seed: int
) -> list[list[ImageTrial]]:
    """The trials of each run. No image is shown twice, and all runs are equally long."""
    rng = np.random.default_rng(seed)
    chosen = _choose(images, design.runs * design.trials_per_run, rng)
    ratings = _ratings(chosen)
    deals = (_deal(ratings, design, rng) for _ in range(DEALS))
    runs = []
    for dealt in min(deals, key=lambda deal: _imbalance(ratings, deal)):
        shown = [(condition, chosen[i]) for condition, cell in dealt.items() for i in cell]
        runs.append(_schedule(_order(shown, rng), design, rng))
    return runs


def run_length(trials: Sequence[ImageTrial], design: DesignSettings) -> float:
    """Seconds from the first volume until the last trial's BOLD response has passed."""
    return trials[-1].end + design.lead_out


def _ratings(images: Sequence[Image]) -> Ratings:
    return np.array([(image.valence, image.arousal) for image in images]).reshape(-1, 2)


def _choose(images: Sequence[Image], count: int, rng: np.random.Generator) -> list[Image]:
    """As many pleasant as unpleasant images, alike in arousal and in distance from neutral.

    In published sets the unpleasant images are the more arousing, and a decoder of valence
    would learn that.
    """
    if len(images) < count:
        raise TdlabError(
            f"The design shows {count} different images, but there are only {len(images)}. "
            "Add images, or lower the numbers of runs and trials under [affect]."
        )
    unpleasant = [image for image in images if image.valence < MIDPOINT]
    pleasant = [image for image in images if image.valence >= MIDPOINT]
    few, many = sorted((unpleasant, pleasant), key=len)
    if len(few) < count // 3:
        raise TdlabError(
            f"{len(unpleasant)} images are unpleasant and {len(pleasant)} pleasant; a design of "
            f"{count} needs at least {count // 3} of each. Add images, or check affect.scale."
        )
    few_folded, many_folded = (np.abs(_ratings(side) - (MIDPOINT, 0)) for side in (few, many))
    paired, counterparts = _match(few_folded, many_folded, give_up=CALIPER)
    half = min(len(few), count // 2)
    mismatch = np.linalg.norm(few_folded[paired] - many_folded[counterparts], axis=1)
    closest = np.argsort(mismatch)[: max(half, np.sum(mismatch <= CALIPER))]
    kept = closest[_spread(few_folded[paired[closest], 0], half, rng)]
    spare = np.setdiff1d(np.arange(len(many)), counterparts[kept])
    filling = rng.choice(spare, count - 2 * half, replace=False)
    return [few[i] for i in paired[kept]] + [many[i] for i in (*counterparts[kept], *filling)]


def _match(these: Ratings, those: Ratings, give_up: float = np.inf) -> tuple[Indices, Indices]:
    """Pair each of `these` with its own one of `those`, at the least total squared distance.

    Distance beyond `give_up` hardly counts, so that a hopeless image spoils no other's pair.
    """
    # Slow to import, and only a new design needs them.
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    squares = cdist(these, those, "sqeuclidean")
    rows, columns = linear_sum_assignment(np.minimum(squares, give_up**2) + squares / 100)
    return rows, columns


def _spread(values: NDArray[np.float64], count: int, rng: np.random.Generator) -> Indices:
    """One random index from each of `count` equal slices of the sorted values."""
    edges = np.arange(count + 1) * len(values) // max(count, 1)
    return np.argsort(values)[rng.integers(edges[:-1], edges[1:])]


def _deal(
    ratings: Ratings, design: DesignSettings, rng: np.random.Generator
) -> list[dict[Condition, Indices]]:
    """Share the images out, so that each condition of each run spans the range of valence."""
    valence = ratings[:, 0]

    def by_run(indices: Indices) -> Indices:
        slices = indices[np.argsort(valence[indices])].reshape(-1, design.runs)
        return rng.permuted(slices, axis=1).T

    recall = by_run(_spread(valence, design.runs * design.recall_trials, rng))
    rest = np.setdiff1d(np.arange(len(ratings)), recall)
    matched = _spread(np.arange(design.recall_trials, dtype=float), design.watch_trials, rng)
    twins = recall[:, matched]
    watch = rest[_match(ratings[twins.ravel()], ratings[rest])[1]].reshape(twins.shape)
    induction = by_run(np.setdiff1d(rest, watch))
    # A coin says which twin is recalled: the test against watch trials relies on it.
    swapped = rng.random(twins.shape) < 0.5
    recall[:, matched], watch = np.where(swapped, watch, twins), np.where(swapped, twins, watch)
    return [
        {"induction": induction[run], "recall": recall[run], "watch": watch[run]}
        for run in range(design.runs)
    ]


def _imbalance(ratings: Ratings, deal: list[dict[Condition, Indices]]) -> float:
    """The furthest that any condition of any run lies from the mean ratings of all."""
    means = [ratings[cell].mean(axis=0) for run in deal for cell in run.values() if len(cell)]
    return float(np.abs(means - ratings.mean(axis=0)).max())


def _order(
    shown: list[tuple[Condition, Image]], rng: np.random.Generator
) -> list[tuple[Condition, Image]]:
    """A random order in which nothing follows time, or the trial before.

    Scanner drift and overlapping BOLD responses would otherwise pass for affect or for control.
    """
    conditions = np.array([condition for condition, _ in shown])
    contrast = (conditions == "recall").astype(float) - (conditions == "watch")
    factors = np.column_stack([_ratings([image for _, image in shown]), contrast, abs(contrast)])
    factors -= factors.mean(axis=0)
    factors /= np.maximum(np.linalg.norm(factors, axis=0), 1e-9)
    time = np.arange(len(shown)) - (len(shown) - 1) / 2
    time /= max(float(np.linalg.norm(time)), 1e-9)

    orders = rng.permuted(np.tile(np.arange(len(shown)), (ORDERS, 1)), axis=1)
    ordered = factors[orders]
    with_time = time @ ordered
    with_previous = (ordered[:, 1:] * ordered[:, :-1]).sum(axis=1)
    worst = np.abs(np.hstack([with_time, with_previous])).max(axis=1)
    return [shown[i] for i in orders[worst.argmin()]]


def _schedule(
    shown: list[tuple[Condition, Image]], design: DesignSettings, rng: np.random.Generator
) -> list[ImageTrial]:
    # The same evenly spread gaps in every run, as a scan's number of volumes is set beforehand.
    shortest, longest = design.gap
    steps = (np.arange(len(shown) - 1) + 0.5) / max(len(shown) - 1, 1)
    gaps = rng.permutation(shortest + steps * (longest - shortest)).tolist()
    durations = {"image": design.image, "prepare": design.prepare, "feel": design.feel}
    trials = []
    clock = design.lead_in
    for (condition, image), gap in zip(shown, [*gaps, 0.0], strict=True):
        phases = []
        for name in PHASES[condition]:
            phases.append(Phase(name, round(clock, 3), durations[name]))
            clock += durations[name]
        trials.append(ImageTrial(condition, image, tuple(phases)))
        clock += gap
    return trials
