"""A trial's best weights on disk: safetensors and JSON, no pickle."""

from pathlib import Path
from typing import Any

from pydantic import Field
from safetensors.torch import load_file

from gemnet.data.joining import Joining
from gemnet.errors import InputError
from gemnet.model.network import Network
from gemnet.model.shape import Shape
from gemnet.training.checkpoint import copied
from gemnet.training.memory import write_tensors
from gemnet.training.outcome import WEIGHTS, Versioned
from gemnet.training.prepared import Prepared
from gemnet.training.vector_cache import tuned_digest

DOCUMENT = "model.json"


class Model(Versioned, frozen=True):
    encoder: str
    encoder_revision: str
    config: dict[str, Any]
    shape: Shape
    joining: Joining = Joining()
    embeddings: dict[int, str] = Field(default_factory=dict)
    """The places in `shape.embeddings` of those in use. For a fine-tuned one, its digest."""

    def require_tuned(self, at: int, digest: str) -> None:
        if digest != self.embeddings[at]:
            raise InputError(
                f"{self.shape.embeddings[at].name} was fine-tuned again since this model was "
                "trained on it. Delete this model's run too, and run the sweep again."
            )


def save_weights(network: Network, trial: Prepared, folder: Path) -> None:
    write_tensors(folder / WEIGHTS, copied(network.state_dict()))
    Model(
        encoder=trial.encoder.name,
        encoder_revision=trial.encoder.revision,
        config=trial.config.model_dump(),
        shape=trial.shape,
        joining=Joining.of(trial.train.without_rounds()),
        embeddings={at: tuned_digest(trial.sources[at]) for at in network.word_expert.in_use()},
    ).write(folder / DOCUMENT)


def load_weights(network: Network, folder: Path) -> Model:
    model = Model.read(folder / DOCUMENT)  # Refuses a newer format.
    network.load_state_dict(load_file(folder / WEIGHTS))
    return model
