"""From a finished training to a folder that needs nothing else."""

import shutil
from collections.abc import Callable
from pathlib import Path

from gemnet.config.plugins import PLUGIN_FILE, plugin_name
from gemnet.config.schema import TrialConfig
from gemnet.core.errors import InputError, first_line
from gemnet.core.files import new_folder
from gemnet.data.vectors import Vectors
from gemnet.embeddings.table import write_vectors
from gemnet.gazetteer.entries import Gazetteer
from gemnet.inputs.encoders import Encoder
from gemnet.inputs.prepared import WEIGHTS
from gemnet.model.experts.transformer import transformer_config
from gemnet.model.pretrained import load_tokenizer
from gemnet.tagger.finishing import finish
from gemnet.tagger.names import index_for
from gemnet.tagger.saved import (
    ENCODER,
    Origin,
    SavedModel,
    embedding_folder,
)
from gemnet.training.weights import TRAINED_DOCUMENT, TrainedModel


def save_model(
    target: Path,
    trained: Path,
    origin: Origin,
    encoder: Encoder,
    gazetteer: Gazetteer,
    vectors: Vectors | None,
    pack: Callable[[TrainedModel, int, Path], None],
    input_schema: bool = False,
) -> None:
    """`trained` is a trial's folder of weights. `pack` writes one of its embeddings."""
    stored = TrainedModel.read(trained / TRAINED_DOCUMENT)
    config = TrialConfig(**stored.config)
    model = SavedModel(
        origin=origin,
        config=config,
        shape=stored.shape,
        joining=stored.joining,
        embeddings=list(stored.embeddings),
        input_schema=input_schema,
    )
    with new_folder(target) as folder:
        shutil.copyfile(trained / WEIGHTS, folder / WEIGHTS)
        if plugin_name(config.fusion):
            shutil.copyfile(trained / PLUGIN_FILE, folder / PLUGIN_FILE)
        if model.config.transformer:
            _write_encoder(folder / ENCODER, encoder)
        if vectors:
            write_vectors(folder, vectors)
        for at in stored.embeddings:
            (folder / embedding_folder(at)).mkdir()
            pack(stored, at, folder / embedding_folder(at))
        finish(folder, model, index_for(model, gazetteer))


def _write_encoder(folder: Path, encoder: Encoder) -> None:
    try:
        parts = transformer_config(*encoder.source), load_tokenizer(*encoder.source)
    except Exception as error:  # The hub's errors share no base class.
        raise InputError(
            f"{encoder.name}: its config and tokenizer cannot be loaded ({first_line(error)}). "
            "Check the network, or the Hugging Face cache."
        ) from error
    for part in parts:
        part.save_pretrained(folder)
