"""Saving a finished training as a self-contained model folder."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from gemnet.config.plugins import PLUGIN_FILE, plugin_name
from gemnet.config.schema import TrialConfig
from gemnet.core.errors import InputError, first_line
from gemnet.core.files import new_folder
from gemnet.data.files import UTF8
from gemnet.data.vectors import Vectors
from gemnet.extensions import offered
from gemnet.gazetteer.entries import Gazetteer
from gemnet.inputs.encoders import Encoder
from gemnet.inputs.prepared import WEIGHTS
from gemnet.model.huggingface import transformer_config
from gemnet.model.memory import write_vectors
from gemnet.model.pretrained import load_tokenizer
from gemnet.tagger.calibration import calibrate
from gemnet.tagger.finishing import finish
from gemnet.tagger.names import index_for
from gemnet.tagger.saved import ENCODER, Origin, SavedModel
from gemnet.training.weights import TRAINED_DOCUMENT, TrainedModel


@dataclass(frozen=True)
class InputLocations:
    """The locations of the files that a training read, so that an extension can save them too."""

    inputs: Mapping[str, str]
    """Each input's place and version, as in `Entry.inputs`."""
    weights: Callable[[str], AbstractContextManager[Path]]
    """A function from the key of a parent trial to that trial's folder of weights."""
    encoding: str = UTF8
    moved: Sequence[str] = ()
    """The new locations of inputs that have moved, as `--embedding` spells them."""


def save_model(
    target: Path,
    trained: Path,
    origin: Origin,
    encoder: Encoder,
    gazetteer: Gazetteer,
    vectors: Vectors | None,
    locations: InputLocations,
    input_schema: bool = False,
    dev: Path | None = None,
) -> None:
    """Save a model at `target`, from `trained`, a trial's folder of weights.

    `dev` is the trial's file of predictions for dev, on whose texts the model is calibrated.
    """
    stored = TrainedModel.read(trained / TRAINED_DOCUMENT)
    config = TrialConfig(**stored.config)
    model = SavedModel(
        origin=origin,
        config=config,
        shape=stored.shape,
        joining=stored.joining,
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
        for add_files in offered("saving", "add_files"):
            model = add_files(folder, model, stored, locations)
        model = finish(folder, model, index_for(model, gazetteer))
        if dev and not origin.is_dev_tested:  # Cross-validated dev texts are in its train.
            calibrate(folder, model, dev)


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
