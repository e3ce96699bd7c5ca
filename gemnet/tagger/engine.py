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
    words_at_once: int
    """How many a call of `run` should be given."""
    tokenizer: tuple[Any, int] = (None, 0)
    """As in `Resources`."""
    chain: Chain | None
    """What decodes its emissions. None for the semi-Markov CRF, which has none."""

    @abstractmethod
    def run(self, sentences: Sentences, examples: Examples, on_batch: OnBatch) -> None:
        """Gives each batch's emissions, [B, L, T], which `on_batch` may change.

        With no `chain`, it gives each word's tag and factor instead, [B, L, 2].
        """
