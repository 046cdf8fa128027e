import pytest

from tdlab.task.play.launch import simulate_session
from tests.letters.people import Guesser, settings_with


@pytest.fixture
def session(tmp_path):
    """A finished simulated session of 2 x 12 trials."""
    return simulate_session(tmp_path / "data", "07", settings_with(), 5, Guesser())
