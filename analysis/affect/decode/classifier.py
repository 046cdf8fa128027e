"""One person's linear SVMs for valence and arousal, and the steps that they decode."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC

from tdlab.affect.design import MIDPOINT, Trial
from tdlab.errors import TdlabError

from ..steps import CONDITIONS, N_STATES, N_STEPS, Floats, Person, z_scores
from .betas import Events

Betas = NDArray[np.float32]  # events x voxels

MIN_PER_CLASS = 5
MIN_TRIALS = 2  # of a condition: its mean response is taken out, which leaves nothing of one


@dataclass(frozen=True)
class RunBetas:
    trials: Sequence[Trial]
    events: Events
    betas: Betas


@dataclass(frozen=True)
class Decoder:
    """`betas @ weights` is the decoded affect, in SDs of that of the induction trials."""

    weights: Betas
    encoding: Betas


class Induction:
    """A person's induction trials, from which the decoders learn."""

    def __init__(self, runs: Sequence[RunBetas]) -> None:
        blocks = [run.betas[run.events.condition == "induction"] for run in runs]
        blocks = [block - block.mean(axis=0) for block in blocks if len(block)]
        if not blocks:
            raise TdlabError("There are no induction trials to train a decoder on.")
        self.images = [t.image for run in runs for t in run.trials if t.condition == "induction"]
        self.run = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        # Scaling uses no labels, so it leaks none into the cross-validation.
        self.features = np.concatenate(blocks)
        spread = self.features.std(axis=0)
        self.scale = np.where(spread > 0, spread, np.inf)
        self.features /= self.scale
        # With far more voxels than trials, the SVM is fastest on the trials' inner products.
        # Dividing by the voxels gives C = 1 the same meaning at any resolution.
        self.kernel = (self.features @ self.features.T).astype(float) / len(spread)

    def labels(self, norm: str) -> NDArray[np.bool_]:
        """High or low `valence` or `arousal`, split at the scale's midpoint."""
        return np.array([getattr(image, norm) >= MIDPOINT for image in self.images])

    def can_learn(self, norm: str) -> bool:
        return _has_both_classes(self.labels(norm))

    def accuracy(self, norm: str) -> float:
        """Balanced accuracy on each run of an SVM trained on the others; chance is 0.5.

        Each run is scored alone: pooled, runs that differ in their share of high images would
        put chance under 0.5. It is NaN with one run, or with too few images of a class.
        """
        labels = self.labels(norm)
        scores = []
        for run in np.unique(self.run):
            test, train = self.run == run, self.run != run
            high = labels[test]
            if _has_both_classes(labels[train]) and high.any() and not high.all():
                svm = _fit_svm(self.kernel[train][:, train], labels[train])
                # Runs are centred, so the intercept only leans towards the larger class.
                decoded = self.kernel[test][:, train][:, svm.support_] @ svm.dual_coef_[0]
                scores.append(((decoded[high] > 0).mean() + (decoded[~high] <= 0).mean()) / 2)
        return float(np.mean(scores)) if scores else np.nan

    def train(self, norm: str) -> Decoder:
        """The SVM of all runs, and its encoding map (Haufe et al. 2014).

        Weights also serve to cancel noise, so they do not show where affect is encoded. The
        map does: it is each voxel's correlation with the decoded affect.
        """
        labels = self.labels(norm)
        if not _has_both_classes(labels):
            raise TdlabError(
                f"{labels.sum()} induction images are high in {norm} and {(~labels).sum()} low; "
                f"a decoder needs {MIN_PER_CLASS} of each."
            )
        svm = _fit_svm(self.kernel, labels)
        weights = svm.dual_coef_[0].astype(np.float32) @ self.features[svm.support_]
        decoded = self.features @ weights
        spread = decoded.std()
        if not spread > 0:
            raise TdlabError("The BOLD signal does not change within the brain mask.")
        return Decoder(
            weights=weights / spread / self.scale,
            encoding=decoded / spread @ self.features / len(decoded),
        )


def _has_both_classes(labels: NDArray[np.bool_]) -> bool:
    return bool(min(labels.sum(), (~labels).sum()) >= MIN_PER_CLASS)


def _fit_svm(kernel: Floats, labels: NDArray[np.bool_]) -> SVC:
    """Each class weighs the same, however many images it has."""
    weights = 0.5 / np.where(labels, labels.mean(), 1 - labels.mean())
    return SVC(kernel="precomputed", C=1.0).fit(kernel, labels, sample_weight=weights)


def decode_steps(
    participant: str, runs: Sequence[RunBetas], valence: Decoder, masks: NDArray[np.bool_]
) -> Person:
    """Goals, valence and states of the recall and watch trials; `masks` is components x voxels."""
    readout = np.vstack([valence.weights, masks / masks.sum(axis=1, keepdims=True)])
    decoded = np.concatenate([run.betas @ readout.T.astype(np.float32) for run in runs])
    decoded = decoded.astype(float)
    part = np.concatenate([run.events.part for run in runs])
    condition = np.array([trial.condition for run in runs for trial in run.trials])
    cued = condition != "induction"
    goal = decoded[part == "image", 0][cued]
    steps = decoded[part == "step"].reshape(-1, N_STEPS, 1 + N_STATES)

    recall = condition[cued] == "recall"
    for name, trials in zip(CONDITIONS, (recall, ~recall), strict=True):
        if trials.sum() >= MIN_TRIALS:
            goal[trials] = _without_mean(goal[trials])
            steps[trials, :, 0] = _without_mean(steps[trials, :, 0])
        elif trials.any() or name == "recall":
            raise TdlabError(f"There are {trials.sum()} {name} trials; {MIN_TRIALS} are needed.")
    number = np.flatnonzero(cued) + 1
    return Person(participant, number, recall, goal, steps[..., 0], z_scores(steps[..., 1:]))


def _without_mean(decoded: Floats) -> Floats:
    """Take out what all trials of a condition evoke, whatever their valence.

    Seeing a picture, or making an effort, also moves the decoder, and would pass for tracking
    error. The factor restores the variance that centring takes, more from fewer trials.
    """
    n = len(decoded)
    return np.asarray((decoded - decoded.mean(axis=0)) * np.sqrt(n / (n - 1)))
