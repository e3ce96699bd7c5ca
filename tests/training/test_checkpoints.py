"""When a checkpoint is written, under a clock that the test moves."""

import shutil
import threading
from types import SimpleNamespace

import pytest
from trials import assert_same_weights, design_of

from gemnet.core.errors import ServiceError
from gemnet.training.checkpoint import Checkpoint, read_part, read_position
from gemnet.training.outcome import CHECKPOINT, TRAINING, CheckpointPolicy, Training
from gemnet.training.prepare import Preparer
from gemnet.training.trial import run_trial


@pytest.fixture
def trial(demo, tiny_bert, tmp_path):
    settings = ["train.epochs=7", "train.fraction=0.1", "train.head_lr=1e-9", "train.lr=0.5"]
    design = design_of(demo, tmp_path, *settings, arm="moe-2stage", encoder=tiny_bert)
    return Preparer(tmp_path / "cache", design.corpora).prepare(design.trials()[0].spec)


def written(trial, folder, monkeypatch, epoch_seconds, write_seconds=0):
    """A copy of each checkpoint, by its number of epochs."""
    clock, copies = SimpleNamespace(now=0.0, used=0.0), {}
    timer = SimpleNamespace(monotonic=lambda: clock.now, thread_time=lambda: clock.used)
    monkeypatch.setattr("gemnet.training.checkpoint.time", timer)
    end_epoch = Checkpoint.end_epoch

    def slowly(checkpoint, *given, **named):
        checkpoint._writing.result()
        clock.now += epoch_seconds
        end_epoch(checkpoint, *given, **named)

    def upload(path):
        assert threading.current_thread() is not threading.main_thread()
        epochs = len(read_position(path).epochs)
        copies[epochs] = folder.with_name(f"after-{epochs}")
        copies[epochs].mkdir()
        shutil.copy(path, copies[epochs])
        clock.used += write_seconds

    monkeypatch.setattr(Checkpoint, "end_epoch", slowly)
    run_trial(trial, folder, lambda event: None, CheckpointPolicy(60, upload=upload))
    monkeypatch.undo()
    return copies


@pytest.mark.parametrize(
    ("epoch_seconds", "write_seconds", "expected"),
    [
        (1, 0, [2]),  # The end of the first stage.
        (25, 0, [2, 4, 6, 8]),
        (100, 0, [1, 2, 3, 4, 5, 6, 7, 8]),
        (100, 8, [1, 4, 7]),  # Under 3%.
    ],
)
def test_a_minute_or_an_epoch_is_at_stake(
    trial, tmp_path, monkeypatch, epoch_seconds, write_seconds, expected
):
    assert (
        list(written(trial, tmp_path / "a", monkeypatch, epoch_seconds, write_seconds)) == expected
    )


def test_each_leads_to_the_same_weights_also_when_the_best_had_a_frozen_encoder(
    trial, tmp_path, monkeypatch
):
    copies = written(trial, tmp_path / "a", monkeypatch, 25)
    assert Training.read(tmp_path / "a" / TRAINING).best.stage == 1
    assert not any("word_expert" in name for name in read_part(copies[8] / CHECKPOINT, "best"))
    assert not any("word_embeddings" in n for n in read_part(copies[8] / CHECKPOINT, "network"))
    for folder in copies.values():
        run_trial(trial, folder, lambda event: None, CheckpointPolicy(60))
        assert_same_weights(tmp_path / "a", folder)
    run_trial(trial, tmp_path / "whole", lambda event: None, CheckpointPolicy(0, whole=True))
    assert_same_weights(tmp_path / "a", tmp_path / "whole")


def test_a_write_that_fails_in_the_background_fails_the_trial(trial, tmp_path):
    def upload(path):
        raise ServiceError("the storage is away")

    with pytest.raises(ServiceError, match="is away"):
        run_trial(trial, tmp_path, lambda event: None, CheckpointPolicy(60, upload=upload))


def test_a_wrong_interval_is_refused(run, monkeypatch):
    monkeypatch.setenv("GEMNET_CHECKPOINT_SECONDS", "soon")
    status, _, err = run("train", "--arm", "none", "--save", "model")
    assert status == 2 and "GEMNET_CHECKPOINT_SECONDS=soon" in err
