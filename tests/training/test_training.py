"""Every arm with both encoders, trained in this process on a small corpus."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from support import FEW_QUERIES, SMALL, needs
from trials import CPU, assert_same_weights, checkpoints_of, trained

from gemnet.config.arms import FROM_SCRATCH
from gemnet.core.errors import TrainingError
from gemnet.data.corpus import Split
from gemnet.data.sentence import Sentence, Span, tag_set
from gemnet.evaluation.files import score_files
from gemnet.gazetteer.coverage import Coverage
from gemnet.inputs.batching import training_batches
from gemnet.inputs.examples import Examples
from gemnet.model.batch import batch_of
from gemnet.model.hardware import Hardware
from gemnet.model.inference import store_outputs
from gemnet.studies.design import make_design
from gemnet.studies.options import Options
from gemnet.training.events import History
from gemnet.training.insight import compute_insight
from gemnet.training.outcome import CHECKPOINT
from gemnet.training.prepare import Preparer
from gemnet.training.tagging import tag, tag_with_each
from gemnet.training.weights import load_weights, new_network

HAS_CUDA = torch.cuda.is_available()
FEW_SENTENCES = "train.fraction=0.05"
"""For a test that asserts no score."""


@pytest.fixture(autouse=True)
def on_one_cpu(request, monkeypatch):
    torch.set_num_threads(1)
    if "cuda" not in request.node.name:
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.fixture(scope="module")
def prepare(demo, tiny_bert, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")

    def prepared(encoder, arm, *settings, seed=1, test=None, vectors=None):
        request = Options(
            data=[demo],
            gazetteers=[demo / "demo-names.tsv"],
            encoders=[str(tiny_bert) if encoder == "bert" else encoder],
            arms=[arm],
            vectors=vectors,
            assignments=[*SMALL, *FEW_QUERIES, *settings],
        )
        (cell,) = make_design(request, cache, []).cells
        if test:
            sets = {"test": list(range(len(test)))}
            cell = replace(cell, corpus=replace(cell.corpus, test=Split(test), test_sets=sets))
        return Preparer(cache, [cell.corpus]).prepare(cell.trial(seed).spec)

    return prepared


@pytest.mark.parametrize("arm", FROM_SCRATCH)
@pytest.mark.parametrize("encoder", ["bilstm", "bert"])
def test_it_learns_keeps_its_best_epoch_and_tags_alike_in_any_batch(
    prepare, tmp_path, encoder, arm
):
    trial = prepare(encoder, arm, "train.head_lr=0.02", "train.fraction=0.125")
    training, sets = trained(trial, tmp_path)
    assert training.epochs[-1].train_loss < 0.9 * training.epochs[0].train_loss
    assert sets["dev"].overall["ner_f1"] == max(epoch.dev_f1 for epoch in training.epochs)
    assert list(sets) == ["dev", "queries", "questions", "sentences", "test with shared", "test"]

    network = new_network(trial, CPU).eval()
    load_weights(network, tmp_path / "model")
    members = np.arange(0, len(trial.test), 15)
    with torch.no_grad():
        together = network.decode(batch_of(trial.test, members, CPU.device))
        for row, sentence in enumerate(members):
            (alone,) = network.decode(batch_of(trial.test, np.array([sentence]), CPU.device))
            assert together[row, : len(alone)].tolist() == alone.tolist()


def test_the_gazetteer_wins_on_unseen_names_and_stored_tags_give_the_scores(
    prepare, demo, tmp_path
):
    f1 = {}
    for arm in ("none", "moe"):
        trial = prepare("bilstm", arm, "train.fraction=1")
        _, sets = trained(trial, tmp_path / arm)
        f1[arm] = sets["queries"].overall["ner_f1"]
        (predictions,) = (tmp_path / arm).glob("evaluations/*/test.txt")
        assert score_files(demo / "test.txt", predictions) == sets["test with shared"]
    assert f1["moe"] > f1["none"] + 30


@pytest.mark.parametrize("arm", ["concat-2stage", "moe-2stage"])
@pytest.mark.parametrize("encoder", ["bilstm", "bert"])
def test_stage_1_leaves_the_word_expert_unchanged(prepare, tmp_path, encoder, arm):
    trial = prepare(encoder, arm, "transformer.train_embeddings=true", FEW_SENTENCES)
    initial, changed = new_network(trial, CPU).state_dict(), {}

    def listen(event):
        if isinstance(event, History) and event.epochs:
            stored = load_file(tmp_path / CHECKPOINT)
            now = {n: stored.get(f"network/{n}", stored.get(f"best/{n}")) for n in initial}
            now = {name: weight for name, weight in now.items() if weight is not None}
            parts = {n.split(".")[0] for n in now if not torch.equal(initial[n], now[n])}
            assert parts == {name.split(".")[0] for name in now}, "it holds what is not trained"
            changed.setdefault(event.epochs[-1].stage, set()).update(parts)

    trained(trial, tmp_path, listen)
    head = {"fusion", "feedforward", "decoder"}
    assert changed == {1: head, 2: head | {"word_expert"}}


@pytest.mark.parametrize(("encoder", "arm"), [("bilstm", "subtagger"), ("bert", "moe-2stage")])
def test_a_seed_decides_the_result(prepare, tmp_path, encoder, arm):
    first, again, other = (
        trained(prepare(encoder, arm, FEW_SENTENCES, seed=seed), tmp_path / name)
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert (first[0].epochs, first[1]) == (again[0].epochs, again[1])
    assert_same_weights(tmp_path / "a", tmp_path / "b")
    assert first[0].epochs != other[0].epochs


@pytest.mark.parametrize(
    ("encoder", "arm", "optimiser"),
    [
        ("bilstm", "subtagger", "adam"),
        ("bilstm", "moe-2stage", "adamw"),
        ("bert", "moe-2stage", "bert_adam"),
        pytest.param("bilstm", "moe-robust", "adamw", marks=needs("adaptation")),
    ],
)
def test_going_on_from_any_checkpoint_gives_the_same_weights(
    prepare, tmp_path, encoder, arm, optimiser
):
    longer = ["train.epochs=5"] * (arm == "moe-robust")  # It has no first stage.
    trial = prepare(encoder, arm, f"train.optimizer={optimiser}", FEW_SENTENCES, *longer)
    whole = tmp_path / "whole"
    training, copies = checkpoints_of(trial, whole)
    assert len(copies) == 5
    for done, folder in enumerate(copies, start=1):
        events = []
        assert trained(trial, folder, events.append)[0].epochs == training.epochs
        assert sum(isinstance(event, History) for event in events) == 1 + 5 - done
        assert_same_weights(whole, folder)
        assert not (folder / CHECKPOINT).exists()


def test_training_stops_when_dev_stalls(prepare, tmp_path):
    stalled = ["train.lr=1e-12", "train.crf_lr=1e-12", "train.epochs=9", "train.patience=2"]
    training, _ = trained(prepare("bilstm", "none", FEW_SENTENCES, *stalled), tmp_path)
    assert (len(training.epochs), training.best.number) == (3, 1)


def test_a_nan_loss_names_its_step(prepare, tmp_path):
    with pytest.raises(TrainingError, match=r"the loss became \w+ at step 2 \(training, epoch 1\)"):
        trained(prepare("bilstm", "none", "train.lr=1e30"), tmp_path)


@pytest.mark.parametrize("arm", ["subtagger", "moe-2stage"])
def test_bf16_trains(prepare, tmp_path, arm):
    training, _ = trained(prepare("bert", arm, "train.precision=bf16", FEW_SENTENCES), tmp_path)
    assert training.hardware["precision"] == "bf16"
    assert training.epochs[-1].train_loss < training.epochs[0].train_loss


@pytest.mark.parametrize("arm", ["subtagger", "moe-2stage"])
def test_training_in_bf16_computes_dev_and_test_in_fp32(prepare, tmp_path, monkeypatch, arm):
    """In bf16 their tags would depend on the batch. That includes a frozen part's stored output."""
    trial = prepare("bert", arm, "train.precision=bf16", FEW_SENTENCES)
    rows, in_bf16 = Examples.rows, set()

    def noting(examples, sentences):
        if not torch.is_grad_enabled() and torch.is_autocast_enabled("cpu"):
            in_bf16.add(len(examples))
        return rows(examples, sentences)

    monkeypatch.setattr(Examples, "rows", noting)
    trained(trial, tmp_path)
    assert not in_bf16 - {len(trial.train)}


