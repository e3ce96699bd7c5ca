"""Does a model find mentions in text unlike its training text? The paper's Table 4.

    python sweeps/transfer.py --data wnut17/ --target my-corpus/ --gazetteer names.tsv

Each arm is trained once, and scored on each target. Types are ignored, so a target may have other
labels. The scores go to runs/tables/transfer.csv.

To ask your own question, copy this file and change the values below. It takes every option of
`gemnet sweep transfer` (see --help), and an option that you type replaces the value here.
"""

import gemnet

ARMS = ["none", "moe-2stage"]

# The corpus folders or labelled files to score on, as in ["my-corpus", "queries.conll"].
TARGETS: list[str] = []

# The same for every trial, as in {"train.epochs": 10}. docs/settings.md has the keys.
SETTINGS: dict[str, object] = {}

# Every combination is trained, as in {"matcher.dropout": [0, 0.3]}.
GRID: dict[str, list] = {}

if __name__ == "__main__":
    gemnet.run_command("sweep", "transfer", arm=ARMS, target=TARGETS, settings=SETTINGS, vary=GRID)
