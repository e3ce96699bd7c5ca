"""What the rest of the network knows of a word expert."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from gemnet.model.batch import Batch


class WordExpert(nn.Module, ABC):
    """Gives each word a contextual vector, without the gazetteer."""

    width: int
    output_dropout: float
    """Applied by the network, so that it also reaches the cached vectors of a frozen expert."""

    def in_use(self) -> list[int]:
        """The places, in `Shape.embeddings`, of those that a batch must hold."""
        return []

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """[B, L, width]. A sentence's vectors must not depend on the rest of its batch."""
