import csv
import subprocess
import sys

import pytest
from PIL import Image, ImageSequence

from tdlab.errors import TdlabError
from tdlab.rig import lsl
from tdlab.rig.screen import Text
from tdlab.task.replay import frames, verify
from tdlab.task.trials import read_trials


def edit_table(session, change, **dialect):
    path = session.folder / "trials.csv"
    rows = list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, **dialect).writerows(change(rows))


def flip(column, row):
    def change(rows):
        place = rows[0].index(column)
        rows[row - 1][place] = str(1 - int(rows[row - 1][place]))
        return rows

    return change


@pytest.mark.parametrize("has_journal", [True, False])
@pytest.mark.parametrize("column", ["reward", "start_correct", "second_correct"])
def test_verify_names_the_first_row_that_differs(session, column, has_journal):
    if not has_journal:
        (session.folder / "events.jsonl").unlink()
    edit_table(session, flip(column, 20))
    edit_table(session, flip(column, 9))
    with pytest.raises(TdlabError, match=rf"trials.csv, row 9 \(block 1, trial 8\): {column} is"):
        verify(session)


def test_verify_finds_another_seed_a_wrong_code_and_a_lost_row(session):
    session.info.seed += 1
    with pytest.raises(TdlabError, match="the seed and the choices give"):
        verify(session)
    session.info.seed -= 1
    edit_table(session, lambda rows: rows[:-1])
    with pytest.raises(TdlabError, match="has 23 trials, but the journal has 24"):
        verify(session)
    journal = session.folder / "events.jsonl"
    journal.write_text(journal.read_text().replace('"code":30', '"code":10', 1))
    with pytest.raises(TdlabError, match="second_pair has code 10, not 30"):
        verify(session)


def test_a_table_saved_again_from_a_spreadsheet_verifies(session):
    def as_in_a_german_spreadsheet(rows):
        body = [["7", *(cell.replace(".", ",") for cell in row[1:])] for row in rows[1:]]
        return [["My study"], [], [name.upper() for name in rows[0]], *reversed(body), []]

    edit_table(session, as_in_a_german_spreadsheet, delimiter=";")
    assert "all 24" in verify(session)


@pytest.mark.parametrize("has_journal", [True, False])
def test_frames_show_the_logged_letters_with_the_logged_timing(session, has_journal):
    trial = read_trials(session)[14]
    if not has_journal:
        (session.folder / "events.jsonl").unlink()
    shown = [frame for frame in frames(session, 15, 15) if frame.event]
    assert [frame.event.code for frame in shown] == [e.code for e in trial.events.values()]
    letters = [(item.text, item.x < 0) for item in shown[0].screen[:2] if isinstance(item, Text)]
    assert letters == [(trial.start_left, True), (trial.start_right, False)]
    assert shown[-1].time == pytest.approx(trial.feedback_onset - trial.start_onset, abs=0.02)
    with pytest.raises(TdlabError, match=r"no trial 25\. The session has 24"):
        frames(session, 25)


def test_a_film_lasts_as_long_as_the_trials(session, xvfb, tmp_path):
    film = tmp_path / "a film é.gif"
    command = ["replay", session.folder / "trials.csv", "--to-trial", "2", "--speed", "2"]
    subprocess.run([sys.executable, "-m", "tdlab", *command, "--video", film], check=True)
    with Image.open(film) as gif:
        seconds = sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) / 1000
        assert gif.n_frames >= 11
    assert seconds == pytest.approx((frames(session, 1, 2)[-1].time + 1) / 2, abs=0.6)


def test_markers_are_sent_again_under_a_name_of_their_own(session, xvfb):
    pylsl = lsl.connect()
    command = ["replay", session.folder, "--markers", "--speed", "100"]
    with subprocess.Popen([sys.executable, "-m", "tdlab", *command]) as replay:
        inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "tdlab-codes-replay", 1, 60)[0])
        inlet.open_stream(10)
        assert not pylsl.resolve_byprop("source_id", f"tdlab-codes-{session.info.uid}", 1, 0.2)
        expected = [event.code for event in session.events()]
        assert [inlet.pull_sample(60)[0][0] for _ in expected] == expected
    assert replay.returncode == 0
