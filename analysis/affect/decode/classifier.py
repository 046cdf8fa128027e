"""One person's linear SVMs for valence and arousal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC

from tdlab.affect.design import MIDPOINT, ImageTrial
from tdlab.errors import TdlabError

from ..steps import Floats
from .betas import ModelledEvents

Betas = NDArray[np.float32]  # events x voxels

MIN_PER_CLASS = 5


@dataclass(frozen=True)
class RunBetas:
    trials: Sequence[ImageTrial]
    events: ModelledEvents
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
        sd = self.features.std(axis=0)
        self.scale = np.where(sd > 0, sd, np.inf)
        self.features /= self.scale
        # With far more voxels than trials, the SVM is fastest on the trials' inner products.
        # Dividing by the voxels gives C = 1 the same meaning at any resolution.
        self.kernel = (self.features @ self.features.T).astype(float) / len(sd)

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
        sd = decoded.std()
        if not sd > 0:
            raise TdlabError("The BOLD signal does not change within the brain mask.")
        return Decoder(
            weights=weights / sd / self.scale,
            encoding=decoded / sd @ self.features / len(decoded),
        )


def _has_both_classes(labels: NDArray[np.bool_]) -> bool:
    return bool(min(labels.sum(), (~labels).sum()) >= MIN_PER_CLASS)


def _fit_svm(kernel: Floats, labels: NDArray[np.bool_]) -> SVC:
    """Each class weighs the same, however many images it has."""
    weights = 0.5 / np.where(labels, labels.mean(), 1 - labels.mean())
    return SVC(kernel="precomputed", C=1.0).fit(kernel, labels, sample_weight=weights)
