"""Putting the embeddings that a model reads into its folder."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from gemnet.core.errors import InputError, first_line
from gemnet.core.keys import file_digest
from gemnet.embeddings.files import convert
from gemnet.embeddings.sources import TransformerSource
from gemnet.inputs.prepared import WEIGHTS
from gemnet.inputs.spec import Embedding
from gemnet.training.weights import TrainedModel


@dataclass(frozen=True)
class Packer:
    """Writes a model's embedding into a folder, from the `known` one of that revision."""

    known: Sequence[Embedding]
    trained: Callable[[str], AbstractContextManager[Path]]
    """The folder of a fine-tuning's weights, by its key."""

    def __call__(self, model: TrainedModel, at: int, folder: Path) -> None:
        wanted = model.shape.embeddings[at]
        same = (e for e in self.known if (e.kind, e.revision) == (wanted.kind, wanted.revision))
        if not (embedding := next(same, None)):
            raise InputError(
                f"{wanted.name}: missing, or not as it was trained with. Give that version as "
                f"--embedding {wanted.kind}=PLACE, with the sweep's --encoding."
            )
        if not embedding.encoder:
            convert(embedding, model.config["data"]["lowercase"], folder)
        elif wanted.tuned_by:
            with self.trained(wanted.tuned_by) as weights:
                model.require_tuned(at, file_digest(weights / WEIGHTS))
                _transformer(embedding, weights).save(folder)
        else:
            _transformer(embedding, None).save(folder)


def _transformer(embedding: Embedding, weights: Path | None) -> TransformerSource:
    encoder = embedding.encoder
    assert encoder
    if encoder.from_hub:  # By its name, since its folder may hold the config alone.
        encoder = replace(encoder, folder="")
    try:
        return TransformerSource.of(encoder, weights)
    except Exception as error:  # The hub's errors share no base class.
        raise InputError(
            f"{embedding.place}: cannot be loaded ({first_line(error)}). "
            "Check the network, or the Hugging Face cache."
        ) from error
