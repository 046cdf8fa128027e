"""`recover` and `power`. benchmarks/choices_calibration.py is the full-size version."""

from importlib import resources

import pytest

from tdlab.analysis.choices.power import power
from tdlab.analysis.choices.recovery import recover
from tdlab.analysis.simulate.study import simulate_study
from tdlab.errors import TdlabError

RIVALS = ["q-learning", "sarsa"]


@pytest.fixture(scope="module")
def recovery():
    return recover(studies=5, jobs=1)


def test_parameters_come_back_inside_their_intervals(recovery):
    assert recovery.parameters.groupby("parameter")["r"].median().min() > 0.82
    assert 0.90 <= recovery.parameters["coverage"].mean() <= 0.98


def test_the_actor_critic_is_told_apart_and_no_wrong_model_wins(recovery):
    confusion = recovery.confusion.set_index(["true", "fitted"])
    assert confusion["studies"]["actor-critic", "actor-critic"] == 1
    assert confusion.query("true != fitted")["studies"].sum() == 0
    assert 0.5 < confusion["people"]["sarsa", "sarsa"] < 0.85


def test_power_grows_with_people_and_trials():
    result = power(RIVALS, people=[10, 30], trials=[100, 800], pool=60, jobs=1)
    right = result.models.groupby(["trials", "people"])["right"].mean()
    assert right[100, 30] < 0.3 < 0.6 < right[800, 30]
    assert right[800, 10] < right[800, 30]
    assert result.frn.groupby("people")["power"].mean().is_monotonic_increasing


def test_the_shipped_settings_run_and_separate_the_rivals_better(tmp_path):
    shipped = resources.files("tdlab.config") / "q-or-sarsa.toml"
    task = simulate_study(tmp_path, 1, config=shipped)[0].info.settings["task"]
    assert task["blocks"] * task["trials_per_block"] == 800
    paper, better = (
        power(RIVALS, people=[13], trials=[trials], pool=100, config=config, jobs=1).models
        for trials, config in ((400, None), (task["trials_per_block"], shipped))
    )
    assert better["lead"].mean() > 1.5 * paper["lead"].mean()


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        (lambda: recover(studies=0), "studies must be from 1"),
        (lambda: recover(studies=10_000, participants=10_000), "past the limit"),
        (lambda: recover(fix={"alpha": 0.1, "gamma": 1, "noise": 1}), "nothing to recover"),
        (lambda: power(["sarsa"]), "at least two models"),
        (lambda: power(people=[1000]), "a pool of at least 2000"),
        (lambda: power(trials=[10**8]), "trials must be from 1"),
    ],
)
def test_an_empty_or_endless_plan_is_refused(plan, cause):
    with pytest.raises(TdlabError, match=cause):
        plan()
