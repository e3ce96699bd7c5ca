"""`paper.csv`: the paper's figures beside ours, where the corpus is the paper's."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd
import yaml

from gemnet.report.record import Record
from gemnet.report.summary import Summary, summarise
from gemnet.tracking.profile import Profile


@cache
def _paper() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_name("paper.yaml").read_text(encoding="utf-8"))


def _corpus_of(profile: Profile) -> str | None:
    sizes = {"train": profile.train.sentences, "dev": profile.sets["dev"].sentences}
    return next((name for name, theirs in _paper()["corpora"].items() if theirs == sizes), None)


def paper_sizes(profile: Profile) -> list[dict[str, object]]:
    """Return the paper's Table 2 as rows of `corpus.csv`, if this corpus is the paper's."""
    table = _paper()["sizes"]
    return [
        {"set": f"{split} (the paper's)"} | dict(zip(table["columns"], values, strict=True))
        for split, values in table.get(_corpus_of(profile), {}).items()
    ]


def paper_table(record: Record) -> pd.DataFrame:
    paper = _paper()
    corpora = {profile.data: _corpus_of(profile) for profile in record.profiles.values()}
    abroad = summarise([result for result in record.results if result.entry.is_foreign])
    return pd.DataFrame(
        row
        for model in (*record.finished, *abroad)
        if model.finished and model.settings.get("data.lowercase")
        for table in paper["figures"]
        if table["corpus"] == corpora.get(model.entry.data)
        for row in _rows(model, table, _test_sets(record, model, table, paper["test_sets"]))
    )


def _test_sets(
    record: Record, model: Summary, table: dict[str, Any], sizes: dict[str, int]
) -> dict[str, str]:
    """Map the paper's test sets to ours by their size. Dev stands in for a missing one."""
    profile, ours = record.profile_of(model), model.evaluations[0].sentences
    ours = {name: size.sentences for name, size in profile.sets.items()} if profile else ours
    found = {theirs: name for name in ours for theirs in sizes if sizes[theirs] == ours[name]}
    return ({table["corpus"]: "dev"} if profile else {}) | found


def _rows(model: Summary, table: dict[str, Any], sets: dict[str, str]) -> Iterator[dict[str, Any]]:
    encoder = "BiLSTM" if model.entry.encoder == "bilstm" else "BERT"
    percent = round(100 * model.settings["train.fraction"], 6)
    for *setup, values in table["rows"]:
        for (test_set, metric), value in zip(table["columns"], values, strict=True):
            if setup == [encoder, model.entry.arm, percent] and test_set in sets:
                scores = [seed.sets[sets[test_set]].flat() for seed in model.evaluations]
                if not all(metric in seed for seed in scores):  # A type that was renamed.
                    continue
                ours: dict[str, object] = {"metric": metric, "test_set": sets[test_set]}
                ours["our_f1"] = round(fmean(seed[metric] for seed in scores), 4)
                theirs = {"paper_f1": value, "paper_test_set": f"{test_set} test"}
                theirs |= {"paper_encoder": encoder, "paper_table": table["table"]}
                yield model.labels | ours | theirs | model.trace
