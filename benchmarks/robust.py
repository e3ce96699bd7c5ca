"""`moe-robust` against the paper's best arm on dev, from a finished sweep.

Each seed is exported and tags the test file with its own names, with none, and with an oracle's.
Times are CPU seconds on one thread.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import torch
import typer

from benchmarks.tagger import f1, seconds
from gemnet import Tagger
from gemnet.config.arms import PAPER_ARMS
from gemnet.data.conll import read_conll
from gemnet.data.sentence import Sentence
from gemnet.data.text import TextRule
from gemnet.extensions.adaptation.settings import ROBUST
from gemnet.gazetteer.coverage import Labels
from gemnet.gazetteer.matcher import Matcher
from gemnet.inputs.recipes.oracles import Oracle
from gemnet.report.choosing import rank
from gemnet.report.comparisons import gains_over
from gemnet.report.record import BASELINE, Record
from gemnet.report.summary import Summary
from gemnet.studies.options import Options
from gemnet.studies.shipping.export import export_model
from gemnet.tracking.results import read_profiles, read_results
from gemnet.tracking.store import Store

ORACLE_PERCENT = 90
REPEATS = 3

Sets = dict[str, list[Sentence]]


def make_oracle(tagger: Tagger, gold: Sequence[Sentence], seed: int) -> None:
    """As in the coverage grid: all gold names go, and a share come back with their gold types."""
    labels = Labels(tagger.gazetteer_types, tagger.labels, ())
    oracle = Oracle(Matcher({}, TextRule()), gold, labels, TextRule(), seed=seed)
    for words, spans, _ in gold:
        held = oracle.find(words, ORACLE_PERCENT)
        for span in spans:
            name = " ".join(words[span.start : span.end])
            tagger.add_names({span.type: [name]}) if span in held else tagger.remove_names([name])


def measure(tagger: Tagger, sets: Sets, seed: int) -> Iterator[tuple[str, float]]:
    for name, gold in sets.items():
        texts = [" ".join(sentence.words) for sentence in gold]
        least = min(seconds(partial(tagger.tag_many, texts)) for _ in range(REPEATS))
        yield f"{name}, texts a second", len(texts) / least
    make_oracle(tagger, [sentence for gold in sets.values() for sentence in gold], seed)
    yield from ((f"{name}, F1 as an oracle", f1(tagger, gold)) for name, gold in sets.items())
    tagger.set_gazetteer({})
    yield from ((f"{name}, F1 with no names", f1(tagger, gold)) for name, gold in sets.items())


def show_exported(store: Store, model: Summary, sets: Sets) -> None:
    values: defaultdict[str, list[float]] = defaultdict(list)
    for result in model.finished:
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder) / "model"
            export_model(store, result, [], Options(), saved)
            for name, value in measure(Tagger.load(saved), sets, result.entry.seed):
                values[name].append(value)
    for name, own in values.items():
        print(f"  {name}: {fmean(own):,.1f}")


def main(out: Path, test_file: Path, encoder: str = "bilstm") -> None:
    torch.set_num_threads(1)
    sets: Sets = defaultdict(list)
    for sentence in read_conll(test_file):
        sets[sentence.domain or "test"].append(sentence)
    store = Store(out, None, create=False)
    results, _ = read_results(store)
    record = Record(store, out / "cache", results, read_profiles(store, results))
    wanted = test_file.resolve().parent.name, encoder
    models = [m for m in record.finished if (m.entry.data, m.entry.encoder) == wanted]
    rival = min((m for m in models if m.entry.arm in PAPER_ARMS.keys() - {BASELINE}), key=rank)
    for model in (model for model in models if model.entry.arm == BASELINE):
        print(BASELINE, *(f"{name}: F1 {model.f1_alone(name):.1f}" for name in sets), sep="\n  ")
    for model in (rival, *(model for model in models if model.entry.arm == ROBUST)):
        print(f"{model.entry.arm} ({model.entry.config}), {len(model.finished)} seed(s)")
        gains = {} if model is rival else gains_over(record, model, rival, family=1)
        for name, gain in gains.items():
            ends = f"{gain.interval.low:+.1f} to {gain.interval.high:+.1f}"
            print(f"  {name}: F1 {gain.ner_f1:.1f}, {gain.interval.gain:+.1f} ({ends})")
        if model is rival or "digest.unlabelled" in model.settings:
            show_exported(store, model, sets)


if __name__ == "__main__":
    typer.run(main)
