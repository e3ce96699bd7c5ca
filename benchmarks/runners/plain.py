"""The ablation as a competent user would write it, with a Ray Tune trial for each arm and seed.

Its sizes, rates, stages and stopping rule are read from gemnet's quick preset. Batches are shuffled
and padded, and every library is at its defaults. It borrows gemnet's readers, matcher, word vectors
and interval. It hides no matches in training, and writes neither checkpoints nor MLflow runs.
"""

import copy
import json
import random
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil
import torch
import typer
from ray import tune
from seqeval.metrics.sequence_labeling import get_entities
from torch import nn
from torch.optim.swa_utils import AveragedModel

from benchmarks.runners.job import ARMS
from benchmarks.runners.plain_network import BiLstm, Example, Tagger, Transformer
from gemnet.config.schema import StageSettings, TrialConfig
from gemnet.data.clusters import cluster_names, numbered
from gemnet.data.sentence import Sentence, tag_set, to_tags
from gemnet.evaluation.significance import NEGLIGIBLE, SeedNoise, difference, f1_of, grouped
from gemnet.gazetteer.matcher import match_matrices
from gemnet.inputs.batching import auto_batch_size
from gemnet.inputs.recipes.lexicon import build_lexicon
from gemnet.inputs.shape import PADDING, UNKNOWN, Lexicon
from gemnet.inputs.shared import SharedFiles
from gemnet.inputs.words import MAX_WORD_CHARACTERS
from gemnet.studies.design import make_design
from gemnet.studies.options import Options
from gemnet.training.averaging import RECENCY
from gemnet.training.optimisers import set_rates
from gemnet.training.stopping import epochs_left, is_early, planned_epochs

if TYPE_CHECKING:
    from gemnet.studies.cell import Cell

INFERENCE_BATCH = 128


@dataclass(frozen=True)
class Task:
    """What every trial is given."""

    encoder: str
    configs: dict[str, TrialConfig]
    lexicon: Lexicon
    tags: list[str]
    train: list[Example]
    dev: list[Example]
    test: list[Example]


def task_of(cells: "list[Cell]") -> Task:
    """Look up the words' vectors and match the names, once for all trials."""
    cell = cells[-1]
    corpus, rule, files = cell.corpus, cell.config.rule, SharedFiles([cell.corpus])
    matcher = files.matcher(cell.gazetteers, rule)
    vectors = files.vectors(cell.vectors if cell.config.words else None, rule, ())
    forms = (rule.form(word) for sentence in corpus.train.sentences for word in sentence.words)
    lexicon = build_lexicon(forms, vectors)
    word_ids, char_ids = (
        {item: id_ for id_, item in enumerate(items, start=UNKNOWN + 1)}
        for items in (lexicon.words, lexicon.chars)
    )
    splits = corpus.train, corpus.dev, corpus.test
    tags = tag_set(sorted({type_ for split in splits for type_ in split.types}))

    def encoded(sentence: Sentence) -> Example:
        words = [rule.form(word) for word in sentence.words]
        chars = np.full((len(words), MAX_WORD_CHARACTERS), PADDING)
        for row, word in zip(chars, words, strict=True):
            row[: len(word)] = [char_ids.get(char, UNKNOWN) for char in word[: len(row)]]
        found = matcher.find(sentence.words, "longest")
        return Example(
            words=words,
            tags=[tags.index(tag) for tag in to_tags(sentence.spans, len(words))],
            matches=match_matrices([(len(words), found)], matcher.types),
            ids=[word_ids.get(word, UNKNOWN) for word in words],
            vectors=vectors.table(words),
            chars=chars,
        )

    examples = ([encoded(sentence) for sentence in split.sentences] for split in splits)
    return Task(cell.encoder.name, {c.arm: c.config for c in cells}, lexicon, tags, *examples)


def batches_of(examples: list[Example], size: int) -> list[list[Example]]:
    return [examples[at : at + size] for at in range(0, len(examples), size)]


def counts_of(model: Tagger, examples: list[Example]) -> np.ndarray:
    """Count each sentence's right, predicted and gold entities."""
    rows, paths = [], model.predict(batches_of(examples, INFERENCE_BATCH))
    for example, path in zip(examples, paths, strict=True):
        found, gold = (
            {*get_entities([model.tags[i] for i in ids])} for ids in (path, example.tags)
        )
        rows.append((len(found & gold), len(found), len(gold)))
    return np.array(rows)


def average(averages: Any, weights: Any, count: Any) -> None:
    """Move the running average of the weights, whose dev scores the stopping rule reads."""
    torch._foreach_lerp_(averages, weights, (RECENCY + 1) / (int(count) + 1 + RECENCY))


