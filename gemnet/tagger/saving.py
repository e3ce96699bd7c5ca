"""From a finished training to a folder that needs nothing else."""

import shutil
from collections.abc import Callable
from pathlib import Path

from gemnet.config.plugins import PLUGIN_FILE, plugin_name
from gemnet.config.schema import TrialConfig
from gemnet.core.errors import InputError, first_line
from gemnet.core.files import new_folder
from gemnet.core.keys import file_digest
from gemnet.data.vectors import Vectors
from gemnet.embeddings.table import write_vectors
from gemnet.gazetteer.entries import Gazetteer
from gemnet.gazetteer.live import NamesByType
from gemnet.inputs.encoders import Encoder
from gemnet.inputs.prepared import WEIGHTS
from gemnet.model.experts.transformer import transformer_config
from gemnet.model.pretrained import load_tokenizer
from gemnet.tagger.card import write_card
from gemnet.tagger.mlflow_files import write_mlflow_files
from gemnet.tagger.names import write_names
from gemnet.tagger.saved import DOCUMENT, ENCODER, GAZETTEER, Origin, SavedModel, embedding_folder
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
        _finish(folder, model, gazetteer if model.config.gazetteer else None)


def save_copy(target: Path, source: Path, model: SavedModel, names: NamesByType | None) -> None:
    """With `names` in place of its own, where they are given."""
    with new_folder(target) as folder:
        for name in model.files.keys() - ({GAZETTEER} if names else set()):
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(source / name, folder / name)
        changed = model.names_changed or names is not None
        _finish(folder, model.model_copy(update={"names_changed": changed}), names)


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


def _finish(folder: Path, model: SavedModel, names: NamesByType | None) -> None:
    counts = model.names if names is None else write_names(folder, names)
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): file_digest(path) for path in paths}
    model = model.model_copy(update={"names": counts, "files": files})
    model.write(folder / DOCUMENT)
    write_card(folder, model)
    write_mlflow_files(folder, model)
