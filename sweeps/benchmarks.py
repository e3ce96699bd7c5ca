"""Does the gain hold on the standard corpora, in lower case? The paper's Table 6.

    python sweeps/benchmarks.py --data wnut17/ --data conll03/ --gazetteer names.tsv

The baseline and GEMNET are trained on each corpus, and the scores go to runs/tables/benchmarks.csv.

To ask your own question, copy this file and change the values below. It takes every option of
`gemnet sweep benchmarks` (see --help), and an option that you type replaces the value here.
"""

import gemnet

ARMS = ["none", "moe-2stage"]

# With none listed, the preset's transformer. Each is "bilstm", a Hugging Face model or its folder.
ENCODERS: list[str] = []

# The same for every trial, as in {"train.epochs": 10}. docs/settings.md has the keys.
SETTINGS: dict[str, object] = {}

# Every combination is trained, as in {"data.lowercase": [True, False]}.
GRID: dict[str, list] = {}

if __name__ == "__main__":
    gemnet.run_command(
        "sweep", "benchmarks", arm=ARMS, encoder=ENCODERS, settings=SETTINGS, vary=GRID
    )
