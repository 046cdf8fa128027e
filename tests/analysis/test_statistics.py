from itertools import product

import numpy as np
import pandas as pd
import pingouin
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tdlab.analysis.statistics import paired_t, repeated_anova


def study(seed, people, sites, halves):
    """Unequal variances between sites, so that the correction has work to do."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        product(range(people), range(sites), range(halves)), columns=["participant", "site", "half"]
    )
    frame["y"] = (
        rng.normal(size=people)[frame.participant]
        + rng.normal(size=len(frame)) * (1 + 2 * frame.site)
        + frame.site * frame.half
    )
    return frame.sample(frac=1, random_state=seed)


@pytest.mark.parametrize(("people", "sites"), [(13, 3), (5, 2), (30, 4)])
def test_two_way_anova_equals_pingouin(people, sites):
    frame = study(1, people, sites, 2)
    ours = repeated_anova(frame, "y", ["site", "half"])
    for size, column in [("np2", "partial_eta2"), ("ng2", "generalized_eta2")]:
        theirs = pingouin.rm_anova(frame, "y", ["site", "half"], "participant", effsize=size)
        np.testing.assert_allclose(ours[column], theirs[size])
    np.testing.assert_allclose(
        ours[["df1", "df2", "F", "p", "epsilon", "p_corrected"]].to_numpy(float),
        theirs[["ddof1", "ddof2", "F", "p_unc", "eps", "p_GG_corr"]].to_numpy(float),
    )
    assert list(ours.effect) == ["site", "half", "site × half"]


def test_paired_t_equals_scipy():
    a, b = np.random.default_rng(2).normal(size=(2, 13))
    ours, theirs = paired_t(a, b), stats.ttest_rel(a, b)
    assert (ours.t, ours.p, ours.df) == pytest.approx((theirs.statistic, theirs.pvalue, theirs.df))
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval()))


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 10_000), st.integers(2, 20))
def test_f_of_two_levels_is_t_squared(seed, people):
    frame = study(seed, people, 2, 1)
    wide = frame.pivot(index="participant", columns="site", values="y")
    (effect,) = repeated_anova(frame, "y", ["site", "half"]).itertuples()
    test = paired_t(wide[0], wide[1])
    assert (effect.F, effect.p_corrected) == pytest.approx((test.t**2, test.p))


def test_a_person_with_an_empty_cell_is_left_out():
    frame = study(3, 6, 3, 2)
    holed = frame[~((frame.participant == 2) & (frame.site == 1) & (frame.half == 0))]
    pd.testing.assert_frame_equal(
        repeated_anova(holed, "y", ["site", "half"]),
        repeated_anova(frame[frame.participant != 2], "y", ["site", "half"]),
    )


@pytest.mark.filterwarnings("error")
def test_one_person_or_no_spread_gives_no_test():
    assert repeated_anova(study(4, 1, 3, 2), "y", ["site", "half"]).empty
    at_ceiling = study(4, 5, 3, 2).assign(y=1.0)
    assert repeated_anova(at_ceiling, "y", ["site", "half"]).p.isna().all()
    for differences in ([], [1.0], [0.1, 0.1, 0.1], [0.0, 0.0]):
        assert np.isnan(paired_t(differences).p)


def test_unaveraged_trials_are_refused():
    with pytest.raises(ValueError, match="average first"):
        repeated_anova(study(5, 4, 3, 2), "y", ["site"])
