"""The plans that turn a trial's config into its sequence of training stages.

One plan trains the sub-tagger first. The other gives the paper's two-stage training.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import torch

from gemnet.core.keys import digest
from gemnet.extensions import offered
from gemnet.inputs.batching import training_batches
from gemnet.inputs.columns import Stored
from gemnet.inputs.examples import Examples
from gemnet.inputs.recipes.phrases import PHRASES
from gemnet.model.batch import batches_of
from gemnet.model.hardware import Hardware
from gemnet.model.inference import store_outputs
from gemnet.model.subtagger import SubTagger
from gemnet.training.loop import require_finite, seed_all
from gemnet.training.stage import FROZEN, WHOLE, Plan, Session, Stage

SUBTAGGER_STAGE = 0


def after_subtagger(session: Session, stage: Stage) -> Iterator[Stage]:
    """Train and freeze the sub-tagger, and then yield `stage` with its features precomputed."""
    subtagger = session.network.subtagger
    assert subtagger is not None
    _train_subtagger(subtagger, session)
    subtagger.eval().requires_grad_(False)

    def with_features(name: str, split: Examples) -> Examples:
        inputs, folder = split.only("phrase_words"), session.scratch / f"spans-{name}"
        on_progress = session.reporter("span features", name)
        hardware = session.hardware.for_split(name)
        stored = store_outputs(subtagger.span_features, inputs, hardware, folder, on_progress)
        return split.swap(["phrase_words"], span_features=stored)

    yield stage.with_splits(with_features)


def _train_subtagger(subtagger: SubTagger, session: Session) -> None:
    """Train the sub-tagger on the gazetteer's phrases, with a binary cross-entropy per type."""
    trial, hardware, checkpoint = session.trial, session.hardware, session.checkpoint
    settings, phrases = trial.config.subtagger, trial.splits[PHRASES]
    on_progress = session.reporter("sub-tagger")
    assert settings
    subtagger.train()
    optimiser = torch.optim.Adam(subtagger.parameters(), settings.lr, fused=True)
    first = (
        settings.epochs
        if checkpoint.is_past(SUBTAGGER_STAGE)
        else checkpoint.resume(SUBTAGGER_STAGE, optimiser)
    )
    for epoch in range(first, settings.epochs):
        rng = seed_all(trial.seed, SUBTAGGER_STAGE, epoch)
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
            on_progress((epoch + done / len(batches)) / settings.epochs)
        require_finite(losses, epoch * len(batches) + 1, "sub-tagger")
        checkpoint.end_epoch(SUBTAGGER_STAGE, optimiser, left=settings.epochs - epoch - 1)


EXPERT_INPUTS = ("words", "embeddings", "pieces")


def after_frozen_stage(session: Session, stage: Stage) -> Iterator[Stage]:
    """Yield a stage with the word expert frozen, and then `stage` (paper, section 4.3).

    The frozen expert's vectors are computed once and stored, instead of in every epoch.
    """
    settings, expert = session.trial.config.stage1, session.network.word_expert
    assert settings

    def with_states(name: str, split: Examples) -> Examples:
        inputs, hardware = split.only(*EXPERT_INPUTS), session.hardware.for_split(name)
        folder = _shared_folder(session, inputs, hardware) or session.scratch / f"states-{name}"
        on_progress = session.reporter("frozen vectors", name)
        stored = store_outputs(expert.eval(), inputs, hardware, folder, on_progress)
        return split.swap(EXPERT_INPUTS, word_states=stored)

    if not session.checkpoint.is_past(FROZEN):
        rates = session.head_rates(settings.lr, settings.crf_lr)
        first = replace(stage, number=FROZEN, phase="stage 1", settings=settings, rates=rates)
        yield first.with_splits(with_states)
    yield stage


def _shared_folder(session: Session, inputs: Examples, hardware: Hardware) -> Path | None:
    """Return the cache folder for a frozen transformer's vectors, or None for a BiLSTM.

    A pretrained expert's vectors are the same for every arm and seed, so trials share them.
    """
    pieces, settings = inputs.columns.get("pieces"), session.trial.config.transformer
    if not (isinstance(pieces, Stored) and settings):
        return None
    key = digest(pieces.folder.name, hardware.describe(), settings.compile)
    return session.trial.cache / f"states-{key}"


PLANS: list[tuple[str, Plan]] = [("subtagger", after_subtagger), ("stage1", after_frozen_stage)]
"""The core's plans, each with the config section that turns it on."""


def every_plan() -> list[tuple[str, Plan]]:
    """List the core's and extensions' plans. Each is applied to every stage of those before it."""
    first, last = (chain(*offered("stages", name)) for name in ("FIRST_PLANS", "LAST_PLANS"))
    return [*first, *PLANS, *last]


def stages_of(session: Session) -> Iterator[Stage]:
    """Yield a trial's stages. If no plan applies, there is one stage that trains everything."""
    trial, settings = session.trial, session.trial.config.train
    rates = [
        ([*session.network.word_expert.parameters()], settings.lr),
        *session.head_rates(settings.head_lr or settings.lr, settings.crf_lr),
    ]
    splits, metric = (trial.train, trial.dev), trial.config.dev_metric
    stages = iter([Stage(WHOLE, "training", settings, rates, *splits, trial.batch_size, metric)])
    for section, plan in every_plan():
        if trial.config.uses(section):
            stages = chain.from_iterable(map(partial(plan, session), stages))
    return stages
