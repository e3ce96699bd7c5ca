"""Putting the embeddings that a model reads into its folder."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gemnet.core.errors import InputError, first_line
from gemnet.core.keys import file_digest
from gemnet.extensions.embeddings.network import OWN_INPUTS, selection_in
from gemnet.extensions.embeddings.options import Embedding, embedding_folder, find_embedding
from gemnet.extensions.embeddings.sources import TransformerSource, convert
from gemnet.inputs.encoders import Encoder
from gemnet.inputs.prepared import WEIGHTS
from gemnet.tagger.saved import SavedModel
from gemnet.tagger.saving import InputLocations
from gemnet.training.weights import TrainedModel


def add_files(
    folder: Path, model: SavedModel, trained: TrainedModel, locations: InputLocations
) -> SavedModel:
    """Write the embeddings that the weights in `folder` read, and list them in the model."""
    in_use = list(trained.embeddings)
    if model.shape.has_selection:  # A checkpoint of a search lists them all.
        is_selected = selection_in(folder)[len(OWN_INPUTS) :]
        in_use = [at for at in in_use if is_selected[at]]
    known = {(e.kind, e.revision): e for e in _available_embeddings(locations)}
    for at in in_use:
        wanted, own = model.shape.embeddings[at], folder / embedding_folder(at)
        if not (embedding := known.get((wanted.kind, wanted.revision))):
            raise InputError(
                f"{wanted.name}: missing, or not as it was trained with. Give that version as "
                f"--embedding {wanted.kind}=PLACE, with the sweep's --encoding."
            )
        own.mkdir()
        if not embedding.encoder:
            convert(embedding, model.config.data.lowercase, own)
        elif wanted.tuned_by:
            with locations.weights(wanted.tuned_by) as weights:
                trained.require_tuned(at, file_digest(weights / WEIGHTS))
                _transformer(embedding, weights).save(own)
        else:
            _transformer(embedding, None).save(own)
    return model.model_copy(update={"embeddings": in_use})


def _available_embeddings(locations: InputLocations) -> Iterator[Embedding]:
    """Yield the embeddings that are still where the training read them, and then the moved ones."""
    for read, revision in locations.inputs.items():
        what, _, option = read.partition(" ")
        kind, _, place = option.partition("=")
        if what == "embedding" and Path(place).is_absolute():
            with suppress(InputError):  # One that a search has dropped need not be there.
                yield find_embedding(option, locations.encoding)
        elif what == "embedding":
            encoder = Encoder(place, revision, from_hub=True)
            yield Embedding(kind, place, revision, place, encoder=encoder)
    yield from (find_embedding(option, locations.encoding) for option in locations.moved)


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