@pytest.mark.parametrize("encoder", ["bilstm", "bert"])
@pytest.mark.parametrize("field", ["word_states", "span_features"])
def test_stored_outputs_of_a_frozen_part_give_the_live_loss(prepare, tmp_path, encoder, field):
    trial = prepare(encoder, "moe-2stage" if field == "word_states" else "subtagger")
    network = new_network(trial, CPU).eval()
    part = network.word_expert if field == "word_states" else network.subtagger.span_features
    train, some = trial.train, np.arange(0, len(trial.train), 7)
    stored = train.swap([], **{field: store_outputs(part, train, CPU, tmp_path / "kept")})
    live, kept = (batch_of(examples, some, CPU.device) for examples in (train, stored))
    torch.testing.assert_close(
        getattr(kept, field)[live.mask], part(live)[live.mask], atol=2e-3, rtol=1e-3
    )
    torch.testing.assert_close(network.loss(kept), network.loss(live), atol=0, rtol=1e-4)


@pytest.mark.skipif(not HAS_CUDA, reason="needs a GPU")
@pytest.mark.parametrize("arm", FROM_SCRATCH)
@pytest.mark.parametrize("encoder", ["bilstm", "bert"])
def test_on_cuda(prepare, tmp_path, encoder, arm):
    training, _ = trained(prepare(encoder, arm, "train.precision=auto"), tmp_path)
    assert training.hardware["device"] == torch.cuda.get_device_name()
    assert training.epochs[-1].train_loss < training.epochs[0].train_loss


