import numpy as np
import pytest

from tdlab.analysis.eeg.align import align
from tdlab.analysis.eeg.audit import audit_session
from tdlab.analysis.eeg.trials import place_trials
from tdlab.analysis.simulate.outcomes import known_outcomes
from tdlab.analysis.simulate.recording import write_recording
from tdlab.analysis.simulate.signal import CHANNELS, EegModel, Outcome
from tdlab.errors import TdlabError
from tdlab.task.codes import CONTRASTS
from tdlab.task.rules import odds
from tests.analysis.eeg.amplifiers import play_session
from tests.people import task_with


def at(data, site):
    """A site against the mastoids, from one column a channel."""
    site, left, right = (data[:, CHANNELS.index(name)] for name in (site, "M1", "M2"))
    return site - (left + right) / 2


def response(outcome):
    shown, blank = EegModel(0), EegModel(0)
    shown.show(0, outcome)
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
    frn = response(Outcome(-1, 0.5)) - response(Outcome(0, 0.5))
    sizes = [at(frn, site)[50:76].mean() for site in ("Fz", "Cz", "Pz")]
    assert sizes[0] == pytest.approx(-2.6, abs=1e-3) and sizes == sorted(sizes)
    p300 = response(Outcome(0, 0.2)) - response(Outcome(0, 0.8))
    assert 75 < at(p300, "Pz").argmax() < 125 and at(p300, "Pz").max() > at(p300, "Fz").max()


def test_each_contrast_cancels_the_p300_and_keeps_the_papers_errors():
    outcomes = known_outcomes(odds(task_with().probabilities))
    for contrast, error in {"unexpected": -1.6, "expected": -0.4, "cue": -0.48}.items():
        worse, better = (outcomes[code] for code in CONTRASTS[contrast])
        assert worse.probability == pytest.approx(better.probability)
        assert worse.error - better.error == pytest.approx(error)


def test_a_simulated_recording_passes_the_audit_and_follows_each_trials_error(tmp_path):
    session, random = play_session(tmp_path, trials=20), np.random.default_rng(0)
    errors = {(b, t): tuple(random.uniform(-1, 1, 2)) for b in (1, 2) for t in range(1, 21)}
    errors[2, 20] = (np.nan, 0.5)
    signals = []
    for frn in (0, 10):
        (session.folder / "eeg.xdf").unlink(missing_ok=True)
        write_recording(session, errors, seed=3, frn=frn)
        alignment = align(session)
        signals.append(at(alignment.recordings[0].load().T, "Fz"))
    assert alignment.recordings[0].simulated and audit_session(session).passed
    added = signals[1] - signals[0]
    for placed in place_trials(session, alignment):
        measured = [
            added[onset + 50 : onset + 76].mean() for onset in (placed.cue, placed.feedback)
        ]
        planted = np.nan_to_num(errors[placed.trial.block, placed.trial.trial]) * 10
        assert measured == pytest.approx(planted, abs=0.4)


def test_a_recording_is_never_overwritten_or_given_to_a_real_session(tmp_path):
    session = play_session(tmp_path, trials=2)
    write_recording(session, {}, seed=0)
    with pytest.raises(FileExistsError):
        write_recording(session, {}, seed=0)
    session.info.simulated = False
    with pytest.raises(TdlabError, match="real session"):
        write_recording(session, {}, seed=0)
