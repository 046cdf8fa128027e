import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdlab.errors import TdlabError
from tdlab.task.task import load_task


@pytest.fixture
def load(tmp_path):
    def saved_and_loaded(text, presets=()):
        (tmp_path / "lab.toml").write_bytes(text.encode())
        return load_task("letters", tmp_path / "lab.toml", presets).settings

    return saved_and_loaded


def test_the_defaults_are_the_papers_study_and_safe():
    settings = load_task().settings
    assert (settings.task.blocks, settings.task.trials_per_block) == (2, 400)
    assert tuple(settings.probabilities.values()) == (0.5, 0.8, 0.2)
    assert (settings.recording.mode, settings.recording.network) == ("built-in", "machine")
    assert settings.display.fullscreen and settings.display.require_vsync


def test_a_file_overrides_only_what_it_names_however_it_is_typed(load):
    settings = load('\ufeff[Task]\r\nTrials-Per-Block = 7\r\n[keys]\r\nleft = "F"\r\n', ["pilot"])
    assert (settings.task.trials_per_block, settings.task.blocks) == (7, 1)
    assert (settings.keys.left, settings.keys.right) == ("f", "right")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[task]\nblokcs = 1", "unknown key task.blokcs. Did you mean blocks"),
        ("[timings]\ncue = 1", "Did you mean timing"),
        ("blocks = 1", r"Did you mean blocks under \[task\]"),
        ("[timing]\ncue = 0,5", "line 2.*decimal point"),
        ("[timing]\ncue = 1000", "timing.cue: .* 60"),
        ("[timing]\ncue = nan", "timing.cue"),
        ("[timing]\nfixation = [0.6, 0.4]", "shorter time comes first"),
        ("[task]\nblocks = true", "cannot be true or false"),
        ("[probabilities]\npositive_cue = 50", "probabilities.positive_cue"),
        ('[keys]\nleft = "right"', "a key of its own"),
        ("[display]\nwidth_cm = 50", "both width_cm and distance_cm"),
        ("[display]\nwidth_cm = 53\ndistance_cm = 0.7", "are both in cm"),
        ('timing.cue = 0.02\nttl.port = "COM3"', "must each last 0.053 s"),
        ("task = 3", "must be a table"),
        pytest.param("#" * 1_000_001, "past the limit of 1 MB", id="too large"),
        pytest.param("a = " + "[" * 9000, "not valid TOML", id="too deep"),
    ],
)
def test_a_fault_is_named_with_its_file_and_key(load, text, cause):
    with pytest.raises(TdlabError, match=f"lab.toml.*{cause}"):
        load(text)


@given(
    st.sampled_from(["task.blocks", "timing.fixation", "keys.left", "display.window", "ttl.port"]),
    st.text("01.-e[],\"'{}=a ", max_size=10),
)
def test_any_value_is_taken_or_refused_by_name(load, key, value):
    try:
        assert load(f"{key} = {value}").task.blocks >= 1
    except TdlabError as error:
        assert "lab.toml" in str(error)
