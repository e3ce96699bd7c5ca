"""Training the sub-tagger on the gazetteer, before the tagger that reads it."""

from collections.abc import Iterator

import torch

from gemnet.inputs.batching import training_batches
from gemnet.inputs.examples import Examples
from gemnet.inputs.recipes.phrases import PHRASES
from gemnet.model.batch import batches_of
from gemnet.model.inference import store_outputs
from gemnet.model.subtagger import SubTagger
from gemnet.training.loop import require_finite, seed_all
from gemnet.training.stage import Session, Stage

STAGE = 0


def after_subtagger(session: Session, stage: Stage) -> Iterator[Stage]:
    """It is frozen once trained, so its features are computed once."""
    subtagger = session.network.subtagger
    assert subtagger is not None
    _train(subtagger, session)
    subtagger.eval().requires_grad_(False)

    def with_features(name: str, split: Examples) -> Examples:
        inputs, folder = split.only("phrase_words"), session.scratch / f"spans-{name}"
        on_share = session.reporter("span features", name)
        hardware = session.hardware.for_split(name)
        stored = store_outputs(subtagger.span_features, inputs, hardware, folder, on_share)
        return split.swap(["phrase_words"], span_features=stored)

    yield stage.with_splits(with_features)


def _train(subtagger: SubTagger, session: Session) -> None:
    """One binary cross-entropy per gazetteer type."""
    trial, hardware, checkpoint = session.trial, session.hardware, session.checkpoint
    settings, phrases = trial.config.subtagger, trial.splits[PHRASES]
    on_share = session.reporter("sub-tagger")
    assert settings
    subtagger.train()
    optimiser = torch.optim.Adam(subtagger.parameters(), settings.lr, fused=True)
    first = settings.epochs if checkpoint.is_past(STAGE) else checkpoint.resume(STAGE, optimiser)
    for epoch in range(first, settings.epochs):
        rng = seed_all(trial.seed, STAGE, epoch)
        batches = training_batches(phrases.lengths, settings.batch_size, rng, equal_sizes=True)
        losses = []
        for done, batch in enumerate(batches_of(phrases, batches, hardware.device), start=1):
            assert batch.phrase_types is not None
            with hardware.autocast():
                logits = subtagger.phrase_logits(batch)
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                logits, batch.phrase_types.float(), reduction="sum"
            )
            (loss / settings.batch_size).backward()
            optimiser.step()
            optimiser.zero_grad()
            losses.append(loss.detach())
            on_share((epoch + done / len(batches)) / settings.epochs)
        require_finite(losses, epoch * len(batches) + 1, "sub-tagger")
        checkpoint.end_epoch(STAGE, optimiser, left=settings.epochs - epoch - 1)
