"""What runs a saved network. All before and after it needs numpy alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from gemnet.inputs.base import Sentences
from gemnet.inputs.columns import Rows
from gemnet.inputs.examples import Examples
from gemnet.tagger.decoding import Chain

OnBatch = Callable[[Rows, np.ndarray], None]


class TaggingEngine(ABC):
    """The runtime of a saved network: torch or ONNX Runtime. The rest of tagging is in numpy."""
    words_at_once: int
    """The number of words that one call of `run` should be given."""
    tokenizer: tuple[Any, int] = (None, 0)
    """The tokenizer and the most word pieces that its encoder reads, as in `Resources`."""
    chain: Chain | None
    """The decoder of its emissions. None for the semi-Markov CRF, which has no emissions."""

    @abstractmethod
    def run(self, sentences: Sentences, examples: Examples, on_batch: OnBatch) -> None:
        """Run the network, and pass each batch's emissions [B, L, T] to `on_batch`.

        `on_batch` may modify them. If there is no `chain`, it gets each word's tag and probability
        factor instead, as [B, L, 2].
        """
