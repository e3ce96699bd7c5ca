"""Whole sweeps at two sizes: ten times the test sentences, and ten times the trials."""

import random
from collections.abc import Iterator
from itertools import cycle, islice

import psutil

from benchmarks.harness import Row, Setup, Timed, ablation, timed
from gemnet.data.conll import write_conll
from gemnet.data.corpus import Corpus
from gemnet.data.reading import read_corpus
from gemnet.data.sentence import Sentence, Span
from gemnet.gazetteer.entries import read_gazetteer
from gemnet.inputs.vector_sources import LEARNED

SENTENCES, QUICK_SENTENCES = 1_400_000, 14_000
TRIALS, QUICK_TRIALS = 500, 10
TRAIN_SENTENCES = 2_000

TENFOLD_TIME = 11
SCORING_BYTES = 4e9
TRIAL_SECONDS = 1
TABLES_SECONDS = 20

SMALL = ["bilstm.hidden=16", "words.dim=16", "words.char_filters=8", "feedforward.dim=16"]
SMALL += ["cgr.dim=8", "cgr.hidden=8", "train.epochs=2", "train.lr=0.02"]
TRIVIAL = ["bilstm.hidden=2", "words.dim=2", "words.char_filters=2", "feedforward.layers=0"]
TRIVIAL += ["train.epochs=1"]


def measure(setup: Setup) -> list[Row]:
    return [*_sentences(setup), *_trials(setup)]


def _sentences(setup: Setup) -> list[Row]:
    corpus = read_corpus(setup.data)
    names = {type_: list(some) for type_, some in read_gazetteer([setup.gazetteer]).items()}
    runs = {}
    for size in [QUICK_SENTENCES] if setup.quick else [SENTENCES // 10, SENTENCES]:
        data = setup.folder / f"sentences-{size}"
        data.mkdir()
        write_conll(data / "train.txt", corpus.train.sentences[:TRAIN_SENTENCES])
        write_conll(data / "dev.txt", corpus.dev.sentences)
        write_conll(data / "test.txt", islice(_recombined(corpus, names), size))
        words = ablation(data, data / "runs", "bilstm", ["moe"], SMALL, 1, setup.gazetteer, LEARNED)
        runs[size] = timed("gemnet", *words, memory=True)
    run = runs[size]
    scoring = Row(
        f"Scoring {size:,} test sentences with a small BiLSTM",
        f"{SENTENCES:,} within {SCORING_BYTES / 1e9:.0f} GB",
        f"{run.peak_bytes / 1e9:.1f} GB, {run.seconds:.0f} s",
        None if setup.quick else run.peak_bytes <= SCORING_BYTES,
        {"sentences": size, "peak_bytes": run.peak_bytes, "seconds": run.seconds},
    )
    return [_tenfold("test sentences", runs), scoring]


def _recombined(corpus: Corpus, names: dict[str, list[str]]) -> Iterator[Sentence]:
    """The test sentences with other names in them. Mere repeats would flatter every cache."""
    rng = random.Random(0)
    for template, slots, domain in cycle(corpus.test.sentences or corpus.dev.sentences):
        words: list[str] = []
        spans, done = [], 0
        for start, end, type_ in slots:
            name = rng.choice(names[type_]).lower().split() if type_ in names else None
            words += template[done:start]
            first, done = len(words), end
            words += name or template[start:end]
            spans.append(Span(first, len(words), type_))
        yield Sentence((*words, *template[done:]), tuple(spans), domain)


def _trials(setup: Setup) -> list[Row]:
    runs = {}
    for size in [QUICK_TRIALS] if setup.quick else [TRIALS // 10, TRIALS]:
        data = setup.folder / f"trials-{size}"
        data.mkdir()
        for split in ("train", "dev", "test"):
            (data / f"{split}.txt").write_text("ann B-PER\nsings O\n\nin O\nrome B-LOC\n")
        words = ablation(data, data / "runs", "bilstm", ["none"], TRIVIAL, size, vectors=LEARNED)
        runs[size] = timed("gemnet", *words)
    each, tables = runs[size].seconds / size, timed("gemnet", "tables", "--out", data / "runs")
    found = (data / "runs/tables/scores.csv").read_text().count(",finished,dev,ner_f1,")
    overhead = Row(
        f"A sweep of {size} trivial trials, start to table",
        f"under {TRIAL_SECONDS} s each, of {TRIALS}",
        f"{each:.2f} s each, up to {psutil.cpu_count()} at a time",
        None if setup.quick else each < TRIAL_SECONDS,
        {"trials": size, "seconds": runs[size].seconds},
    )
    rebuilding = Row(
        f"Rebuilding the tables of {size} trials",
        f"under {TABLES_SECONDS} s, of {TRIALS}",
        f"{tables.seconds:.1f} s",
        None if setup.quick else tables.seconds < TABLES_SECONDS and found == size,
        {"trials_in_table": found, "seconds": tables.seconds},
    )
    return [_tenfold("trials", runs), overhead, rebuilding]


def _tenfold(what: str, runs: dict[int, Timed]) -> Row:
    work, target = f"Ten times the {what}", f"at most {TENFOLD_TIME} x the time"
    if len(runs) == 1:
        return Row(work, target, "not in a quick run", None)
    small, large = runs
    ratio = runs[large].seconds / runs[small].seconds
    seconds = {str(size): run.seconds for size, run in runs.items()}
    work += f" ({small:,} to {large:,})"
    return Row(work, target, f"{ratio:.1f} x", ratio <= TENFOLD_TIME, {"seconds": seconds})
