import sys
from dataclasses import replace

import pytest

from tdlab.analysis.eeg.for_check import needed_channels
from tdlab.rig.check.amplifier import check_streams
from tdlab.rig.lsl import connect
from tdlab.rig.settings import RigSettings
from tdlab.settings import load_settings
from tests.rig.connectors import CONNECTORS, WAVE_MICROVOLTS, lab_config, mock_amplifier, rehearse

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal")


def failures(connector, tmp_path, hum=0.0, **eeg):
    with mock_amplifier(connector, hum) as port:
        config = lab_config(tmp_path / "lab.toml", connector, port, 1)
        settings = load_settings(RigSettings, config)
        settings = settings.model_copy(update={"eeg": settings.eeg.model_copy(update=eeg)})
        findings = check_streams(connect(), settings, needed_channels(config), [])
        return {finding.topic: finding.detail for finding in findings if finding.verdict == "FAIL"}


@pytest.mark.parametrize("name", ["EGI native", "LiveAmp", "OpenBCI"])
def test_a_correct_rig_passes_the_check(name, tmp_path):
    assert failures(CONNECTORS[name], tmp_path) == {}


def test_biosemis_mastoids_are_checked(tmp_path):
    biosemi = CONNECTORS["BioSemi"]
    loose = replace(biosemi, zeros=(*biosemi.zeros, 66))
    assert failures(loose, tmp_path) == {"Channels": "EX2 = M2 (flat)"}


def test_a_wrong_unit_fails_and_hides_no_hum(tmp_path):
    unscaled = failures(CONNECTORS["ANT"], tmp_path, hum=94, scale=1.0)
    assert list(unscaled) == ["Units"] and "eeg.scale = 1e+06" in unscaled["Units"]
    assert "at 50 Hz" in failures(CONNECTORS["ANT"], tmp_path, hum=94)["Line noise"]


@pytest.mark.parametrize("name", ["actiCHamp", "ANT"])
def test_a_labs_day_works_with_the_manuals_settings(name, tmp_path, xvfb):
    steps, wave = rehearse(CONNECTORS[name], tmp_path, trials=5)
    for done in steps.values():
        assert done.returncode == 0, done.stdout + done.stderr
    assert "aligned by trigger codes" in steps["session"].stdout
    assert wave == pytest.approx(WAVE_MICROVOLTS, rel=0.15)
