"""Concatenated embeddings and their search, in this process."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support import ROOT, SMALL, not_in_train, repeated
from tiny_models import write_elmo
from trials import assert_same_weights, checkpoints_of, trained, weights_in

from gemnet import Tagger
from gemnet.data.conll import read_conll
from gemnet.evaluation.scores import score
from gemnet.extensions.ace.study import with_variants
from gemnet.extensions.ace.tables import best_episode
from gemnet.studies.design import make_design
from gemnet.studies.options import Options
from gemnet.training.events import History
from gemnet.training.outcome import episodes_of
from gemnet.training.prepare import Preparer

ASSETS = ROOT / "tests/assets"


@pytest.fixture(autouse=True)
def on_one_cpu(request, monkeypatch):
    if "cuda" not in request.node.name:
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.fixture
def prepare(demo, tmp_path):
    def prepared(embeddings, *settings):
        request = Options(
            [demo], [], ["bilstm"], ["none"], assignments=[*SMALL, *settings], embeddings=embeddings
        )
        (cell,) = make_design(request, tmp_path, []).cells
        return Preparer(tmp_path / "cache", [cell.corpus]).prepare(cell.trial(1).spec)

    return prepared


def published_files(folder, tiny_bert):
    """One of each kind, as `--embedding` takes them."""
    shutil.copytree(ASSETS, folder)
    (folder / "table.vec").write_text("the 0.5 1.5\nnews -1.25 2.5\n")
    return [
        f"vectors={folder}/table.vec",
        f"fasttext={folder}/fasttext/ngrams.bin",
        f"flair={folder}/flair/forward.pt",
        f"flair={folder}/flair/backward.pt",
        f"elmo={write_elmo(folder / 'elmo')}",
        *(f"{kind}={shutil.copytree(tiny_bert, folder / kind)}" for kind in ("frozen", "tuned")),
    ]


def test_the_search_drops_noise_and_keeps_what_tells(prepare, demo, write, tmp_path):
    sentences = [s for name in ("train", "dev") for s in read_conll(demo / f"{name}.txt")]
    type_of = {w: t for s in sentences for a, b, t in s.spans for w in s.words[a:b]}
    types, rng = sorted(set(type_of.values())), np.random.default_rng(0)
    tables = {
        "types": {word: [3 * (own == t) for t in types] for word, own in type_of.items()},
        "noise": {word: rng.normal(0, 30, 32) for s in sentences for word in s.words},
    }
    files = [
        write(name, "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in table.items()))
        for name, table in tables.items()
    ]
    search = ["ace.search=controller", "ace.episodes=10", "train.epochs=1"]
    training, sets = trained(
        prepare([f"vectors={file}" for file in files], *search), tmp_path / "a"
    )

    episodes, best = episodes_of(training.epochs), best_episode(training)
    assert [episode.number for episode in episodes] == list(range(1, 11))
    assert all(episodes[0].mask.values())
    chances = episodes[-1].probabilities
    assert chances["vectors noise"] < 0.1 and chances["vectors types"] > 0.9
    assert best.mask["vectors types"] and not best.mask["vectors noise"]
    assert sets["dev"].overall["ner_f1"] == best.score == max(own.score for own in episodes)
    assert weights_in(tmp_path / "a")["word_expert.selected"].tolist() == [*best.mask.values()]


def test_a_search_goes_on_at_the_episode_and_epoch_of_any_checkpoint(prepare, tiny_bert, tmp_path):
    search = ["ace.search=controller", "ace.episodes=3", "train.epochs=2", "train.fraction=0.1"]
    embeddings = [f"frozen={tiny_bert}", f"elmo={write_elmo(tmp_path / 'elmo')}"]
    trial = prepare(embeddings, *search, "train.optimizer=sgd", "train.schedule=plateau")
    training, copies = checkpoints_of(trial, tmp_path / "whole")
    assert len(copies) == 6
    for done, folder in enumerate(copies, start=1):
        events = []
        assert trained(trial, folder, events.append)[0].epochs == training.epochs
        assert sum(isinstance(event, History) for event in events) == 1 + 6 - done
        assert_same_weights(tmp_path / "whole", folder)


@pytest.mark.parametrize("encoder", ["bilstm", "bert"])
def test_a_saved_model_gives_its_scores_with_and_without_context(
    encoder, demo, tiny_bert, tmp_path, run
):
    options = ["--data", demo, "--gazetteer", demo / "demo-names.tsv", "--arm", "moe-2stage"]
    options += ["--encoder", tiny_bert if encoder == "bert" else encoder, "--threads", 1]
    embeddings = published_files(tmp_path / "given", tiny_bert) * (encoder == "bilstm")
    settings = ["context.sentences=4", "augment.times=2", "train.head_lr=0.02", "train.epochs=2"]
    options += repeated("--embedding", embeddings) + repeated("--set", [*SMALL, *settings])
    status, _, err = run("train", *options, "--save", "model")
    assert status == 0, err
    assert ("The embeddings will take up to" in err) == bool(embeddings)
    for name in ("given", "runs"):
        shutil.rmtree(tmp_path / name)

    model = tmp_path / "model"
    assert len(list(model.glob("embedding-*"))) == len(embeddings)
    stored = json.loads((model / "gemnet.json").read_text())["origin"]["scores"]
    gold = [s for s in not_in_train(read_conll(demo / "test.txt"), demo) if s.domain == "queries"]
    tagger, chances = Tagger.load(model), []
    for name, is_document in (("queries", True), ("queries alone", False)):
        found = tagger.tag_many([sentence.words for sentence in gold], document=is_document)
        spans = [[(e.start_word, e.end_word, e.type) for e in own] for own in found]
        assert score(gold, spans).overall["ner_f1"] == stored[name]["ner_f1"] > 0
        chances.append([entity.confidence for own in found for entity in own])
    assert chances[0] != chances[1]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_every_kind_is_searched_on_cuda(prepare, tiny_bert, tmp_path):
    frozen = published_files(tmp_path / "given", tiny_bert)[:-1]
    settings = ["ace.search=controller", "ace.episodes=2", "context.sentences=4"]
    training, _ = trained(prepare(frozen, *settings, "train.precision=auto"), tmp_path / "a")
    assert training.hardware["device"] == torch.cuda.get_device_name()
    assert training.epochs[-1].train_loss < training.epochs[0].train_loss


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--embedding flair=gone.pt", "gone.pt: no such file"),
        ("--embedding flair=~models/x.pt", "~models/x.pt: no such file"),
        ("--embedding elmo=gone", "gone: no such"),
        ("--embedding fasttext=cut.bin", "cut.bin: cannot be read as a fastText model"),
        ("--embedding frozen=./gone", "gone"),
        ("--embedding cut.bin", "write it as KIND=PLACE"),
        ("--embedding flare=cut.bin", "flair"),
        ("--variant no_context", "no-context"),
        ("--variant ace --arm moe", "Add --variant joined"),
        ("--variant joined", "Give --gazetteer FILE"),
        ("--set ace.search=all", "Use --variant instead"),
    ],
)
def test_bad_input_is_refused_before_any_training(words, message, demo, run, write, tmp_path):
    write("cut.bin", (ASSETS / "fasttext/ngrams.bin").read_bytes()[:-99])
    status, _, err = run("sweep", "ace", "--data", demo, "--encoder", "bilstm", *words.split())
    assert status == 2 and message in err
    assert not list(tmp_path.glob("runs/trials/*"))


def test_too_little_disk_is_reported_before_any_training(
    demo, tiny_bert, run, monkeypatch, tmp_path
):
    splits = [read_conll(demo / f"{name}.txt") for name in ("train", "dev", "test")]
    size = sum(len(sentence.words) for own in splits for sentence in own) * 16 * 2
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=size - 1))
    options = ["--data", demo, "--encoder", "bilstm", "--embedding", f"frozen={tiny_bert}"]
    status, _, err = run("sweep", "ablation", *options, "--arm", "none")
    assert status == 2 and f"the embeddings need up to {size / 1e6:.1f} MB there" in err
    assert not list(tmp_path.glob("runs/trials/*"))


def test_the_paper_preset_holds_that_systems_settings(demo, tiny_bert, tmp_path):
    request = Options(
        [demo], [], ["bilstm"], ["none"], preset="paper", embeddings=[f"tuned={tiny_bert}"]
    )
    tuning, search = (
        cell.config for cell in with_variants(make_design(request, tmp_path, []), ["ace"]).cells
    )
    assert (tuning.train.epochs, tuning.train.batch_size, tuning.train.lr) == (10, 1, 5e-6)
    assert (search.train.epochs, search.train.batch_size, search.ace.episodes) == (70, 32, 25)
    assert (search.bilstm.hidden, search.train.optimizer, search.train.lr) == (800, "sgd", 0.1)
    for config in (tuning, search):
        assert (config.context.sentences, config.augment.times) == (30, 3)
