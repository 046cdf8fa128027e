"""Small simulated studies for the report's and the export's tests."""

from tdlab.analysis.simulate.study import simulate_study

# Quick trials keep the recordings short.
TASK = """
[task]
blocks = 1
trials_per_block = {trials}
practice_trials = 2
break_every = 25
[timing]
fixation = [0.25, 0.3]
cue = 0.7
feedback = 0.7
"""


def small_study(folder, people, *, trials=60, more="", **options):
    """Simulate into `folder`/données, a name with an accent."""
    folder.mkdir(parents=True, exist_ok=True)
    config = folder / "task.toml"
    config.write_text(TASK.format(trials=trials) + more, encoding="utf-8")
    options.setdefault("parameters", {"alpha": 0.2, "noise": 0.2})
    simulate_study(folder / "données", people, config=config, jobs=1, **options)
    return folder / "données"
