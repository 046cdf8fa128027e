import re

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdlab.errors import TdlabError
from tdlab.rig.amplifier import channels as naming
from tests.analysis.eeg.amplifiers import reading


def name_channels(labels, mapping, online_reference="", cap="", stated=""):
    settings = reading(channels=mapping, online_reference=online_reference, cap=cap)
    return naming.name_channels(labels, settings, stated)


@pytest.mark.parametrize(
    "label", ["Fz", "FZ", "fz", "Fz.", "Fz..", " Fz ", "EEG Fz", "EEG FZ-REF", "Fz-A1", "EEG_Fz"]
)
def test_labs_spellings_give_the_standard_name(label):
    assert name_channels([label], {})[:2] == (["Fz"], ["eeg"])


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ("M1 M2", "M1 M2"),
        ("A1 A2", "M1 M2"),
        ("TP9 TP10", "M1 M2"),
        ("LM RM", "M1 M2"),
        ("M1 A2", "M1 M2"),
        ("TP9 TP10 M1 M2", "TP9 TP10 M1 M2"),
        ("TP9 TP10 A1 A2", "TP9 TP10 M1 M2"),
        ("TP9 TP10 M2", "M1 M2 M2-misc3"),
    ],
)
def test_the_best_pair_of_mastoids_is_m1_and_m2(labels, names):
    assert name_channels(labels.split(), {}).names == names.split()


@pytest.mark.parametrize(
    ("labels", "reference", "names", "named"),
    [
        ("Fz M2", "M1", "Fz M2 M1", "M1"),
        ("Fz A2", "a1", "Fz M2 M1", "M1"),
        ("Fz A2", "M1", "Fz M2 M1", "M1"),
        ("TP9 TP10 M2", "M1", "TP9 TP10 M2 M1", "M1"),
        ("Fz M1 M2", "A1", "Fz M1 M2 A1", "A1"),
        ("Fz M1 M2", "M1", "Fz M1 M2", "M1"),
        ("Fz TP9 TP10", "Cz", "Fz M1 M2 Cz", "Cz"),
    ],
)
def test_the_online_reference_is_added_where_the_file_lacks_it(labels, reference, names, named):
    channels = name_channels(labels.split(), {}, reference)
    assert (channels.names, channels.reference) == (names.split(), named)


def test_biosemi_sockets_are_not_taken_for_ears_or_sites():
    labels = ["A1", "A2", "A3", "C3", "EXG1", "EXG2", "EXG3"]
    channels = name_channels(labels, {"a1": "Cz", "EXG1": "m1", "EXG2": "M2", "EXG3": "veog"})
    assert channels.kinds == ["eeg", "misc", "misc", "misc", "eeg", "eeg", "eog"]
    assert channels.names[:1] + channels.names[4:] == ["Cz", "M1", "M2", "VEOG"]
    assert "C3" not in channels.names


def test_eye_channels_and_bipolar_leads_are_not_eeg():
    channels = name_channels(["vEOG", "EOG H", "IO1", "Fp1-F7", "ECG"], {})
    assert channels.names[:2] == ["VEOG", "HEOG"]
    assert channels.kinds == ["eog", "eog", "eog", "misc", "misc"]


def test_two_channels_of_one_name_are_refused_until_one_is_set_aside():
    with pytest.raises(TdlabError, match=r"'T3' and 'T7' both stand for T7.*eeg.channels"):
        name_channels(["T3", "T7"], {})
    assert name_channels(["T3", "T7"], {"T3": "misc"}).kinds == ["misc", "eeg"]


def test_a_mapping_to_no_site_is_refused():
    with pytest.raises(TdlabError, match=r"eeg\.channels\.EXG1 is 'left ear'"):
        name_channels(["EXG1"], {"EXG1": "left ear"})


@given(st.lists(st.sampled_from(["M1", "A1", "A2", "A3", "TP10", "x", "=1+1"]) | st.text()))
def test_any_labels_give_one_distinct_name_each_or_a_plain_refusal(labels):
    try:
        names = name_channels(labels, {}).names
    except TdlabError as error:
        assert "both stand for" in str(error)
    else:
        assert len(set(names)) == len(labels)


def test_the_sites_are_those_that_the_analysis_has_positions_for():
    assert (
        list(naming.sites().values()) == mne.channels.make_standard_montage(naming.MONTAGE).ch_names
    )


