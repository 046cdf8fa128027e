import pytest

from tdlab.task.play.launch import simulate_session
from tests.people import Guesser, task_with


@pytest.fixture
def session(tmp_path):
    """A finished simulated session of 2 x 12 trials."""
    return simulate_session(tmp_path / "data", "07", task_with(), 5, Guesser())
