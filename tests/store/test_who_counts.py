"""Identity and exclusion, by every way in which an analysis can be given people."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdlab.analysis.choices.behavior import analyse_behavior
from tdlab.analysis.choices.fitting import fit
from tdlab.analysis.choices.reading import read_choices
from tdlab.analysis.report.export import export_bids
from tdlab.errors import TdlabError
from tdlab.store.participants import exclude, find_sessions
from tdlab.store.session import Session, SessionInfo, open_session
from tdlab.store.study import open_study
from tdlab.task.enrolment import enrol
from tdlab.task.log.verification import verify
from tdlab.task.play.launch import simulate_session
from tests.commands import follow, tdlab
from tests.people import Guesser, task_with


def play(data, name, **tables):
    return simulate_session(data, name, task_with(**tables), 5, Guesser())


def names(inputs, **options):
    return list(read_choices(inputs, **options).participant.unique())


@pytest.fixture
def data(tmp_path):
    for name in ("01", "02", "03"):
        play(tmp_path / "my data", name)
    return tmp_path / "my data"


@pytest.fixture
def merged(data, tmp_path):
    """Two stations each had a person 7, and their folders were put together."""
    play(data, "07")
    play(tmp_path / "station", "7").folder.rename(data / "sub-7")
    return data


def one_table(data):
    """Everyone's trials as a spreadsheet saves them, with 2 for 02."""
    tables = [pd.read_csv(file) for file in sorted(data.glob("sub-*/trials.csv"))]
    pd.concat(tables).to_csv(data / "all.csv", index=False)
    return data / "all.csv"


DOORS = {
    "data folder": lambda data: data,
    "session folders": lambda data: sorted(data.glob("sub-*")),
    "strings": lambda data: map(str, data.glob("sub-*")),
    "journals": lambda data: data.glob("sub-*/events.jsonl"),
    "tables": lambda data: data.glob("sub-*/trials.csv"),
    "sessions": find_sessions,
    "one table": one_table,
}


@pytest.mark.parametrize("door", DOORS)
def test_someone_who_withdrew_stays_out_and_is_named(data, door):
    exclude(data, "02", "withdrew")
    trials = read_choices(DOORS[door](data))
    assert [int(name) for name in trials.participant.unique()] == [1, 3]
    assert [line.lstrip("0") for line in trials.attrs["left_out"]] == ["2: excluded: withdrew"]


