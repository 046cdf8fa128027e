import json
import re
import shutil

import nibabel
import numpy as np
import pandas as pd
import pytest

from tdlab.affect.design import Image, ImageTrial, Phase
from tdlab.affect.launch import simulate_session
from tdlab.affect.settings import AffectSettings, load_design
from tdlab.analysis.affect.control.tracking import tracking_table, tracking_vs_watch
from tdlab.analysis.affect.dataset import find_bold, find_events
from tdlab.analysis.affect.decode import DecodeOptions, bold, decode_study
from tdlab.analysis.affect.decode.betas import model_events
from tdlab.analysis.affect.decode.classifier import Induction, RunBetas
from tdlab.analysis.affect.decode.result import SAME_WATCH_IMAGES
from tdlab.analysis.affect.significance import accuracy_findings
from tdlab.analysis.affect.simulate import simulate_scans
from tdlab.analysis.affect.simulate.bold import COMPONENTS
from tdlab.analysis.affect.simulate.steps import Dynamics
from tdlab.analysis.affect.steps import split_people
from tdlab.errors import TdlabError
from tdlab.settings import load_settings
from tdlab.store.participants import exclude

SHORT = {"induction_trials": 20, "recall_trials": 4, "watch_trials": 4}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    design = load_design().model_copy(update=SHORT)
    data = tmp_path_factory.mktemp("bids") / "étude 1"
    return simulate_scans(data, 2, design=design, signal=3, physiology=False)


@pytest.fixture(scope="module")
def decoded(original):
    return decode_study(original, jobs=1)


@pytest.fixture
def data(original, tmp_path):
    return shutil.copytree(original, tmp_path / "données")


def files_of(data, participant="02", run=0):
    return find_bold(find_events(data)[0][participant][run], data / "derivatives" / "fmriprep")


def rewrite(path, change):
    image = nibabel.load(path)
    nibabel.Nifti1Image(change(image.get_fdata()), image.affine).to_filename(path)


@pytest.mark.parametrize(("signal", "low", "high"), [(1, 0.56, 1), (0, 0.44, 0.56)])
def test_on_real_timing_planted_valence_is_decoded_and_none_is_chance(
    shared, tmp_path, signal, low, high
):
    events = sorted(shared.glob("data/affect/ds003831/sub-001/func/*_events.tsv"))
    simulate_scans(tmp_path, 10, events=events, signal=signal, physiology=False)
    decoding = decode_study(tmp_path, jobs=1)
    valence = decoding.accuracy.query("norm == 'valence'")
    assert low < valence["accuracy"].mean() < high
    assert accuracy_findings(valence)[0].verdict == ("found" if signal else "not found")
    assert decoding.steps.groupby("condition").size().to_dict() == {"recall": 10 * 30 * 5}


def test_chance_is_a_half_though_the_runs_differ_in_their_share_of_pleasant_images():
    rng = np.random.default_rng(0)

    def run(pleasant):
        images = [Image("", 7 if number < pleasant else 3, 5) for number in range(40)]
        trials = [ImageTrial("induction", image, (Phase("image", 0, 2),)) for image in images]
        return RunBetas(trials, model_events(trials), rng.normal(size=(40, 200)))

    accuracies = [Induction([run(10), run(30)]).accuracy("valence") for _ in range(40)]
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.03)


def test_a_controller_is_found_through_bold(tmp_path):
    simulate_scans(tmp_path, 8, Dynamics(control=0.5), signal=2, physiology=False)
    assert tracking_vs_watch(split_people(decode_study(tmp_path, jobs=1).steps)).p < 0.05


def test_a_lingering_response_follows_the_goal_in_watch_trials_as_in_recall(tmp_path):
    simulate_scans(tmp_path, 8, Dynamics(control=0, linger=0.9), signal=2, physiology=False)
    people = split_people(decode_study(tmp_path, jobs=1).steps)
    assert (tracking_table(people).groupby("condition")["slope2"].mean() > 0.5).all()
    assert tracking_vs_watch(people).p > 0.05


def test_the_encoding_map_shows_where_valence_was_planted(decoded):
    volume = decoded.mean_encoding_map("valence").get_fdata()
    assert volume[COMPONENTS[0]].mean() > 0.2
    assert volume[COMPONENTS[2]].mean() < -0.2
    assert abs(volume[~COMPONENTS.any(axis=0)].mean()) < 0.03


def test_states_are_z_scored_and_trials_numbered_through_the_runs(decoded):
    person = decoded.people["01"].steps
    assert person.states.std(axis=(0, 1)) == pytest.approx(np.ones(5))
    assert len(set(person.trial)) == 16
    assert person.trial.max() > 28


def test_two_jobs_give_the_steps_of_one(original, decoded):
    pd.testing.assert_frame_equal(decode_study(original, jobs=2).steps, decoded.steps)


def test_a_cluster_that_loses_a_worker_gives_the_same_steps(original, decoded, despite_a_kill):
    spread = despite_a_kill(lambda address: decode_study(original, dask=address))
    pd.testing.assert_frame_equal(spread.steps, decoded.steps)


def test_masks_in_one_file_on_another_grid_give_the_same_states(original, decoded, tmp_path):
    files = sorted((original / "derivatives" / "masks").iterdir())
    image = nibabel.concat_images(files)
    image.slicer[::-1, 1:].to_filename(tmp_path / "flipped.nii")
    again = decode_study(original, DecodeOptions(masks=[tmp_path / "flipped.nii"]), jobs=1)
    pd.testing.assert_frame_equal(again.steps, decoded.steps)


