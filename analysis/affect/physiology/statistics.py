"""Do the body's responses follow the images' norms?"""

import numpy as np
import pandas as pd

from tdlab.affect.design import MIDPOINT

from ...statistics import paired_t
from ..dataset import NORMS
from .responses import COURSE_COLUMNS, MEASURES

CELLS = {"induction": "image", "recall": "feel", "watch": "feel"}
CONTRAST = "recall-vs-watch"
FEWEST_TRIALS = 5  # for one person's correlation, or in each class of an SVM's training runs
RELATION_COLUMNS = ["condition", "phase", "measure", "norm", "participants", "r", "t", "p"]


def relate_to_norms(responses: pd.DataFrame) -> pd.DataFrame:
    """Each person's correlation of a measure with a norm, tested over people as Fisher's z.

    An image's response outlasts the image, in watch trials too. So only `recall-vs-watch`, the
    difference between their correlations, shows that recall itself moved the body.
    """
    rows = []
    for measure in MEASURES:
        for norm in NORMS:
            z = {
                condition: _fisher_z(
                    responses[(responses.condition == condition) & (responses.phase == phase)],
                    measure,
                    norm,
                )
                for condition, phase in CELLS.items()
            }
            z[CONTRAST] = (z["recall"] - z["watch"]).dropna()
            for condition, people in z.items():
                if len(people):
                    test, phase = paired_t(people), CELLS.get(condition, "feel")
                    r = np.tanh(test.difference)
                    rows.append((condition, phase, measure, norm, test.n, r, test.t, test.p))
    return pd.DataFrame(rows, columns=RELATION_COLUMNS)


def predict_from_conductance(responses: pd.DataFrame) -> pd.DataFrame:
    """Each person's linear SVM for high against low norms, from the course of conductance.

    It learns from induction trials and is scored on a run that it has not seen. `accuracy` is the
    mean over the two classes, so chance is 0.5; `r` relates the SVM's output to the norm itself.
    Each run is scored alone: pooled, runs that differ in their share of high images would bias it.
    """
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    induction = responses[responses.condition == "induction"].dropna(subset=COURSE_COLUMNS)
    rows = []
    for participant, trials in induction.groupby("participant"):
        course, runs = trials[COURSE_COLUMNS].to_numpy(float), trials.run.to_numpy()
        for norm in NORMS:
            high = trials[norm].to_numpy() >= MIDPOINT
            scores = []
            for run in np.unique(runs):
                train, test = runs != run, runs == run
                if min(np.bincount(high[train], minlength=2)) < FEWEST_TRIALS:
                    continue
                if len(set(high[test])) < 2:
                    continue
                svm = make_pipeline(StandardScaler(), SVC(kernel="linear", class_weight="balanced"))
                output = svm.fit(course[train], high[train]).decision_function(course[test])
                hits = (output[high[test]] > 0).mean(), (output[~high[test]] <= 0).mean()
                scores.append((np.mean(hits), np.corrcoef(output, trials[norm][test])[0, 1]))
            if scores:
                rows.append((participant, norm, *np.mean(scores, axis=0)))
    return pd.DataFrame(rows, columns=["participant", "norm", "accuracy", "r"])


def _fisher_z(trials: pd.DataFrame, measure: str, norm: str) -> pd.Series:
    """By participant. On ranks, as a few large responses would otherwise decide it."""
    usable = trials[["participant", measure, norm]].dropna()
    person = usable.participant
    ranks = usable.groupby(person)[[measure, norm]].rank()
    ranks -= ranks.groupby(person).transform("mean")
    squares = (ranks**2).groupby(person).sum()
    r = (ranks[measure] * ranks[norm]).groupby(person).sum() / np.sqrt(squares.prod(axis=1))
    enough = person.value_counts().reindex(r.index) >= FEWEST_TRIALS
    return np.arctanh(r[enough].dropna().clip(-0.999, 0.999))