@pytest.mark.parametrize("command", ["fit", "behavior", "erp", "report", "export"])
@pytest.mark.parametrize("path", ["sub-02", "sub-02/trials.csv", "sub-02 - Copy", "Copy of sub-02"])
def test_no_command_takes_someone_who_withdrew_or_their_copy(data, tmp_path, command, path):
    for copy in ("sub-02 - Copy", "Copy of sub-02"):
        shutil.copytree(data / "sub-02", data / copy)
    (data / "sub-02" / "excluded.txt").write_text("withdrew")
    assert "02: excluded: withdrew" in tdlab(command, data / path, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_copy_is_neither_exported_nor_counted_as_a_second_exclusion(data, tmp_path):
    shutil.copytree(data / "sub-02", data / "sub-02 - Copy")
    (data / "sub-02" / "excluded.txt").write_text("withdrew")
    people = export_bids(data, tmp_path / "bids", jobs=1)
    assert people.participant[~people.exported].tolist() == ["02"]
    assert sorted(f.name for f in tmp_path.glob("bids/sub-*")) == ["sub-01", "sub-03"]


def test_a_copy_stays_excluded_when_it_is_moved_away(data, tmp_path):
    shutil.copytree(data / "sub-02", data / "sub-02 - Copy")
    assert not tdlab("exclude", "2", "--reason", "withdrew", "--data", data)
    with pytest.raises(TdlabError, match="withdrew"):
        fit(shutil.move(data / "sub-02 - Copy", tmp_path))


def test_an_earlier_export_or_session_object_follows_a_later_exclusion(data, tmp_path):
    export_bids(data / "sub-02", tmp_path / "bids")
    session = open_session(data / "sub-02")
    exclude(data, "02", "withdrew")
    assert names([data / "sub-01", tmp_path / "bids"]) == ["01"]
    with pytest.raises(TdlabError, match="withdrew"):
        analyse_behavior(session)
    exclude(str(tmp_path / "bids"), "02", "withdrew")
    with pytest.raises(TdlabError, match="withdrew"):
        fit(tmp_path / "bids")


def test_a_copy_of_someone_who_counts_is_refused_until_it_is_moved(data, tmp_path, capsys):
    copy = shutil.copytree(data / "sub-02", data / "sub-02 - Copy")
    assert "copies of one session" in tdlab("fit", data, "--out", tmp_path / "out")
    tdlab("status", "--data", data)
    said = capsys.readouterr().out
    assert "copies of one session" in said
    assert "uneven" not in said
    shutil.move(copy, tmp_path)
    assert names([data, data / "sub-02"]) == ["01", "02", "03"]


def test_a_table_that_a_spreadsheet_saved_is_no_second_person(data, tmp_path):
    pd.read_csv(data / "sub-02" / "trials.csv").to_csv(tmp_path / "two.csv")
    with pytest.raises(TdlabError, match=r"has participant 02, and .*two\.csv has 2"):
        read_choices([data, tmp_path / "two.csv"])


@pytest.mark.parametrize(("typed", "other"), [("07", "7"), ("7", "07")])
def test_of_two_namesakes_the_one_who_is_typed_is_excluded(merged, capsys, typed, other):
    assert "could mean" in tdlab("exclude", "007", "--reason", "withdrew", "--data", merged)
    assert not tdlab("exclude", typed, "--reason", "withdrew", "--data", merged)
    assert f"another session, of participant {other}." in capsys.readouterr().out
    assert names(merged)[3:] == names(merged.glob("*/trials.csv"))[3:] == [other]


def test_two_people_under_one_id_are_refused_and_the_remedy_keeps_both(merged, tmp_path, capsys):
    tdlab("status", "--data", merged)
    assert "different sessions under one ID" in capsys.readouterr().out
    refusal = tdlab("fit", merged, "--out", tmp_path / "out")
    assert "is used already" in follow(refusal, "rename", NEW_ID="3")
    assert not follow(refusal, "rename", NEW_ID="107")
    assert names(merged)[3:] == names(merged.glob("*/trials*.csv"))[3:] == ["07", "107"]
    assert "Verified" in verify(open_session(merged / "sub-107"))


def test_one_person_who_played_twice_loses_only_the_session_that_is_named(data, tmp_path):
    play(tmp_path / "station", "03").folder.rename(data / "sub-03 (2)")
    assert "could mean" in tdlab("exclude", "03", "--reason", "again", "--data", data)
    assert not follow(tdlab("fit", data, "--out", tmp_path / "out"), "exclude", WHY="again")
    study = open_study(data)
    assert study.sessions[-1].folder.name == "sub-03"
    assert study.left_out == {"03 in sub-03 (2)": "excluded: again"}


def test_a_backup_from_before_a_new_id_is_still_the_same_person(data, tmp_path):
    backup = shutil.copytree(data / "sub-02", tmp_path / "backup" / "sub-02")
    assert not tdlab("rename", "02", "12", "--data", data)
    with pytest.raises(TdlabError, match="copies of one session"):
        names([data, backup])
    exclude(data, "12", "withdrew")
    assert names([data, backup]) == ["01", "03"]


def test_a_new_id_keeps_a_table_that_someone_saved_over(data):
    (data / "sub-02" / "trials.csv").write_bytes(
        (data / "sub-02" / "trials.csv").read_bytes().replace(b"\n", b",my note\n")
    )
    assert not tdlab("rename", "02", "12", "--data", data)
    assert "my note" in (data / "sub-12" / "trials-edited-1.csv").read_text()


@pytest.mark.parametrize("folder", ["sub-17", "sub-02 redone", "two"])
def test_a_renamed_folder_is_named_and_the_remedy_works(data, capsys, folder):
    (data / "sub-02").rename(data / folder)
    told = read_choices(data).attrs
    assert folder in " ".join(told["notes"] + told["left_out"])
    tdlab("status", "--data", data)
    assert not follow(capsys.readouterr().out, "rename", RIGHT_ID="02")
    assert (names(data), read_choices(data).attrs["notes"]) == (["01", "02", "03"], [])


@pytest.mark.parametrize("typed", ["02", "17", "sub-17"])
def test_a_renamed_folder_is_excluded_by_either_name_and_keeps_both_in_use(data, typed):
    (data / "sub-02").rename(data / "sub-17")
    assert not tdlab("exclude", typed, "--reason", "withdrew", "--data", data)
    assert names(data) == ["01", "03"]
    with pytest.raises(TdlabError, match="is used already"):
        enrol(data, typed, task_with())


def test_doubled_slots_are_named_and_the_next_people_even_them_out(tmp_path, capsys):
    def said():
        tdlab("status", "--data", tmp_path)
        return capsys.readouterr().out

    for name in "ab":
        enrol(tmp_path, name, task_with(), slot=1)
    assert "share slot 1 (a, b)" in said()
    for number in range(15):
        enrol(tmp_path, str(number), task_with())
    assert "CAUTION" not in said()


def test_pilots_and_simulated_people_join_no_list_of_real_ones(data):
    sessions = find_sessions(data)
    sessions[0].info.simulated = sessions[1].info.simulated = False
    sessions[1].info.pilot = True
    assert names(sessions) == ["01"]
    assert names(sessions[1]) == ["02"]


@given(
    st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=6),
    st.sets(st.integers(0, 5), min_size=1),
)
def test_a_person_counts_once_unless_any_of_their_copies_is_excluded(folders, picks):
    with tempfile.TemporaryDirectory() as data:
        paths = [Path(data, f"sub-x{index}") for index in range(len(folders))]
        for path, (who, is_marked) in zip(paths, folders, strict=True):
            path.mkdir()
            info = SessionInfo(
                task="letters", participant=f"p{who}", uid=f"u{who}", seed=0, settings={}
            )
            Session(path, info).save()
            if is_marked:
                (path / "excluded.txt").touch()
        picks = sorted({pick % len(paths) for pick in picks})
        counted = [folders[pick][0] for pick in picks if (folders[pick][0], True) not in folders]
        if counted and len(set(counted)) == len(counted):
            study = open_study(paths[pick] for pick in picks)
            assert [s.info.participant for s in study.sessions] == [f"p{who}" for who in counted]
        else:
            with pytest.raises(TdlabError, match="copies of one" if counted else "Nobody"):
                open_study(paths[pick] for pick in picks)


