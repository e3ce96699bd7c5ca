"""ACE's controller (Wang et al. 2021): it learns which embeddings to concatenate."""

import numpy as np

from gemnet.extensions.ace.settings import AceSettings

Mask = tuple[bool, ...]


class Controller:
    """A policy over masks, in which each bit switches one candidate embedding on or off.

    Its state depends only on the masks and scores so far, so replaying `learn` restores it.
    """

    def __init__(self, candidates: int, settings: AceSettings) -> None:
        self._settings = settings
        self.logits, self._velocity = np.zeros(candidates), np.zeros(candidates)
        self._best: dict[Mask, float] = {}
        self._last: Mask | None = None

    @property
    def probabilities(self) -> np.ndarray:
        return (1 + np.tanh(self.logits / 2)) / 2

    def draw(self, rng: np.random.Generator) -> Mask:
        """Sample a mask of independent bits, conditioned on being neither empty nor the last one.

        The first mask is all on. Rejection sampling would never end once the logits are large, so
        this enumerates the masks.
        """
        size = len(self.logits)
        if self._last is None or self._settings.search == "all":
            return (True,) * size
        masks = (np.arange(1, 2**size)[:, None] >> np.arange(size) & 1).astype(bool)
        masks = masks[(masks != self._last).any(axis=1)]
        return tuple(masks[np.argmax(masks @ self.logits + rng.gumbel(size=len(masks)))].tolist())

    def reward(self, mask: Mask, score: float) -> np.ndarray:
        """Compute each embedding's reward for a mask that reached `score`.

        The difference in score from each earlier mask is credited to the embeddings that differ.
        """
        reward = np.zeros(len(mask))
        for earlier, its_score in self._best.items():
            if (differs := np.not_equal(mask, earlier)).any():
                discount = self._settings.discount ** (differs.sum() - 1)
                reward += (score - its_score) * discount * differs
        return reward

    def learn(self, mask: Mask, score: float) -> None:
        """Take one step of SGD on -sum(reward * log P(mask)). `score` is in F1 points."""
        if self._settings.search == "controller":
            gradient = -self.reward(mask, score) * (np.array(mask) - self.probabilities)
            self._velocity = self._settings.momentum * self._velocity + gradient
            self.logits = self.logits - self._settings.rate * self._velocity
        self._best[mask], self._last = max(score, self._best.get(mask, score)), mask
