import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdlab.task import rules
from tdlab.task.counterbalancing import SLOTS, factors, mappings
from tdlab.task.play.launch import simulate_session
from tdlab.task.stimuli import load_stimuli
from tdlab.task.trials import fold
from tests.people import Guesser, task_with


def share(trials, outcome, **given):
    cell = [t for t in trials if all(getattr(t, name) == value for name, value in given.items())]
    return sum(map(outcome, cell)) / len(cell)


def test_outcomes_follow_the_papers_table_and_codes_say_what_happened(tmp_path):
    settings = task_with(task={"trials_per_block": 3000})
    trials = fold(simulate_session(tmp_path, "1", settings, 1, Guesser()).events())
    positive, win = (lambda t: t.cue == "positive"), (lambda t: t.reward)
    assert share(trials, positive, start_correct=1) == pytest.approx(0.5, abs=0.03)
    assert share(trials, positive, start_correct=0) == 0
    assert share(trials, win, cue="positive", second_correct=1) == pytest.approx(0.8, abs=0.03)
    assert share(trials, win, cue="negative", second_correct=1) == pytest.approx(0.2, abs=0.03)
    assert share(trials, win, second_correct=0) == 0
    assert share(trials, lambda t: t.start_left == "J", block=1) == pytest.approx(0.5, abs=0.03)
    for t in trials:
        assert [event.code for event in t.events.values()] == [
            10,
            12 if t.start_correct else 11,
            22 if positive(t) else 21 if t.start_correct else 20,
            30,
            32 if t.second_correct else 31,
            40 + 4 * positive(t) + 2 * t.second_correct + t.reward,
        ]
        assert t.feedback_symbol == "*#"[t.reward]
        if t.block == 1:
            assert t.start_correct == (t.start_letter == "J")
            assert t.second_correct == (t.second_letter == ("V" if positive(t) else "T"))


@given(st.integers(0, 2**31), st.integers(0, 4), st.integers(1, 400))
def test_draws_depend_on_seed_block_and_trial_alone(seed, block, trial):
    first = rules.draws(seed, block, trial)
    others = [(seed + 1, block, trial), (seed, block + 1, trial), (seed, block, trial + 1)]
    assert all(rules.draws(*other) != first for other in others)
    assert rules.draws(seed, block, trial) == first


def test_the_slots_differ_and_stay_balanced_after_any_number_of_people():
    letters = load_stimuli(task_with()).letters
    slots = range(1, SLOTS + 1)
    assert len({tuple(mappings(letters, 2, slot)[1:]) for slot in slots}) == SLOTS
    for people in slots:
        for levels in zip(*map(factors, slots[:people]), strict=True):
            assert abs(levels.count(0) - levels.count(1)) <= 1
