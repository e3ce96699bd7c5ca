"""Which settings suit an arm best? The paper's Tables 14 and 15.

    python sweeps/search.py --data my-corpus/ --gazetteer names.tsv --encoder bilstm

Optuna draws configs and scores them on dev alone. The best few are then trained with every seed.
The optima go to runs/tables/search.csv, and the winner to runs/search/NAME/best.yaml.

To ask your own question, copy this file and change the values below. It takes every option of
`gemnet sweep search` (see --help), and an option that you type replaces the value here.
"""

import gemnet

# Each arm and encoder gets a search of its own.
ARMS = ["moe-2stage"]

# The ranges: "paper", "quick", or a YAML file of your own, as docs/search.md describes.
SPACE = "paper"

# The configs to draw, and how many of the best to confirm over the seeds.
TRIALS, TOP = 20, 3

# These stay fixed, even if the space has a range for them, as in {"train.batch_size": 32}.
SETTINGS: dict[str, object] = {}

if __name__ == "__main__":
    gemnet.run_command(
        "sweep", "search", arm=ARMS, space=SPACE, trials=TRIALS, top=TOP, settings=SETTINGS
    )
