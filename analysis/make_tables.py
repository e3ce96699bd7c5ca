"""Rebuild every table and figure from MLflow, and then make one more table from the scores.

    python analysis/make_tables.py --out runs

To make a table of your own, copy this file and change the values below. It takes every option of
`gemnet tables` (see --help). docs/outputs.md describes the scores' columns and metrics.
"""

import pandas as pd

import gemnet

METRIC = "ner_recall"

# Any columns of scores.csv. A key of --vary, such as "cgr.hidden", is one too.
ROWS = ["data", "encoder", "arm", "config"]
COLUMNS = ["test_set"]


def own_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the metric's mean over the seeds of each model in the ablation."""
    chosen = scores[(scores["study"] == "ablation") & (scores["metric"] == METRIC)]
    # The key tells apart models whose ROWS are the same, so that no mean mixes them.
    models = chosen.groupby([*ROWS, "config_key", "test_digest", *COLUMNS], dropna=False)
    return models["value"].mean().unstack(COLUMNS).droplevel(["config_key", "test_digest"])


if __name__ == "__main__":
    store = gemnet.run_command("tables")
    table = own_table(gemnet.load_results(**store).scores)
    if not table.empty:
        print(f"\nThe ablation's {METRIC}, in percent:\n{table.round(1).to_string()}")
