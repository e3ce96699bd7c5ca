"""Computing the frozen embeddings' vectors, before the stages that read them."""

from collections.abc import Iterator

from gemnet.embeddings.cache import with_embeddings
from gemnet.training.stage import Session, Stage


def with_vectors(session: Session, stage: Stage) -> Iterator[Stage]:
    """Those that an earlier search selected, or all."""
    trial, splits = session.trial, {"train": stage.train, "dev": stage.dev}
    wanted = session.network.word_expert.in_use() if trial.selection else list(trial.sources)
    on_share = session.reporter("embeddings")
    splits = with_embeddings(trial, splits, wanted, session.hardware, on_share)
    yield stage.with_splits(lambda name, _: splits[name])
