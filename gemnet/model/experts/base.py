"""What the rest of gemnet knows of a word expert."""

from abc import ABC, abstractmethod
from pathlib import Path

from torch import Tensor, nn

from gemnet.inputs.base import Input
from gemnet.inputs.examples import Examples
from gemnet.inputs.prepared import Prepared
from gemnet.model.batch import Batch
from gemnet.model.hardware import Hardware
from gemnet.model.inference import OnShare


class WordExpert(nn.Module, ABC):
    """Gives each word a contextual vector, without the gazetteer.

    The methods after `forward` are for an extension's expert that reads `Shape.embeddings`.
    """

    width: int
    output_dropout: float
    """Applied by the network, so that it also reaches the cached vectors of a frozen expert."""

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """Return [B, L, width]. A sentence's vectors must not depend on the rest of its batch."""

    def begin(self, trial: Prepared) -> None:
        """Take what a new training needs from the trials that it builds on."""

    def in_use(self) -> list[int]:
        """Return the places, in `Shape.embeddings`, of those that it reads."""
        return []

    def with_vectors(
        self, trial: Prepared, splits: dict[str, Examples], hardware: Hardware, on_share: OnShare
    ) -> dict[str, Examples]:
        """Add the vectors of the embeddings in use to a trial's splits."""
        return splits

    def saved_inputs(self, folder: Path, hardware: Hardware) -> dict[int, Input]:
        """Open the embeddings in use from a saved model's folder."""
        return {}
