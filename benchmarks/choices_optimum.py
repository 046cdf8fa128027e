"""Is tdlab's optimum ever worse than L-BFGS-B's, over 300 wide-ranging simulated people?

python benchmarks/choices_optimum.py
"""

import time

import choices_peers as peers
import numpy as np

from tdlab.analysis.choices.fitting import fit
from tdlab.analysis.choices.fitting.estimation import Likelihood
from tdlab.analysis.choices.fitting.search import STARTS
from tdlab.analysis.choices.models import MODELS, PAPER_MODELS
from tdlab.analysis.choices.simulation import simulate_runs
from tdlab.task.task import load_task

PEOPLE_A_MODEL = 100
SEED = 20_111


def main():
    generator = np.random.default_rng(SEED)
    search = Likelihood(MODELS["q-learning"], load_task())
    shortfalls, seconds = [], np.zeros(2)
    for number, model in enumerate(PAPER_MODELS):
        # Well past the usual ranges: from nearly no learning to nearly no noise.
        low, high = [np.log(0.003), 0, np.log(0.02)], [np.log(0.9), 1, np.log(2)]
        drawn = search.natural(generator.uniform(low, high, (PEOPLE_A_MODEL, 3))).T
        truth = dict(zip(("alpha", "gamma", "noise"), drawn, strict=True))
        trials = simulate_runs(
            model, truth, runs=PEOPLE_A_MODEL, blocks=2, seed=SEED + number
        ).frame()
        fit(trials.head(50))
        began = time.process_time()
        ours = fit(trials, held_out=False, jobs=1).fits["log_likelihood"]
        between = time.process_time()
        theirs = [
            peers.scipy_fit(person, fitted, search.starts[:STARTS], search.bounds)
            for person in peers.arrays(trials)
            for fitted in range(len(PAPER_MODELS))
        ]
        seconds += between - began, time.process_time() - between
        shortfalls.extend(theirs - ours)
    shortfall = np.array(shortfalls)
    worse, better = (shortfall > 1e-4).sum(), (shortfall < -1e-4).sum()
    print("| Figure | Ours | Peer | Target | |\n|---|---|---|---|---|")
    print(
        f"| Of {len(shortfall)} fits, worse than the other's by over 1e-4 | {worse} (at most "
        f"{shortfall.max():.1e}) | {better} (at most {-shortfall.min():.1e}) | 0 | "
        f"{'missed' if worse else 'met'} |"
    )
    print(f"| CPU time | {seconds[0]:.1f} s | {seconds[1]:.1f} s | | |")


if __name__ == "__main__":
    main()
