"""Training the sub-tagger on the gazetteer, before the tagger that reads it."""

import torch

from gemnet.config.schema import SubTaggerSettings
from gemnet.model.subtagger import SubTagger
from gemnet.training.batching import training_batches
from gemnet.training.checkpoint import Checkpoint
from gemnet.training.examples import on_device
from gemnet.training.hardware import Hardware
from gemnet.training.inference import OnShare
from gemnet.training.loop import require_finite, seed_all
from gemnet.training.prepared import Phrases

STAGE = 0


def train_subtagger(
    subtagger: SubTagger,
    phrases: Phrases,
    settings: SubTaggerSettings,
    hardware: Hardware,
    seed: int,
    checkpoint: Checkpoint,
    on_share: OnShare,
) -> None:
    """One binary cross-entropy per gazetteer type. The sub-tagger is frozen afterwards."""
    subtagger.train()
    optimiser = torch.optim.Adam(subtagger.parameters(), settings.lr, fused=True)
    first = settings.epochs if checkpoint.is_past(STAGE) else checkpoint.resume(STAGE, optimiser)
    for epoch in range(first, settings.epochs):
        rng = seed_all(seed, STAGE, epoch)
        lengths = phrases.examples.lengths
        batches = training_batches(lengths, settings.batch_size, rng, equal_sizes=True)
        losses = []
        for done, members in enumerate(batches, start=1):
            with hardware.autocast():
                logits = subtagger.phrase_logits(phrases.examples.batch(members, hardware.device))
            targets = on_device(phrases.targets["targets"][members], hardware.device).float()
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                logits, targets, reduction="sum"
            )
            (loss / settings.batch_size).backward()
            optimiser.step()
            optimiser.zero_grad()
            losses.append(loss.detach())
            on_share((epoch + done / len(batches)) / settings.epochs)
        require_finite(losses, epoch * len(batches) + 1, "sub-tagger")
        checkpoint.save(STAGE, optimiser, left=settings.epochs - epoch - 1)
    subtagger.eval().requires_grad_(False)
