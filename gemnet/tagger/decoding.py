"""Decoding a linear-chain CRF in numpy: the best tags and their probabilities.

Shapes: B sentences of up to L words, and T tags, numbered as in `tag_set`. Queries are short, so
the cost is in the number of operations, and a batch with no padding takes fewer.
"""

import numpy as np

VALUES_AT_ONCE = 2**22
"""The most values in one step of Viterbi, which has B * T * T. Larger batches are split."""


class Chain:
    """A CRF decoder that admits only legal IOB2. An emission of -inf forbids a tag for a word."""

    def __init__(self, start: np.ndarray, moves: np.ndarray, end: np.ndarray) -> None:
        """Take the scores of the first tag, of each transition [from, to], and of the last tag."""
        tag = np.arange(len(start))
        self._inside = (tag + 1) // 2 * 2
        """The `I-` tag that continues each tag's entity."""
        is_inside = (tag > 0) & (tag % 2 == 0)
        self._start = np.where(is_inside, -np.inf, start)
        self._moves = np.where(is_inside & (self._inside[:, None] != tag), -np.inf, moves)
        self._end = end
        scores = self._start, self._moves, end
        self._weights = [np.exp(part, dtype=np.float64) for part in scores]

    def decode(self, emissions: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the best tags for emissions [B, L, T], and a probability factor for each word.

        The product of an entity's factors is its probability. Both arrays are [B, L], and their
        values on padding mean nothing.
        """
        most = max(1, VALUES_AT_ONCE // self._moves.size)
        if len(mask) > most:
            starts = range(0, len(mask), most)
            parts = [self.decode(emissions[at : at + most], mask[at : at + most]) for at in starts]
            tags, factors = map(np.concatenate, zip(*parts, strict=True))
            return tags, factors
        scores = np.ascontiguousarray(emissions.transpose(1, 2, 0))  # [L, T, B]
        is_word = None if mask.all() else mask.T
        tags = self._best_tags(scores, is_word)
        if not tags.any():
            return tags.T, np.ones(mask.shape)
        return tags.T, self._factors(scores, tags, is_word).T

    def _best_tags(self, scores: np.ndarray, is_word: np.ndarray | None) -> np.ndarray:
        """Run Viterbi, and return tags [L, B]. Predecessors are found only while backtracking."""
        moves = self._moves[:, :, None]
        best = [scores[0] + self._start[:, None]]
        for word in scores[1:]:
            best.append(np.maximum.reduce(best[-1][:, None] + moves) + word)
        tags, end = np.empty(scores.shape[::2], np.intp), self._end[:, None]
        tags[-1] = (best[-1] + end).argmax(axis=0)
        for at in range(len(scores) - 2, -1, -1):
            onward = self._moves.take(tags[at + 1], axis=1)
            if is_word is not None:
                onward = np.where(is_word[at + 1], onward, end)
            tags[at] = (best[at] + onward).argmax(axis=0)
        return tags

    def _factors(
        self, scores: np.ndarray, tags: np.ndarray, is_word: np.ndarray | None
    ) -> np.ndarray:
        """Compute each word's factor in its entity's probability, by forward-backward.

        An entity's probability is P(its first tag), times P(each tag given the one before), times
        P(it ends there). The sums are of weights, not their logs, and each step is rescaled.
        """
        start, moves, end = self._weights
        weights = np.exp(scores - np.maximum.reduce(scores, 1, keepdims=True), dtype=np.float64)
        before, after = weights.copy(), np.empty_like(weights)
        before[0] *= start[:, None]
        after[-1] = end[:, None]
        ahead = weights  # Becomes the weight of each word's tags with all that follows them.
        for at in range(1, len(scores)):
            before[at] *= moves.T @ (before[at - 1] / np.add.reduce(before[at - 1]))
        for at in range(len(scores) - 1, 0, -1):
            ahead[at] *= after[at]
            ahead[at] /= np.add.reduce(ahead[at])
            after[at - 1] = moves @ ahead[at]
            if is_word is not None:
                after[at - 1][:, ~is_word[at]] = after[-1, :, :1]

        word, sentence = np.arange(len(tags))[:, None], np.arange(tags.shape[1])
        before *= after
        first = before[word, tags, sentence] / np.add.reduce(before, 1)
        factors = np.where(tags % 2, first, 1.0)
        earlier, inside = tags[:-1], self._inside[tags[:-1]]
        goes_on = moves[earlier, inside] * ahead[word[1:], inside, sentence]
        goes_on /= after[word[:-1], earlier, sentence]
        onward = np.where(tags[1:] == inside, goes_on, 1 - goes_on)
        factors[:-1] *= onward if is_word is None else np.where(is_word[1:], onward, 1.0)
        return factors
