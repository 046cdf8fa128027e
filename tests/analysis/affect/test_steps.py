import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdlab.analysis.affect import steps as steps_module
from tdlab.analysis.affect.simulate.steps import simulate_people
from tdlab.analysis.affect.steps import COLUMNS, read_steps, split_people, steps_table
from tdlab.analysis.tables import write_table
from tdlab.errors import TdlabError

STEPS = steps_table(simulate_people(2, recall_trials=2, watch_trials=2), simulated=True)


def same_people(a, b):
    pd.testing.assert_frame_equal(*(steps_table(split_people(table), True) for table in (a, b)))


def test_steps_come_back_from_disk_with_their_ids_and_label(tmp_path):
    steps = STEPS.replace({"participant": {"02": "=1+1"}})
    write_table(steps, tmp_path / "steps.csv")
    read = read_steps(tmp_path)
    same_people(read, steps)
    assert read["simulated"].all()


def test_a_table_saved_by_a_spreadsheet_reads_the_same(tmp_path):
    saved = STEPS.sample(frac=1, random_state=0)[COLUMNS[::-1]].rename(columns=str.title)
    saved["Condition"] = saved["Condition"].str.upper()
    text = saved.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    (tmp_path / "été 1.csv").write_bytes(f"Our steps\r\n\r\n{text};;\r\n".encode("utf-8-sig"))
    read = read_steps(tmp_path / "été 1.csv")
    same_people(read, STEPS)
    assert not read["simulated"].any()


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("participant", "", "empty"),
        ("valence", "n/a", "empty"),
        ("state3", "high", "not a number"),
        ("state3", "1e200", "too large"),
        ("condition", "rest", "recall or watch"),
        ("step", "0", "from 1 to 5"),
        ("step", "2", "stands twice"),
        ("goal", "7", "goal changes"),
    ],
)
def test_a_bad_cell_is_refused_by_place_and_cause(tmp_path, column, cell, cause):
    steps = STEPS.astype(str)
    steps.loc[7, column] = cell
    steps.to_csv(tmp_path / "steps.csv", index=False)
    with pytest.raises(TdlabError, match=f"steps.csv, row 9, column {column}: .*{cause}"):
        read_steps(tmp_path)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (STEPS.drop(index=3), "lacks some of its 5 steps"),
        (STEPS[STEPS["condition"] == "watch"], "no recall trials"),
        (STEPS.assign(valence=1.0), "never changes"),
        (STEPS.drop(columns="goal"), "no column goal"),
    ],
)
def test_a_data_frame_that_cannot_be_analysed_is_refused(steps, cause):
    with pytest.raises(TdlabError, match=cause):
        split_people(steps)


def test_too_many_people_or_trials_are_refused():
    crowd = simulate_people(steps_module.MAX_PEOPLE + 1, recall_trials=1, watch_trials=0)
    with pytest.raises(TdlabError, match="limit is 1,000 people"):
        split_people(steps_table(crowd, True))
    with pytest.raises(TdlabError, match="limit is 600 trials"):
        split_people(steps_table(simulate_people(1, recall_trials=600), True))


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "steps.csv").open("wb") as file:
        file.truncate(steps_module.MAX_BYTES + 1)
    with pytest.raises(TdlabError, match="past the limit of 100 MB"):
        read_steps(tmp_path)


@given(
    st.integers(0, len(STEPS) - 1),
    st.sampled_from(COLUMNS),
    st.text(max_size=4) | st.floats().map(str) | st.integers().map(str),
)
def test_any_cell_gives_finite_trials_or_a_message(tmp_path_factory, row, column, cell):
    path = tmp_path_factory.getbasetemp() / "fuzzed-steps.csv"
    steps = STEPS.astype(str)
    steps.loc[row, column] = cell
    steps.to_csv(path, index=False)
    try:
        people = split_people(read_steps(path))
    except TdlabError as error:
        assert path.name in str(error)
    else:
        assert sum(len(person.goal) for person in people) == 8
        assert all(np.isfinite(p.errors).all() and np.isfinite(p.states).all() for p in people)
