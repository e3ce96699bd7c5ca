"""Which way to use a gazetteer works best? The paper's Table 5.

    python sweeps/ablation.py --data my-corpus/ --gazetteer names.tsv

Each arm is trained for every encoder and seed, and the best on dev once more with no names, as a
control. The scores go to runs/tables/ablation.csv, and the gains to significance.csv beside it.
With no options, this is the demo.

To ask your own question, copy this file and change the values below. It takes every option of
`gemnet sweep ablation` (see --help), and an option that you type replaces the value here.
"""

import gemnet

ARMS = [
    "none",  # The word expert alone: the baseline.
    "subtagger",  # A second network learns the names.
    "binary",  # Each word's matches are joined to its vector.
    "concat",  # The matches are first read in context, by the CGR.
    "concat-2stage",  # The CGR is trained first, with the word expert frozen.
    "moe",  # A gate weighs each word's vector against its CGR.
    "moe-2stage",  # The gate and the two stages together: GEMNET.
]

# The same for every trial, as in {"train.epochs": 10}. docs/settings.md has the keys.
SETTINGS: dict[str, object] = {}

# Every combination is trained, as in {"cgr.hidden": [32, 128], "cgr.dropout": [0, 0.3]}.
GRID: dict[str, list] = {}

if __name__ == "__main__":
    gemnet.run_command("sweep", "ablation", arm=ARMS, settings=SETTINGS, vary=GRID)
