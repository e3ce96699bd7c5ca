"""Building a trial's network, and saving and loading its weights as safetensors and JSON."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from pydantic import Field
from safetensors.torch import load_file

from gemnet.config.plugins import PLUGIN_FILE, PLUGINS, plugin_name
from gemnet.config.schema import TrialConfig
from gemnet.core.documents import Versioned
from gemnet.core.errors import InputError
from gemnet.data.joining import Joining
from gemnet.inputs.prepared import WEIGHTS, Prepared
from gemnet.inputs.shape import Shape
from gemnet.inputs.spec import START
from gemnet.inputs.type_dropout import type_dropout
from gemnet.model.hardware import Hardware
from gemnet.model.huggingface import load_transformer
from gemnet.model.memory import cpu_copies, write_tensors
from gemnet.model.network import Network
from gemnet.training.loop import seed_all

TRAINED_DOCUMENT = "model.json"


class TrainedModel(Versioned, frozen=True):
    """The record, stored beside the weights, of what is needed to build their network again."""

    encoder: str
    encoder_revision: str
    config: dict[str, Any]
    shape: Shape
    joining: Joining = Joining()
    embeddings: dict[int, str] = Field(default_factory=dict)
    """The embeddings in use, by index in `shape.embeddings`. A fine-tuned one has its digest."""

    def require_tuned(self, at: int, digest: str) -> None:
        """Raise if a fine-tuned embedding has changed since this model was trained on it."""
        if digest != self.embeddings[at]:
            raise InputError(
                f"{self.shape.embeddings[at].name} was fine-tuned again since this model was "
                "trained on it. Delete this model's run too, and run the sweep again."
            )


def describe_model(trial: Prepared, embeddings: Iterable[int]) -> TrainedModel:
    """Build a trial's `TrainedModel`. `embeddings` are the indices of those that it reads."""
    return TrainedModel(
        encoder=trial.encoder.name,
        encoder_revision=trial.encoder.revision,
        config=trial.config.model_dump(),
        shape=trial.shape,
        joining=Joining.of(trial.train.every_epoch_sentences(), trial.config.rule),
        embeddings={at: trial.sources[at].tuned_digest for at in embeddings},
    )


def write_plugin(config: TrialConfig, folder: Path) -> None:
    """Copy the source of a user's arm into `folder`. Do nothing for a built-in arm."""
    if name := plugin_name(config.fusion):
        (folder / PLUGIN_FILE).write_bytes(PLUGINS[name].source)


def save_weights(network: Network, trial: Prepared, folder: Path) -> None:
    """Write the weights, their `TrainedModel` and any plugin's source into `folder`."""
    write_tensors(folder / WEIGHTS, cpu_copies(network.state_dict()))
    describe_model(trial, network.word_expert.in_use()).write(folder / TRAINED_DOCUMENT)
    write_plugin(trial.config, folder)


def load_weights(network: Network, folder: Path) -> TrainedModel:
    """Load the weights in `folder` into the network, and return their `TrainedModel`."""
    model = TrainedModel.read(folder / TRAINED_DOCUMENT)  # Refuses a newer format.
    network.load_state_dict(load_file(folder / WEIGHTS))
    return model


def new_network(trial: Prepared, hardware: Hardware) -> Network:
    """Build a trial's network from its seed, or from the weights that it starts with."""
    seed_all(trial.seed)
    transformer = load_transformer(trial.encoder.folder) if trial.config.transformer else None
    network = Network(trial.config, trial.shape, transformer)
    network.word_expert.begin(trial)
    if start := trial.parents.get(START):
        network.load_state_dict(load_file(start.folder / WEIGHTS))
    if (rates := type_dropout(trial)).any():
        network.masking.type_rates = torch.from_numpy(rates).to(hardware.device)
    return network.to(hardware.device)