DIFFERENCE = "win_after_positive = 0.8 for 01, 02, 03; win_after_positive = 0.6 for 04."


@pytest.mark.parametrize("command", ["fit", "behavior", "erp", "report"])
def test_people_who_had_different_probabilities_are_refused_by_name(data, tmp_path, command):
    play(data, "04", probabilities={"win_after_positive": 0.6})
    refusal = tdlab(command, data, "--out", tmp_path / "out")
    assert DIFFERENCE in refusal
    assert "--mixed-probabilities" in refusal


def test_their_tables_and_sessions_are_refused_too_until_the_odd_one_is_excluded(data):
    play(data, "04", probabilities={"win_after_positive": 0.6})
    for inputs in (data.glob("*/trials.csv"), find_sessions(data)):
        with pytest.raises(TdlabError, match=DIFFERENCE):
            fit(inputs)
    exclude(data, "04", "wrong settings")
    assert names(data) == ["01", "02", "03"]


@pytest.mark.parametrize(
    ("command", "file"),
    [("fit", "fit_notes.txt"), ("behavior", "behavior_notes.txt"), ("report", "report.html")],
)
def test_when_asked_they_are_pooled_and_the_results_say_so(data, tmp_path, capsys, command, file):
    play(data, "04", probabilities={"win_after_positive": 0.6})
    quick = {"fit": ["--no-figures"], "behavior": ["--runs", 10], "report": []}[command]
    assert not tdlab(command, data, "--out", tmp_path, "--mixed-probabilities", "--jobs", 1, *quick)
    assert f"were pooled: {DIFFERENCE}" in capsys.readouterr().out
    written = " ".join((tmp_path / file).read_text(encoding="utf-8").split())
    assert f"were pooled: {DIFFERENCE}" in written