def train_stage(model: Tagger, config: TrialConfig, stage: StageSettings, task: Task) -> float:
    """Train until the stage ends, keep the best weights on dev, and return their F1."""
    train = config.train
    size = auto_batch_size(len(task.train)) if train.batch_size == "auto" else int(train.batch_size)
    model.encoder.requires_grad_(stage is train)
    head = [p for name, p in model.named_parameters() if not name.startswith(("encoder", "crf"))]
    head_lr = (train.head_lr or train.lr) if stage is train else stage.lr
    groups = [
        {"params": model.encoder.parameters(), "peak_lr": stage.lr},
        {"params": head, "peak_lr": head_lr},
        {"params": model.crf.parameters(), "peak_lr": stage.crf_lr or head_lr},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=stage.weight_decay)
    averaged = AveragedModel(model, multi_avg_fn=average) if stage.epochs == "auto" else None
    scored: Any = averaged.module if averaged else model
    steps, scores, best = len(batches_of(task.train, size)), list[float](), (False, -1.0)
    while not scores or epochs_left(stage, scores, steps, train.patience):
        model.train()
        batches = batches_of(random.sample(task.train, len(task.train)), size)
        for step, batch in enumerate(batches, start=len(scores) * steps):
            set_rates(optimiser, stage, step, planned_epochs(stage, steps) * steps, scores)
            model.loss(batch).backward()
            nn.utils.clip_grad_norm_(model.parameters(), train.max_grad_norm)
            optimiser.step()
            optimiser.zero_grad()
            if averaged:
                averaged.update_parameters(model)
        scores.append(float(f1_of(counts_of(scored, task.dev).sum(axis=0))))
        if (rank := (not is_early(train, stage, len(scores) * steps), scores[-1])) > best:
            best, weights = rank, copy.deepcopy(scored.state_dict())
        tune.report({"dev_f1": best[1]})
    model.load_state_dict(weights)
    return best[1]


def trial(choice: dict, task: Task) -> None:
    torch.manual_seed(choice["seed"])
    random.seed(choice["seed"])
    config = task.configs[choice["arm"]]
    encoder = BiLstm(config, task.lexicon) if config.bilstm else Transformer(config, task.encoder)
    model = Tagger(config, encoder, task.tags, task.train[0].matches.shape[1])
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    for stage in filter(None, (config.stage1, config.train)):
        dev_f1 = train_stage(model, config, stage, task)
    tune.report({"dev_f1": dev_f1, "test": counts_of(model, task.test).tolist()})


def run(task: Task, arms: list[str], seeds: int, out: Path) -> dict[str, list[Any]]:
    """Train a grid on all the cores, and return the last report of each arm's trials."""
    trainable = tune.with_parameters(trial, task=task)
    results = tune.Tuner(
        tune.with_resources(trainable, {"cpu": 1, "gpu": int(torch.cuda.is_available())}),
        param_space={"arm": tune.grid_search(arms), "seed": tune.grid_search(range(1, seeds + 1))},
        run_config=tune.RunConfig(storage_path=str(out.absolute()), verbose=0),
    ).fit()
    if results.errors:
        raise results.errors[0]
    return {arm: [r.metrics for r in results if r.config["arm"] == arm] for arm in arms}


def without_names(task: Task) -> Task:
    def emptied(examples: list[Example]) -> list[Example]:
        outside = np.arange(examples[0].matches.shape[1]) == 0
        return [e._replace(matches=np.tile(outside, (len(e.words), 1))) for e in examples]

    return replace(task, train=emptied(task.train), dev=emptied(task.dev), test=emptied(task.test))


def answer_of(reports: dict[str, list[Any]], cell: "Cell") -> dict[str, Any]:
    """Measure the best arm on dev from `none`, or from the control if there is a better one."""
    corpus = cell.corpus
    at = corpus.test_sets["test"]
    clusters = numbered(cluster_names(corpus.test.sentences, corpus.groups))[at]
    dev = {arm: float(np.mean([r["dev_f1"] for r in own])) for arm, own in reports.items()}
    test = {
        arm: np.array([grouped(np.array(r["test"])[at], clusters) for r in own])
        for arm, own in reports.items()
    }
    chosen = max(ARMS[1:], key=dev.__getitem__)
    baseline = max((arm for arm in dev if arm not in ARMS[1:]), key=dev.__getitem__)
    found = difference(test[chosen], test[baseline], SeedNoise.of(test.values()))
    interval = found.interval(len(ARMS) - 1)
    is_yes = interval.low > 0 and dev[chosen] > dev[baseline]
    verdict = "yes" if is_yes else "no" if interval.high < NEGLIGIBLE else "not yet"
    figures = {"dev_f1": dev, "test_f1": found.system.f1, **vars(interval)}
    return {"verdict": verdict, "chosen": chosen, "baseline": baseline} | figures


def main(
    data: Path,
    gazetteer: Path,
    out: Path,
    encoder: str = "bilstm",
    vectors: Path | None = None,
    seeds: int = 5,
    setting: list[str] | None = None,
    control: bool = False,
) -> None:
    """Print the answer as JSON. --control adds a second, with a control that is not timed."""
    options = Options([data], [gazetteer], [encoder], vectors=vectors, assignments=setting or ())
    cells = make_design(options, out, ARMS).cells
    reports = run(task := task_of(cells), list(ARMS), seeds, out)
    answer = answer_of(reports, cells[0])
    answer["seconds"] = time.time() - psutil.Process().create_time()
    answer["trial_seconds"] = sum(r["time_total_s"] for own in reports.values() for r in own)
    if control:
        (reports["control"],) = run(without_names(task), [answer["chosen"]], seeds, out).values()
        answer["controlled"] = answer_of(reports, cells[0])
    print(json.dumps(answer))


if __name__ == "__main__":
    typer.run(main)
