"""What a folder of results holds after a run that fails, or that meets another."""

import os
import signal
import subprocess
import sys

import pytest

from tdlab.analysis.output import Outputs
from tdlab.analysis.parallel import spread
from tdlab.errors import TdlabError
from tests.analysis.report.studies import small_study
from tests.commands import tdlab

OWN = ["notes.txt", "learning_curves_final.png", "figures/curves_1_mine.svg", "fit/mine.csv"]
HOLD = """
import sys
from tdlab.analysis.output import holding
with holding(sys.argv[1]):
    print(flush=True)
    sys.stdin.read()
"""


def files_in(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    small_study(folder, 1, eeg=True).rename(folder / "data")
    (folder / "short.toml").write_text(
        "[affect]\ninduction_trials = 16\nrecall_trials = 4\nwatch_trials = 4\n"
    )
    short = ["--participants", 2, "--config", folder / "short.toml"]
    assert not tdlab("affect", "simulate", "--data", folder / "steps", *short)
    assert not tdlab("affect", "simulate", "--data", folder / "scans", "--bold", *short)
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "fit data",
        "behavior data --runs 10",
        "erp data",
        "report data",
        "recover --config task.toml --participants 3 --studies 1 --model sarsa",
        "power --config task.toml --people 2 --trials 40 --pool 4",
        "affect decode scans",
        "affect fit steps --trees 2",
        "affect report steps --trees 2",
    ],
)
def test_a_failed_rerun_leaves_no_result_but_all_of_the_users_files(
    folder, tmp_path, monkeypatch, command
):
    monkeypatch.chdir(folder)
    for name in OWN:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert not tdlab(*command.split(), "--out", tmp_path, "--jobs", 1)
    assert files_in(tmp_path) > set(OWN)
    monkeypatch.chdir(folder / "data")
    assert "Error" in tdlab(*command.split(), "--out", tmp_path)
    assert {name for name in files_in(tmp_path) if "cache/" not in name} == set(OWN)


def test_a_second_run_is_refused_and_harms_nothing_until_the_first_dies(folder, tmp_path):
    (tmp_path / "fits.csv").write_text("of the first run")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD, tmp_path], **pipes) as first:
        first.stdout.readline()
        for command in ("fit", "behavior", "erp", "report", "export", "affect fit"):
            refusal = tdlab(*command.split(), folder / "data", "--out", tmp_path)
            assert "another tdlab is writing there" in refusal
        assert (tmp_path / "fits.csv").read_text() == "of the first run"
        first.kill()
    assert not tdlab("fit", folder / "data", "--out", tmp_path, "--no-figures")


def test_a_run_that_fails_halfway_takes_its_half_with_it(tmp_path):
    def write():
        with Outputs(["a.csv"]).replacing(str(tmp_path)) as out:
            (out / "a.csv").touch()
            raise MemoryError

    with pytest.raises(MemoryError):
        write()
    assert not files_in(tmp_path)


def test_a_table_that_has_a_results_name_is_never_lost(tmp_path):
    (tmp_path / "group.csv").write_text("my group")
    assert "would be replaced" in tdlab("fit", tmp_path / "group.csv", "--out", tmp_path)
    assert (tmp_path / "group.csv").read_text() == "my group"


def test_running_out_of_memory_is_a_plain_error(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("tdlab.analysis.choices.fitting.split_people", lambda *_: bytearray(2**60))
    assert "ran out of memory" in tdlab("fit", folder / "data", "--out", tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_worker_that_the_system_kills_is_a_plain_error():
    with pytest.raises(TdlabError, match=r"killed, most likely for lack of memory.*--jobs 1"):
        spread(signal.raise_signal, [signal.SIGKILL] * 2, label="", jobs=2)
