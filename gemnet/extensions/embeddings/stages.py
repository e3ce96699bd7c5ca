"""Computing the frozen embeddings' vectors, before the stages that read them."""

from collections.abc import Iterator

from gemnet.extensions.embeddings.cache import with_embeddings
from gemnet.extensions.embeddings.options import SELECTION
from gemnet.training.stage import Session, Stage


def with_vectors(session: Session, stage: Stage) -> Iterator[Stage]:
    """Give a stage the vectors that an earlier search selected, or else those of all embeddings."""
    trial, splits = session.trial, {"train": stage.train, "dev": stage.dev}
    is_selected = SELECTION in trial.parents
    wanted = session.network.word_expert.in_use() if is_selected else list(trial.sources)
    on_progress = session.reporter("embeddings")
    splits = with_embeddings(trial, splits, wanted, session.hardware, on_progress)
    yield stage.with_splits(lambda name, _: splits[name])


FIRST_PLANS = [("bilstm", with_vectors)]