@pytest.mark.parametrize("arm", FROM_SCRATCH)
@pytest.mark.parametrize("encoder", ["bilstm", "bert"])
def test_a_step_never_reads_a_value_back_from_its_device(prepare, monkeypatch, encoder, arm):
    """On a GPU that would make the host wait. Tensors on `meta` have no values, so it raises."""
    monkeypatch.setattr("gemnet.model.network._full_precision", nullcontext)
    trial, meta = prepare(encoder, arm), Hardware(torch.device("meta"), bf16=False)
    network = new_network(trial, meta).train()
    network.loss(batch_of(trial.train, np.arange(8), meta.device)).backward()
    assert all(parameter.grad.is_meta for parameter in network.feedforward.parameters())


@pytest.mark.parametrize("model_type", ["bert", "electra"])
def test_a_word_is_the_first_piece_that_the_tokenizer_gives_it(
    prepare, tiny_bert, tmp_path, model_type
):
    """The first takes the fast pass, and the second the library's."""
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 63}
    AutoModel.from_config(AutoConfig.for_model(model_type, **sizes)).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(tiny_bert).save_pretrained(tmp_path)
    words = ("The", "falcon", "is", "news", ".")
    trial = prepare(str(tmp_path), "none", test=[Sentence(words, ())])
    ours = (
        new_network(trial, CPU).eval().word_expert(batch_of(trial.test, np.array([0]), CPU.device))
    )
    encoded = AutoTokenizer.from_pretrained(tiny_bert)(
        list(words), is_split_into_words=True, return_tensors="pt"
    )
    states = AutoModel.from_pretrained(tmp_path)(**encoded).last_hidden_state
    first = [encoded.word_ids().index(word) for word in range(len(words))]
    torch.testing.assert_close(ours, states[:, first])


def test_long_sentences_and_words_with_no_piece_get_a_vector_each(prepare):
    words = ("\u200b", *(letter + "xy" for letter in "abcdefghijklmnopqrstuvwxyz" * 4))
    test = [Sentence(("the",), ()), Sentence(words, (Span(100, 105, "PER"),))]
    trial = prepare("bert", "none", test=test)
    ids, attend, first, which = batch_of(trial.test, np.array([0, 1]), CPU.device).pieces
    first = first[which]
    assert ids.shape[1] == 48
    assert ids.flatten()[first[1]].tolist() == [1, *list(range(11, 37)) * 4]
    assert attend.flatten()[first].all()
    # Away from the sentence's ends, a word has a quarter of a window on either side.
    assert all(11 <= place <= 36 for place in (first[1, 8:-8] % 48).tolist())