def on_a_sphere(montage):
    places = mne.channels.make_standard_montage(montage).get_positions()["ch_pos"]
    points = np.array(list(places.values()))
    terms = np.column_stack([2 * points, np.ones(len(points))])
    points -= np.linalg.lstsq(terms, (points**2).sum(axis=1))[0][:3]
    return dict(zip(places, points / np.linalg.norm(points, axis=1)[:, None], strict=True))


@pytest.mark.parametrize(
    ("cap", "montage", "degrees"),
    [
        ("biosemi-32", "biosemi32", 1),
        ("biosemi-64", "biosemi64", 1),
        ("biosemi-128", "biosemi128", 7),
        ("egi-32", "GSN-HydroCel-32", 26),
        ("egi-64", "GSN-HydroCel-64_1.0", 26),
        ("egi-128", "GSN-HydroCel-128", 26),
        ("egi-256", "GSN-HydroCel-256", 26),
    ],
)
def test_each_caps_names_lie_where_its_vendors_coordinates_say(cap, montage, degrees):
    places = on_a_sphere(montage)
    labels = list(places)
    if cap in ("biosemi-32", "biosemi-64"):
        labels = [f"{'AB'[k // 32]}{k % 32 + 1}" for k in range(len(places))]
    names = name_channels([*labels, "EX1", "EX2"], {}, cap=cap).names
    assert {"Fz", "Cz", "Pz", "M1", "M2"} <= set(names)
    sites = on_a_sphere("biosemi64" if "biosemi" in cap else naming.MONTAGE)
    pairs = [(places[own], sites[n]) for own, n in zip(places, names, strict=False) if n in sites]
    given, true = np.array(pairs).swapaxes(0, 1)
    # Two heads' coordinates are tilted against each other.
    left, _, right = np.linalg.svd(given.T @ true)
    cosines = (given @ left @ right * true).sum(axis=1)
    angles = np.degrees(np.arccos(cosines.clip(-1, 1)))
    assert angles.max() < degrees and np.median(angles) < 10
    # The two heads differ most at the rim. A mistyped number would also break the symmetry.
    where = {n: places[own] for own, n in zip(places, names, strict=False) if n in sites}
    for name, place in where.items():
        twin = re.sub(r"\d+", lambda n: str(int(n[0]) + (1 if int(n[0]) % 2 else -1)), name)
        assert where[twin] * (-1, 1, 1) == pytest.approx(place, abs=0.02), name


def test_a_labs_own_mastoids_take_the_place_of_the_caps():
    labels = [*(f"A{n}" for n in range(1, 33)), "EXG1", "EXG2", "EXG5", "EXG6"]
    names = name_channels(labels, {"EXG5": "M1", "EXG6": "M2"}, cap="biosemi-32").names
    assert names[-6:] == ["Fz", "Cz", "EXG1", "EXG2", "M1", "M2"]


def test_a_cap_of_another_size_is_refused_until_unused_inputs_are_set_aside():
    labels = [f"{bank}{n}" for bank in "AB" for n in range(1, 33)]
    with pytest.raises(TdlabError, match="has 64 numbered electrodes"):
        name_channels(labels, {}, cap="biosemi-32")
    assert name_channels(labels, {"b*": "misc"}, cap="biosemi-32").names[30] == "Fz"
    with pytest.raises(TdlabError, match="has 128 numbered electrodes"):
        name_channels([f"E{n}" for n in range(1, 130)], {}, cap="egi-256")


def test_the_reference_is_the_settings_then_the_amplifiers_then_the_caps():
    labels = [f"E{n}" for n in range(1, 33)]
    assert name_channels(labels, {}, cap="egi-32").reference == "Cz"
    assert name_channels(labels, {}, cap="egi-32", stated="CPz").reference == "CPz"
    assert name_channels(labels, {}, "POz", cap="egi-32", stated="CPz").reference == "POz"


@pytest.mark.parametrize(
    ("labels", "mapping", "stand_ins"),
    [
        ("M1 M2 TP9 TP10", {}, {}),
        ("TP9 TP10", {}, {"M1": "TP9", "M2": "TP10"}),
        ("P9 EXG2", {"P9": "M1", "EXG2": "M2"}, {"M1": "P9"}),
    ],
)
def test_a_site_that_stands_in_for_a_mastoid_is_remembered(labels, mapping, stand_ins):
    assert name_channels(labels.split(), mapping).stand_ins == stand_ins
