"""`train.epochs=auto`: when it stops, and the average of the weights that it keeps."""

import numpy as np
import pytest
import torch
from support import ROOT, here, repeated
from trials import assert_same_weights, checkpoints_of, design_of, trained

from gemnet import Tagger
from gemnet.config.layers import load_settings
from gemnet.core.errors import InputError
from gemnet.data.reading import read_corpus
from gemnet.data.sentence import Span
from gemnet.evaluation.scores import score
from gemnet.inputs.batching import auto_batch_size
from gemnet.training.averaging import averaging
from gemnet.training.optimisers import make_optimiser, set_rates
from gemnet.training.prepare import Preparer
from gemnet.training.stopping import epochs_left
from gemnet.training.update import update


def settings(*options, preset="quick"):
    return load_settings(preset, None, options).resolve("bilstm", "none").train


def epochs_run(curve, *options, updates=100, preset="quick"):
    """How many epochs of this dev curve a stage takes."""
    stage = settings(*options, preset=preset)
    scores = list(map(curve, range(1, 400)))
    return next(
        n for n in range(1, 400) if not epochs_left(stage, scores[:n], updates, stage.patience)
    )


def levelling_off(pace):
    return lambda epoch: 90 * (1 - np.exp(-epoch / pace))


@pytest.mark.parametrize("pace", [0.5, 2, 10])
@pytest.mark.parametrize("updates", [5, 100, 2_000])
def test_it_stops_within_a_point_of_four_times_the_epochs_however_slowly_a_model_learns(
    pace, updates
):
    curve = levelling_off(pace)
    epochs = epochs_run(curve, updates=updates)
    assert curve(4 * epochs) - curve(epochs) < 1


def test_it_stops_soon_after_dev_has_levelled_off():
    assert epochs_run(lambda epoch: 20 * min(epoch, 4), "train.min_epochs=0") == 6


def test_a_bilstm_trains_past_an_early_pause_in_its_dev_scores():
    assert epochs_run(lambda epoch: 15 * min(epoch, 4) + (epoch > 9)) >= 12


def test_a_number_of_epochs_turns_the_minimum_off():
    assert epochs_run(lambda epoch: epoch, "train.epochs=3") == 3


def test_it_waits_for_a_model_that_finds_nothing_in_its_first_epochs():
    assert epochs_run(lambda epoch: 0 if epoch < 10 else 50) > 10


def test_a_model_that_never_finds_anything_is_given_up():
    assert epochs_run(lambda epoch: 0) == 16


def test_a_number_of_epochs_is_run_although_dev_has_stalled():
    assert epochs_run(lambda epoch: 80, "train.epochs=12") == 12


@pytest.mark.parametrize("options", [{"preset": "paper"}, {"preset": "quick"}])
def test_a_number_of_epochs_keeps_its_patience_of_15(options):
    assert epochs_run(lambda epoch: 20 * min(epoch, 4), "train.epochs=50", **options) == 19


def test_naming_auto_changes_nothing():
    assert settings("train.epochs=Auto") == settings()


@pytest.mark.parametrize("value", ["0", "many", "2.5", "true"])
def test_other_epochs_are_refused(value):
    with pytest.raises(InputError, match="whole number from 1, or auto"):
        settings(f"train.epochs={value}")


def test_the_rate_is_held_after_its_warm_up():
    stage, rates = settings("train.warmup=0.34"), []
    optimiser = make_optimiser([([torch.nn.Parameter(torch.ones(2, 2))], 1.0)], stage)
    for step in range(9):
        set_rates(optimiser, stage, step, 6)
        rates.append(optimiser.param_groups[0]["lr"])
    assert rates == [0.5] + [1] * 8


def test_the_batch_grows_with_the_root_of_the_corpus_between_its_limits():
    assert list(map(auto_batch_size, [300, 10_000, 10**6])) == [32, 100, 256]


def test_the_average_weighs_update_t_by_t_cubed_and_leaves_training_as_it_was():
    torch.manual_seed(0)
    targets, plain, averaged = (
        torch.randn(12, 3),
        *(torch.zeros(3, requires_grad=True) for _ in "ab"),
    )
    optimisers = [torch.optim.AdamW([weight], lr=0.1, fused=True) for weight in (plain, averaged)]
    path = []
    for epoch, some in enumerate(targets.split(4)):
        with averaging(optimisers[1], 4 * epoch):
            for target in some:
                for weight, optimiser in zip((plain, averaged), optimisers, strict=True):
                    update((weight - target).square().sum(), optimiser, 5)
                path.append(plain.detach().clone())
    shares = torch.tensor([t * (t + 1) * (t + 2.0) for t in range(1, 13)])
    torch.testing.assert_close(averaged.detach(), shares @ torch.stack(path) / shares.sum())


def test_a_training_under_the_rule_resumes_to_the_same_weights(demo, tmp_path, monkeypatch):
    monkeypatch.setattr("gemnet.training.stopping.LATEST_UPDATES", 1)
    monkeypatch.setattr("gemnet.training.stopping.LEAST_RISE", 15)
    brief = "train.epochs=auto", "train.min_updates=0"
    design = design_of(demo, tmp_path, *brief, arm="moe-2stage")
    trial = Preparer(tmp_path, design.corpora).prepare(design.trials()[0].spec)
    training, copies = checkpoints_of(trial, tmp_path / "whole")
    assert trained(trial, copies[-3])[0].epochs == training.epochs
    assert_same_weights(copies[-3], tmp_path / "whole")


def test_a_model_that_loses_a_type_of_its_list_is_about_as_good_as_none(tmp_path):
    """On the tutorial's files, where the list holds most mentions and dev is small."""
    lines = (ROOT / "docs/tutorial/queries.jsonl").read_text().splitlines(keepends=True)
    for split, part in (("train", lines[:180]), ("dev", lines[180:210]), ("test", lines[210:])):
        (tmp_path / f"{split}.jsonl").write_text("".join(part))
    catalogue, scores = ROOT / "docs/tutorial/catalogue.csv", {}
    options = ["--data", tmp_path, "--gazetteer", catalogue, "--out", tmp_path / "out"]
    options += repeated("--set", ["bilstm.hidden=32", "cgr.hidden=32", "words.char_filters=16"])
    (products := tmp_path / "products.csv").write_text(
        "".join(row for row in catalogue.read_text().splitlines(True) if "brand" not in row.lower())
    )
    for arm, names in (("none", None), ("moe-2stage", products)):
        here("train", *options, "--arm", arm, "--save", tmp_path / arm)
        test = read_corpus(tmp_path).test.sentences
        tagged = Tagger.load(tmp_path / arm, names).tag_many([list(s.words) for s in test])
        found = [[Span(e.start_word, e.end_word, e.type) for e in row] for row in tagged]
        scores[arm] = score(test, found).overall["ner_f1"]
    assert scores["moe-2stage"] > scores["none"] - 2
