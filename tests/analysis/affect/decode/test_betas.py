from dataclasses import replace

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilearn.glm.first_level import compute_regressor

from tdlab.affect.design import Image, ImageTrial, Phase
from tdlab.analysis.affect.decode import bold
from tdlab.analysis.affect.decode.betas import (
    event_regressors,
    lss_weights,
    model_events,
    percent_betas,
)
from tests.analysis.affect.decode.nilearn_betas import one_glm

IMAGE = Image("a", 7, 5)
TRIALS = [
    ImageTrial("induction", IMAGE, (Phase("image", 2.3, 2),)),
    ImageTrial(
        "recall", IMAGE, (Phase("image", 8, 2), Phase("prepare", 10, 2), Phase("feel", 12, 8))
    ),
    ImageTrial("induction", IMAGE, (Phase("image", 25.1, 2),)),
    ImageTrial("induction", IMAGE, (Phase("image", 31.7, 2),)),
]


def test_a_recall_trial_has_four_steps_of_feeling_and_one_after():
    events = model_events(TRIALS)
    assert events.onset[events.part == "step"].tolist() == [12, 14, 16, 18, 20]
    assert events.trial.tolist() == [0, *[1] * 7, 2, 3]


def test_a_beta_is_estimated_alike_whichever_condition_its_trial_is_in():
    events, times = model_events(TRIALS), np.arange(40) * 1.5
    relabelled = replace(events, condition=np.where(events.trial == 2, "watch", "recall"))
    assert (lss_weights(events, times) == lss_weights(relabelled, times)).all()


@given(
    st.floats(0, 60),
    st.floats(0.001, 10),
    st.sampled_from([0.72, 1.35, 2]),
    st.sampled_from([0, 0.5]),
)
def test_regressors_are_nilearns(onset, duration, tr, reference):
    times = (np.arange(100) + reference) * tr
    expected, _ = compute_regressor(([onset], [duration], [1]), "spm", times)
    ours = event_regressors(np.array([onset]), np.array([duration]), times)
    assert ours == pytest.approx(expected, abs=1e-9)


@pytest.mark.filterwarnings("ignore:.*Generation of a mask")
def test_betas_of_real_bold_equal_those_of_one_nilearn_glm_an_event(shared, monkeypatch):
    monkeypatch.setattr(bold, "SAMPLES_A_READ", 7 * 1800)  # several reads, the last one short
    path = shared / "data" / "affect" / "fmri1.nii.gz"
    image = bold.open_image(path)
    brain = bold.image_like(image, (image.get_fdata().min(axis=3) > 400).astype(np.uint8))
    confounds = np.random.default_rng(0).normal(size=(40, 2))
    events, tr = model_events(TRIALS), 1.35
    weights = lss_weights(events, (np.arange(40) + 0.5) * tr, confounds)
    betas = percent_betas(weights, bold.read_series(image, brain))
    for index in (0, 1, 2, 5, 9):
        expected = one_glm(nibabel.load(path), brain, events, index, tr, tr / 2, confounds)
        ours = bold.to_image(betas[index], brain).get_fdata()
        assert ours.std() > 1
        np.testing.assert_allclose(ours, expected.get_fdata(), atol=2e-3)