def test_a_confound_is_taken_out(data, decoded):
    files = files_of(data)
    motion = pd.read_csv(files.confounds, sep="\t")["rot_x"].to_numpy()
    rewrite(files.bold, lambda volumes: volumes + 900 * (motion - motion.mean()))
    pd.testing.assert_frame_equal(decode_study(data, jobs=1).steps, decoded.steps, atol=1e-3)


def test_a_scan_cut_short_loses_only_its_last_trials_and_says_so(data):
    rewrite(files_of(data).bold, lambda volumes: volumes[..., :-30])
    decoding = decode_study(data, DecodeOptions(confounds=()), jobs=1)
    assert list(decoding.people) == ["01", "02"]
    assert re.search(r": \d+ trials? outside the scan", decoding.people["02"].notes[0])


def test_one_run_gives_steps_but_no_accuracy(data):
    files_of(data).events.unlink()
    person = decode_study(data, jobs=1).people["02"]
    assert np.isnan(person.accuracy["valence"])
    assert len(person.steps.goal) == 8


FAULTS = {
    "no \\*_desc-preproc_bold": lambda files: files.bold.unlink(),
    "not a whole, readable": lambda f: f.bold.write_bytes(f.bold.read_bytes()[:20_000]),
    "readable NIfTI": lambda files: files.bold.write_text("not an image"),
    "RepetitionTime": lambda f: f.sidecar.write_text(json.dumps({"RepetitionTime": 2000})),
    "belong together": lambda f: f.sidecar.write_text(json.dumps({"RepetitionTime": 0.5})),
    "missing or infinite": lambda files: rewrite(files.bold, lambda volumes: volumes * np.nan),
    "not on the voxel grid": lambda files: rewrite(files.bold, lambda volumes: volumes[1:]),
    "rows, but the run has": lambda files: rewrite(files.bold, lambda volumes: volumes[..., 1:]),
    "no voxel is in the brain mask": lambda files: rewrite(files.brain_mask, np.zeros_like),
    "confounds_timeseries.tsv: no such file": lambda files: files.confounds.unlink(),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_person_with_unusable_files_is_left_out_by_cause(data, cause):
    FAULTS[cause](files_of(data))
    decoding = decode_study(data, jobs=1)
    assert list(decoding.people) == ["01"]
    assert decoding.notes["note"].str.contains(cause, regex=True).any()


def test_simulated_scans_never_join_real_ones(data):
    for run in (0, 1):
        files_of(data, run=run).sidecar.write_text(json.dumps({"RepetitionTime": 2}))
    decoding = decode_study(data, jobs=1)
    assert (list(decoding.people), decoding.simulated) == (["02"], False)


def test_one_deal_of_watch_images_for_everyone_is_pointed_out(original, decoded, tmp_path):
    simulate_scans(tmp_path, 2, events=find_events(original)[0]["01"], physiology=False)
    assert SAME_WATCH_IMAGES in decode_study(tmp_path, jobs=1).notes["note"].tolist()
    assert SAME_WATCH_IMAGES not in decoded.notes["note"].tolist()


def test_an_excluded_participant_is_not_decoded(tmp_path):
    settings = load_settings(AffectSettings, presets=["pilot", "affect-pilot"])
    for name in ("a-1", "a-2"):
        simulate_session(tmp_path, name, settings, seed=0)
    exclude(tmp_path, "a-2", "fell asleep")
    found, left_out = find_events(tmp_path)
    assert [file.name for file in found["a-1"]] == ["sub-a1_task-affect_run-1_events.tsv"]
    assert left_out == {"a-2": "excluded: fell asleep"}


def test_the_wrong_masks_task_or_folder_are_refused(data):
    first = data / "derivatives" / "masks" / "component1.nii.gz"
    for options, cause in [
        (DecodeOptions(masks=[first]), "found 1 component masks"),
        (DecodeOptions(tasks=["rest"]), r"has the task\(s\) affect"),
        (DecodeOptions(fmriprep=data / "nowhere"), "--fmriprep"),
        (DecodeOptions(space="T1w"), "Nobody could be decoded.*--space"),
    ]:
        with pytest.raises(TdlabError, match=cause):
            decode_study(data, options, jobs=1)
    rewrite(first, np.zeros_like)
    with pytest.raises(TdlabError, match=r"component1\.nii\.gz: no voxel is in the brain"):
        decode_study(data, jobs=1)


def test_a_run_is_found_among_sessions_spaces_and_padded_numbers(tmp_path):
    folder = tmp_path / "sub-1" / "ses-a" / "func"
    folder.mkdir(parents=True)
    stem = "sub-1_ses-a_task-affect_run-"
    for rest in ("01_space-T1w", "01_space-MNI152NLin2009cAsym_res-2", "10_space-T1w"):
        (folder / f"{stem}{rest}_desc-preproc_bold.nii.gz").touch()
    events = tmp_path / f"{stem}1_events.tsv"
    files = find_bold(events, tmp_path)
    assert (
        files.brain_mask.name == f"{stem}01_space-MNI152NLin2009cAsym_res-2_desc-brain_mask.nii.gz"
    )
    assert files.confounds.name == f"{stem}01_desc-confounds_timeseries.tsv"
    assert "run-01_space-T1w" in find_bold(events, tmp_path, "T1w").bold.name


def test_an_image_past_the_size_limit_is_refused_from_its_header(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((3000, 3000, 3000, 200))
    (tmp_path / "huge.nii").write_bytes(header.binaryblock + bytes(4))
    with pytest.raises(TdlabError, match="past the limit"):
        bold.open_image(tmp_path / "huge.nii")
