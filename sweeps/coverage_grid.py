"""What if the gazetteer held more, or fewer, of the entities? The paper's Figure 2.

    python sweeps/coverage_grid.py --data my-corpus/ --gazetteer names.tsv --encoder bilstm

A model is trained at each coverage, with a gazetteer that is given that share of the gold entities.
Each is scored at eight coverages and with your real gazetteer. The scores go to
runs/tables/coverage.csv, and the heat maps to runs/figures.

To ask your own question, copy this file and change the values below. It takes every option of
`gemnet sweep coverage` (see --help), and an option that you type replaces the value here.
"""

import gemnet

ARMS = ["moe-2stage"]

# The percentage of the training set's mentions that the gazetteer holds.
TRAIN_COVERAGES = [5, 10, 20, 30, 50, 75, 90, 95]

# True hides matches anew in each batch. False leaves the same names out for the whole training.
DYNAMIC = False

# The same for every trial, as in {"train.epochs": 10}. docs/settings.md has the keys.
SETTINGS: dict[str, object] = {}

# Every combination is trained, as in {"gate.per_dimension": [False, True]}.
GRID: dict[str, list] = {}

if __name__ == "__main__":
    gemnet.run_command(
        "sweep",
        "coverage",
        arm=ARMS,
        train_coverage=TRAIN_COVERAGES,
        dynamic=DYNAMIC,
        settings=SETTINGS,
        vary=GRID,
    )
