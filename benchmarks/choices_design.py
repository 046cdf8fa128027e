"""Search the task's settings for those that best tell Q-learning from SARSA in 800 trials.

A small pool ranks the settings. The shipped ones and the paper's are then measured afresh.
FRN is the power, in 13 people, of the unexpected-minus-expected effect and of the cue's.

    python benchmarks/choices_design.py
"""

import itertools
import tempfile
from importlib import resources
from pathlib import Path

from tdlab.analysis.choices.power import power
from tdlab.task.task import load_task

RIVALS = ("q-learning", "sarsa")
SETTINGS = """[task]
blocks = {0}
trials_per_block = {1}
[probabilities]
positive_cue = {2}
win_after_positive = {3}
win_after_negative = {4}
"""


def search(file):
    leads = {}
    for (blocks, trials), *odds in itertools.product(
        [(2, 400), (4, 200), (8, 100)], (0.5, 0.8), (0.6, 0.8, 1.0), (0.0, 0.2, 0.4)
    ):
        file.write_text(SETTINGS.format(blocks, trials, *odds), encoding="utf-8")
        result = power(RIVALS, people=[13], trials=[trials], pool=50, config=file, jobs=1)
        leads[blocks, trials, *odds] = result.models["lead"].mean()
    print("| Blocks | Trials | Positive cue | Win after it | Win after negative | Lead |")
    print("|---" * 6 + "|")
    for settings in sorted(leads, key=leads.get, reverse=True):
        print("|", " | ".join(map(str, settings)), f"| {leads[settings]:.2f} |", flush=True)


def confirm():
    shipped = resources.files("tdlab.config") / "q-or-sarsa.toml"
    print(
        "\n| Settings | People's parameters | Lead | Right in 13, 25, 50, 100, 200 | Wrong | FRN |"
    )
    print("|---" * 6 + "|")
    for vary, config in itertools.product((False, True), (None, shipped)):
        trials = load_task(config=config).settings.task.trials_per_block
        result = power(RIVALS, trials=[trials], vary=vary, config=config, seed=1)
        right = result.models.groupby("people")["right"].mean()
        frn = result.frn[result.frn["people"] == 13].set_index("effect")["power"]
        print(
            f"| {'shipped' if config else 'paper'} | {'varied' if vary else 'the paper’s'} | "
            f"{result.models['lead'].mean():.2f} | {', '.join(f'{x:.0%}' for x in right)} | "
            f"{result.models['wrong'].max():.1%} | "
            f"{frn['unexpected - expected FRN']:.0%}, {frn['cue FRN']:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        search(Path(folder) / "settings.toml")
    confirm()
