"""Each arm on natural queries, with intervals over their groups and the seeds.

python -m benchmarks.natural OUT CORPUS, for a corpus that `split_natural` has added queries to.
"""

import json
from pathlib import Path

import numpy as np
import typer

from gemnet.evaluation.significance import difference
from gemnet.extensions.adaptation.settings import ROBUST
from gemnet.report.record import Record
from gemnet.report.summary import Summary
from gemnet.report.tables import read_record
from gemnet.studies.kinds import REPORTS
from gemnet.tracking.store import Store

NATURAL = "natural_test"


def counts_of(record: Record, model: Summary, groups: np.ndarray) -> np.ndarray:
    """[seeds, groups, 5]: right, predicted and gold entities; empty texts, and those given one."""
    seeds = []
    for result in sorted(model.finished, key=lambda result: result.entry.seed):
        *_, (predictions, sets) = record.predictions(result, record.profile_of(model))
        counts = predictions.counts()[sets[NATURAL]]
        is_empty = counts[:, 2] == 0
        rows = np.column_stack([counts, is_empty, is_empty & (counts[:, 1] > 0)])
        seeds.append(np.stack([np.bincount(groups, column) for column in rows.T], axis=1))
    return np.array(seeds)


def main(out: Path, corpus: Path, against: str = ROBUST) -> None:
    lines = (corpus / f"{NATURAL}.jsonl").read_text(encoding="utf-8").splitlines()
    groups = np.unique([json.loads(line)["group"] for line in lines], return_inverse=True)[1]
    record = read_record(Store(out, None, create=False), out, REPORTS)
    models = [model for model in record.finished if model.entry.data == corpus.name]
    rival = counts_of(record, next(m for m in models if m.entry.arm == against), groups)
    for model in models:
        counts = counts_of(record, model, groups)
        right, found, gold, empty, alarms = counts.sum(axis=1).T
        gain = difference(counts[..., :3], rival[..., :3]).interval()
        others = ", ".join(f"{name} {model.f1_alone(name):.1f}" for name in model.test_sets)
        print(
            f"{model.entry.arm} ({model.entry.config}), {len(counts)} seed(s)\n"
            f"  F1 {np.mean(200 * right / (found + gold)):.1f}, "
            f"precision {np.mean(100 * right / found):.1f}, "
            f"recall {np.mean(100 * right / gold):.1f}, "
            f"false alarms {np.mean(100 * alarms / empty):.1f}%, over {against} "
            f"{gain.gain:+.1f} ({gain.low:+.1f} to {gain.high:+.1f})\n  {others}"
        )


if __name__ == "__main__":
    typer.run(main)
