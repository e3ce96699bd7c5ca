"""From a finished training to a folder that needs nothing else."""

import json
import shutil
from collections.abc import Callable, Mapping
from itertools import filterfalse
from pathlib import Path

from gemnet.config.plugins import PLUGIN_FILE, plugin_name
from gemnet.config.schema import TrialConfig
from gemnet.core.errors import InputError, first_line
from gemnet.core.files import new_folder
from gemnet.core.keys import file_digest
from gemnet.data.vectors import Vectors
from gemnet.embeddings.table import write_vectors
from gemnet.gazetteer.entries import Gazetteer
from gemnet.gazetteer.index import NameIndex
from gemnet.inputs.encoders import Encoder
from gemnet.inputs.prepared import WEIGHTS
from gemnet.model.experts.transformer import transformer_config
from gemnet.model.pretrained import load_tokenizer
from gemnet.tagger.card import write_card
from gemnet.tagger.mlflow_files import write_mlflow_files
from gemnet.tagger.names import index_for
from gemnet.tagger.saved import (
    DOCUMENT,
    ENCODER,
    FORMAT,
    NAMES,
    PINS,
    Origin,
    SavedModel,
    embedding_folder,
    holds_names,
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
        _finish(folder, model, index_for(model, gazetteer))


def save_copy(
    target: Path, source: Path, model: SavedModel, names: NameIndex, pins: Mapping
) -> None:
    """In today's format, with `names` and `pins` in place of its own."""
    with new_folder(target) as folder:
        for name in filterfalse(holds_names, model.files):
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(source / name, folder / name)
        if pins:
            (folder / PINS).write_text(json.dumps(pins, ensure_ascii=False, indent=1), "utf-8")
        _finish(folder, model, names)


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


def _finish(folder: Path, model: SavedModel, names: NameIndex) -> None:
    if model.config.gazetteer:
        names.save(folder / NAMES)
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): file_digest(path) for path in paths}
    model = model.model_copy(update={"format": FORMAT, "names": names.sizes, "files": files})
    model.write(folder / DOCUMENT)
    write_card(folder, model)
    write_mlflow_files(folder, model)
