"""Least squares separate the plain way, one nilearn GLM an event, to check ours against."""

import numpy as np
import pandas as pd
from nilearn.glm.first_level import FirstLevelModel


def one_glm(image, mask, events, index, tr, start=0.0, confounds=None):
    """The image of one event's beta, in percent signal change."""
    kinds = np.where(np.arange(len(events.onset)) == index, "this", events.part)
    table = pd.DataFrame({"onset": events.onset, "duration": events.duration, "trial_type": kinds})
    model = FirstLevelModel(
        t_r=tr,
        slice_time_ref=start / tr,
        hrf_model="spm",
        high_pass=1 / 128,
        noise_model="ols",
        mask_img=mask,
        reports=False,
    )
    model.fit(image, table, None if confounds is None else pd.DataFrame(confounds).add_prefix("c"))
    return model.compute_contrast("this", output_type="effect_size")
