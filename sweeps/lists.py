"""Which list of names helps most?

    python sweeps/lists.py --data my-corpus/ --list may=may.tsv --list june=june.tsv

Each arm that reads names is trained with each list. runs/tables/lists.csv gives every list's gain
over the baseline and over the other lists, with intervals.

To ask your own question, copy this file and change the values below. It takes every option of
`gemnet sweep lists` (see --help), and an option that you type replaces the value here.
"""

import gemnet

ARMS = ["none", "moe-2stage"]

# Lists to compare with each other, as in ["may=may.tsv", "june=june.tsv"].
LISTS: list[str] = []

# Sources to try together and then without each one, as in ["ours.tsv", "wikidata.tsv"].
SOURCES: list[str] = []

# The same for every trial, as in {"train.epochs": 10}. docs/settings.md has the keys.
SETTINGS: dict[str, object] = {}

# Every combination is trained, as in {"matcher.loose": [False, True]}.
GRID: dict[str, list] = {}

if __name__ == "__main__":
    gemnet.run_command(
        "sweep", "lists", arm=ARMS, list=LISTS, gazetteer=SOURCES, settings=SETTINGS, vary=GRID
    )
