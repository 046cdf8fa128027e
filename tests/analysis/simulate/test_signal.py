import numpy as np
import pytest

from tdlab.analysis.eeg.align import align
from tdlab.analysis.eeg.audit import audit_session
from tdlab.analysis.eeg.trials import place_trials
from tdlab.analysis.simulate.amplifier import surprises_by_code
from tdlab.analysis.simulate.eeg_file import simulate_recording
from tdlab.analysis.simulate.signal import CHANNELS, EegModel, Surprise
from tdlab.errors import TdlabError
from tdlab.task.play.launch import simulate_session
from tests.people import Guesser, task_file, task_with


def at(data, site):
    """A site against the mastoids, from one column a channel."""
    site, left, right = (data[:, CHANNELS.index(name)] for name in (site, "M1", "M2"))
    return site - (left + right) / 2


def response(surprise):
    shown, blank = EegModel(0), EegModel(0)
    shown.show(0, surprise)
    return shown.read(250) - blank.read(250)


def test_single_trials_vary_as_real_ones_and_the_eyes_move():
    data = EegModel(1).read(250 * 1800)
    seconds = at(data, "Fz").reshape(-1, 250)
    vertical, horizontal = (np.ptp(data[:, c].reshape(-1, 250), axis=1) for c in (-2, -1))
    measures = seconds[:, 100:126].mean(axis=1) - seconds[:, :50].mean(axis=1)
    assert measures[vertical < 90].std() == pytest.approx(10.5, rel=0.05)
    assert 0.12 < (vertical > 140).mean() < 0.25
    assert 0.02 < (horizontal > 70).mean() < 0.1
    leaks = [np.polyfit(data[:, -2], at(data, site), 1)[0] for site in ("Fp1", "Fz", "Pz")]
    assert leaks[0] > 2 * leaks[1] > 0.1 > leaks[2]


def test_the_signal_does_not_depend_on_how_it_is_read():
    model = EegModel(2)
    pieces = np.concatenate([model.read(count) for count in (0, 5, 3835, 1, 9000)])
    np.testing.assert_array_equal(pieces, EegModel(2).read(len(pieces)))


def test_the_frn_is_frontal_and_the_p300_follows_rarity():
    frn = response(Surprise(-1, 0.5)) - response(Surprise(0, 0.5))
    sizes = [at(frn, site)[50:76].mean() for site in ("Fz", "Cz", "Pz")]
    assert sizes[0] == pytest.approx(-2.6, abs=1e-3) and sizes == sorted(sizes)
    p300 = response(Surprise(0, 0.2)) - response(Surprise(0, 0.8))
    assert 75 < at(p300, "Pz").argmax() < 125 and at(p300, "Pz").max() > at(p300, "Fz").max()


def test_each_contrast_cancels_the_p300_and_keeps_the_papers_errors():
    surprises = surprises_by_code(task_with())
    for codes, error in {(46, 43): -1.6, (42, 47): -0.4, (21, 22): -0.48}.items():
        worse, better = (surprises[code] for code in codes)
        assert worse.probability == pytest.approx(better.probability)
        assert worse.error - better.error == pytest.approx(error)


def test_outcomes_that_share_a_code_evoke_their_mean(tmp_path):
    (tmp_path / "shared.toml").write_text(
        "[states.decks.options]\n"
        "a = { win = 0.6, codes = { win = 50 } }\n"
        "b = { win = 0.2, codes = { win = 50 } }\n"
    )
    surprise = surprises_by_code(task_with(tmp_path / "shared.toml"))[50]
    assert surprise == pytest.approx((0.75 * 0.4 + 0.25 * 0.8, 0.75 * 0.6 + 0.25 * 0.2))


@pytest.mark.parametrize("name", ["letters", "uneven"])
def test_a_simulated_recording_passes_the_audit_and_follows_each_trials_error(tmp_path, name):
    task = task_with(name if name == "letters" else task_file(tmp_path, name))
    session = simulate_session(tmp_path, "01", task, 1, Guesser())
    random = np.random.default_rng(0)
    errors = {place: random.uniform(-1, 1, len(task.stages)) for place in task.order()}
    errors[2, 12][0] = np.nan
    signals = []
    for frn in (0, 10):
        (session.folder / "eeg.xdf").unlink(missing_ok=True)
        simulate_recording(session, errors, seed=3, frn=frn)
        alignment = align(session)
        signals.append(at(alignment.recordings[0].load().T, "Fz"))
    assert alignment.recordings[0].simulated and audit_session(session).passed
    added = signals[1] - signals[0]
    for placed in place_trials(session, alignment):
        measured = [added[onset + 50 : onset + 76].mean() for onset in placed.samples.values()]
        planted = np.nan_to_num(errors[placed.trial.place][: len(measured)]) * 10
        assert measured == pytest.approx(planted, abs=0.4)


def test_a_recording_is_never_overwritten_or_given_to_a_real_session(tmp_path):
    session = simulate_session(
        tmp_path, "01", task_with(task={"trials_per_block": 2}), 1, Guesser()
    )
    simulate_recording(session, {}, seed=0)
    with pytest.raises(FileExistsError):
        simulate_recording(session, {}, seed=0)
    session.info.simulated = False
    with pytest.raises(TdlabError, match="real session"):
        simulate_recording(session, {}, seed=0)
