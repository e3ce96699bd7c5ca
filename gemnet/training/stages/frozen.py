"""Two-stage training (paper, section 4.3): first with the word expert frozen."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gemnet.core.keys import digest
from gemnet.inputs.columns import Stored
from gemnet.inputs.examples import Examples
from gemnet.model.hardware import Hardware
from gemnet.model.inference import store_outputs
from gemnet.training.stage import FROZEN, Session, Stage

EXPERT_INPUTS = ("words", "embeddings", "pieces")


def after_frozen_stage(session: Session, stage: Stage) -> Iterator[Stage]:
    """A frozen expert's vectors are computed once, and not in each epoch."""
    settings, expert = session.trial.config.stage1, session.network.word_expert
    assert settings

    def with_states(name: str, split: Examples) -> Examples:
        inputs, hardware = split.only(*EXPERT_INPUTS), session.hardware.for_split(name)
        folder = _shared_folder(session, inputs, hardware) or session.scratch / f"states-{name}"
        on_share = session.reporter("frozen vectors", name)
        stored = store_outputs(expert.eval(), inputs, hardware, folder, on_share)
        return split.swap(EXPERT_INPUTS, word_states=stored)

    if not session.checkpoint.is_past(FROZEN):
        rates = session.head_rates(settings.lr, settings.crf_lr)
        first = replace(stage, number=FROZEN, phase="stage 1", settings=settings, rates=rates)
        yield first.with_splits(with_states)
    yield stage


def _shared_folder(session: Session, inputs: Examples, hardware: Hardware) -> Path | None:
    """A pretrained expert's frozen vectors are the same for every arm and seed."""
    pieces, settings = inputs.columns.get("pieces"), session.trial.config.transformer
    if not (isinstance(pieces, Stored) and settings):
        return None
    key = digest(pieces.folder.name, hardware.describe(), settings.compile)
    return session.trial.cache / f"states-{key}"