def test_a_word_unseen_in_training_gets_its_vector_from_the_file(prepare, write):
    vectors = write("v.txt", "the 1 2\nzebra 3 4\n")
    trial = prepare("bilstm", "none", test=[Sentence(("Zebra", "qqq"), ())], vectors=vectors)
    words = batch_of(trial.test, np.array([0]), CPU.device).words
    assert words.vectors[words.which].tolist() == [[[3, 4], [0, 0]]]


def test_batches_hold_each_sentence_once_and_little_padding():
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 40, 2_000)
    batches = training_batches(sizes, 32, rng)
    assert sorted(np.concatenate(batches)) == list(range(2_000))
    assert sum(len(batch) * sizes[batch].max() for batch in batches) < 1.03 * sizes.sum()


@pytest.mark.parametrize("encoder", ["bilstm", "bert"])
def test_all_coverages_share_one_pass_of_the_word_expert(prepare, encoder):
    trial = prepare(encoder, "moe", "coverage.percent=40")
    network, passes = new_network(trial, CPU), []
    torch.nn.init.normal_(network.fusion.cgr.dense.weight, std=30)  # So that matches matter.
    network.word_expert.register_forward_hook(lambda *_: passes.append(1))
    gazetteers = trial.grid("dev")
    together, shared = tag_with_each(network, trial.dev, gazetteers, CPU), len(passes)
    for name, column in gazetteers.columns.items():
        assert list(tag(network, trial.dev.swap([], matches=column), CPU)) == list(together[name])
    assert len(passes) - shared == 10 * shared
    assert list(together["5"]) != list(together["95"])


def test_dynamic_coverage_trains_on_all_names_and_hides_them_in_training_alone(prepare):
    trial = prepare("bilstm", "moe", "coverage.percent=30", "coverage.dynamic=true")
    in_grid = trial.grid("dev").columns["30"]
    assert np.array_equal(trial.dev.columns["matches"]["bits"], in_grid["bits"])
    assert Coverage.of(in_grid["held"]).typed == pytest.approx(30, abs=0.5)
    tags, matches = (
        tag_set(trial.shape.gazetteer_types),
        trial.train.take(np.arange(len(trial.train)))["matches"],
    )
    for row, sentence in zip(matches, trial.train.text.sentences(), strict=True):
        assert all(row[span.start, tags.index(f"B-{span.type}")] for span in sentence.spans)
    network, shown = new_network(trial, CPU), []
    network.fusion.cgr.register_forward_pre_hook(lambda _, inputs: shown.append(inputs[0]))
    batch = batch_of(trial.train, np.arange(len(trial.train)), CPU.device)
    for is_training in (True, False):
        network.train(is_training).loss(batch)
    in_training, otherwise = (matches[batch.mask][:, 1::2].sum() for matches in shown)
    assert torch.equal(shown[1], batch.matches)
    assert in_training / otherwise == pytest.approx(0.3, abs=0.08)


def test_the_stored_gate_and_tag_vectors_are_those_of_the_network(prepare):
    trial = prepare("bilstm", "moe")
    network, outputs = new_network(trial, CPU), {}
    insight = compute_insight(network, trial.dev, trial.shape.gazetteer_types, CPU)
    for name in ("theta", "cgr"):
        getattr(network.fusion, name).register_forward_hook(
            lambda _, __, output, name=name: outputs.update({name: output.detach()})
        )
    network.decode(batch := batch_of(trial.dev, np.arange(len(trial.dev)), CPU.device))
    words = [sentence.words for sentence in trial.dev.text.sentences()]
    for gated in insight.gates:
        at = words.index(tuple(word.word for word in gated))
        expected = outputs["theta"][at, : len(gated), 0].sigmoid().tolist()
        assert [word.weight for word in gated] == pytest.approx(expected, abs=1e-3)
    first = batch.mask & (batch.matches[..., 1] == 1)
    expected = outputs["cgr"][first].mean(dim=0).tolist()
    assert insight.tag_vectors["B-CORP"] == pytest.approx(expected, abs=1e-3) and insight.gates
