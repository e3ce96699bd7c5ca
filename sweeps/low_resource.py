"""How much labelled text does a gazetteer save? The paper's Table 9.

    python sweeps/low_resource.py --data my-corpus/ --gazetteer names.tsv

Each arm is trained on growing subsets of the training sentences, which all arms of a seed share.
The scores go to runs/tables/low_resource.csv, and the curves to runs/figures.

To ask your own question, copy this file and change the values below. It takes every option of
`gemnet sweep low-resource` (see --help), and an option that you type replaces the value here.
"""

import gemnet

ARMS = ["none", "moe-2stage"]

# The percentages of the training sentences to train on.
TRAIN_PERCENTS = [5, 10, 20, 100]

# The same for every trial, as in {"train.epochs": 10}. docs/settings.md has the keys.
SETTINGS: dict[str, object] = {}

# Every combination is trained, as in {"augment.times": [1, 3]}.
GRID: dict[str, list] = {}

if __name__ == "__main__":
    gemnet.run_command(
        "sweep",
        "low-resource",
        arm=ARMS,
        train_percent=TRAIN_PERCENTS,
        settings=SETTINGS,
        vary=GRID,
    )
