"""Who the affect analysis takes, in which space, and by what kind of path."""

import shutil

import pytest

from tdlab.affect.events import events_path, read_events
from tdlab.affect.launch import simulate_session
from tdlab.affect.replay import verify
from tdlab.affect.settings import AffectSettings, load_design
from tdlab.analysis.affect.control import fit_control
from tdlab.analysis.affect.dataset import DEFAULT_SPACE, find_events
from tdlab.analysis.affect.decode import DecodeOptions, decode_study
from tdlab.analysis.affect.physiology import analyse_physiology
from tdlab.analysis.affect.simulate import simulate_scans, simulate_steps
from tdlab.analysis.affect.steps import read_steps
from tdlab.analysis.affect.values import FitOptions
from tdlab.errors import TdlabError
from tdlab.settings import load_settings
from tdlab.store.participants import exclude
from tdlab.store.session import open_session
from tests.commands import tdlab


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    config = folder / "short.toml"
    config.write_text("[affect]\ninduction_trials = 16\nrecall_trials = 4\nwatch_trials = 4\n")
    return simulate_scans(str(folder / "data"), 2, design=load_design(str(config)))


@pytest.fixture
def data(original, tmp_path):
    return shutil.copytree(original, tmp_path / "data")


def move_to_space(data, space):
    for file in list(data.glob("derivatives/fmriprep/**/*_space-*")):
        file.rename(file.with_name(file.name.replace(DEFAULT_SPACE, space)))


def test_a_lone_output_in_another_space_is_refused(data):
    move_to_space(data, "T1w")
    with pytest.raises(TdlabError, match=f"no BOLD in the space {DEFAULT_SPACE}, only .*T1w"):
        decode_study(data, jobs=1)
    with pytest.raises(TdlabError, match="each person's own"):
        decode_study(data, DecodeOptions(space="T1w"), jobs=1)


def test_another_template_is_taken_when_named_unless_the_masks_name_a_third(data):
    move_to_space(data, "MNI152NLin6Asym")
    options, masks = DecodeOptions(space="MNI152NLin6Asym"), data / "derivatives" / "masks"
    assert len(decode_study(data, options, jobs=1).people) == 2
    (masks / "component1.nii.gz").rename(masks / "a_space-MNIInfant_mask.nii.gz")
    with pytest.raises(TdlabError, match="is in the space MNIInfant"):
        decode_study(data, options, jobs=1)


def test_steps_that_were_decoded_before_a_withdrawal_are_refused(data, tmp_path):
    decode_study(data, jobs=1).save(tmp_path / "decoded")
    assert not tdlab("exclude", "02", "--reason", "withdrew", "--data", data)
    for command in ("fit", "report"):
        refusal = tdlab("affect", command, tmp_path / "decoded", "--out", tmp_path / "out")
        assert "holds participant 02 (excluded: withdrew)" in refusal
    decode_study(data, jobs=1).save(tmp_path / "decoded")
    assert set(read_steps(tmp_path / "decoded").participant) == {"01"}
    body = analyse_physiology({"02": sorted(data.glob("sub-02/func/*_events.tsv"))})
    assert body.responses.empty
    assert body.notes.note.tolist() == ["left out: excluded: withdrew"]


def test_a_scanned_person_is_known_by_their_session_and_not_their_folder(tmp_path):
    settings = load_settings(AffectSettings, presets=["pilot", "affect-pilot"])
    for name in ("01", "02"):
        simulate_session(str(tmp_path), name, settings, seed=0)
    shutil.copytree(tmp_path / "sub-02", tmp_path / "sub-02 - Copy")
    with pytest.raises(TdlabError, match="copies of one session"):
        find_events(tmp_path)
    exclude(tmp_path, "02", "withdrew")
    (tmp_path / "sub-02 - Copy" / "excluded.txt").unlink()
    assert not tdlab("rename", "01", "11", "--data", tmp_path)
    found, left_out = find_events(tmp_path)
    assert (list(found), left_out) == (["11"], {"02": "excluded: withdrew"})
    assert "Verified" in verify(open_session(tmp_path / "sub-11"))


def test_a_path_may_be_a_string(original, tmp_path):
    runs = find_events(str(original))[0]["01"]
    assert read_events(str(events_path(f"{original}/sub-01", "01", 1)))
    as_strings = analyse_physiology({"01": [str(run) for run in runs]}, jobs=1)
    assert as_strings.responses.equals(analyse_physiology({"01": runs}, jobs=1).responses)
    options = DecodeOptions(f"{original}/derivatives/fmriprep", f"{original}/derivatives/masks")
    decode_study(str(original), options, jobs=1).save(str(tmp_path))
    assert len(read_steps(str(tmp_path)))
    steps = simulate_steps(str(tmp_path / "steps"), 2)
    fit_control(str(steps), FitOptions(trees=2), jobs=1).save(str(tmp_path))
    assert (tmp_path / "verdict.txt").exists()
    assert simulate_scans(str(tmp_path / "b"), 1, events=[str(runs[0])], physiology=False).is_dir()
