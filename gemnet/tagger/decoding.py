"""Decoding a linear-chain CRF in numpy: the best tags and their probabilities.

Shapes: B sentences of up to L words, and T tags, numbered as in `tag_set`. Queries are short, so
the cost is in the number of numpy calls. What concerns every tag is done for the whole batch, and
what concerns only the chosen tags is done in Python.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from gemnet.data.sentence import Span

VALUES_AT_ONCE = 2**22
"""The most values in one step of Viterbi, which has B * T * T. Larger batches are split."""
RESCALE_EVERY = 4
"""The words after which forward-backward rescales its sums, long before float64 would underflow."""

Decoded = tuple[list[int], list[float]]
"""A sentence's tags and factors. The product of an entity's factors is its probability."""


def spans_of(tags: list[int], labels: Sequence[str]) -> Iterator[Span]:
    """Yield the entities of a sentence's tags, which must be legal IOB2."""
    for start, tag in enumerate(tags):
        if tag % 2:
            end = start + 1
            while end < len(tags) and tags[end] == tag + 1:
                end += 1
            yield Span(start, end, labels[tag // 2])


class Chain:
    """A CRF decoder that admits only legal IOB2. An emission of -inf forbids a tag for a word."""

    def __init__(self, start: np.ndarray, moves: np.ndarray, end: np.ndarray) -> None:
        """Take the scores of the first tag, of each transition [from, to], and of the last tag."""
        tag = np.arange(len(start))
        inside = (tag + 1) // 2 * 2  # The `I-` tag that continues each tag's entity.
        is_inside = (tag > 0) & (tag % 2 == 0)
        start = np.where(is_inside, -np.inf, start)
        moves = np.where(is_inside & (inside[:, None] != tag), -np.inf, moves)
        self.scores = start, moves, end
        """The scores that it was given, with the illegal ones at -inf."""
        self._start, self._into, self._end = start[None], moves.T.copy(), end
        self._weights = [np.exp(part, dtype=float) for part in (self._start, moves, end)]

    def decode(self, emissions: np.ndarray, lengths: Sequence[int]) -> Iterator[Decoded]:
        """Decode emissions [B, L, T], of sentences that have these lengths."""
        most = max(1, VALUES_AT_ONCE // self._into.size)
        for first in range(0, len(lengths), most):
            scores = emissions[first : first + most].swapaxes(0, 1)  # [L, B, T]
            own_lengths = lengths[first : first + most]
            paths, sums = self._best_paths(scores, own_lengths), None
            for row, tags in enumerate(paths):
                if any(tags):
                    sums = sums or self._sums(scores, own_lengths)
                    yield tags, self._factors(tags, row, *sums)
                else:
                    yield tags, [1.0] * len(tags)

    def _best_paths(self, scores: np.ndarray, lengths: Sequence[int]) -> list[list[int]]:
        """Run Viterbi, and return the tags of each sentence."""
        _, size, count = scores.shape
        rows = np.arange(0, size * count * count, count).reshape(size, count)
        best, came_from = [scores[0] + self._start], []
        for at in range(1, len(scores)):
            options = best[-1][:, None] + self._into  # [B, to, from]
            came_from.append(options.argmax(2))
            best.append(options.take(came_from[-1] + rows) + scores[at])
        paths = []
        for row, length in enumerate(lengths):
            tags = [int((best[length - 1][row] + self._end).argmax())]
            for earlier in reversed(came_from[: length - 1]):
                tags.append(earlier.item(row, tags[-1]))
            paths.append(tags[::-1])
        return paths

    def _sums(self, scores: np.ndarray, lengths: Sequence[int]) -> tuple[np.ndarray, ...]:
        """Run forward-backward on weights, not their logs, and return three arrays [L, B, T].

        For each word and tag, `before` sums the paths up to it and `ahead` those from it onward.
        Both include its own emission. `after` is `ahead` without that emission.
        """
        start, moves, end = self._weights
        ahead = np.exp((scores - np.maximum.reduce(scores, 2, keepdims=True)).astype(float, "C"))
        before, after, shortest = ahead.copy(), np.empty(ahead.shape), min(lengths)
        before[0] *= start
        for at in range(1, len(scores)):
            word = before[at]
            word *= before[at - 1].dot(moves)
            if not at % RESCALE_EVERY:
                word /= np.add.reduce(word, 1, keepdims=True)
        after[-1] = end
        for at in range(len(scores) - 1, 0, -1):
            word = ahead[at]
            word *= after[at]
            if not at % RESCALE_EVERY:
                word /= np.add.reduce(word, 1, keepdims=True)
            word.dot(moves.T, after[at - 1])
            if at >= shortest:
                after[at - 1, np.less_equal(lengths, at)] = end
        return before, ahead, after

    def _factors(
        self, tags: list[int], row: int, before: np.ndarray, ahead: np.ndarray, after: np.ndarray
    ) -> list[float]:
        """Compute each word's factor in its entity's probability.

        That is P(its first tag), times P(each tag given the one before), times P(it ends there).
        """
        moves, factors = self._weights[1], [1.0] * len(tags)
        for at, tag in enumerate(tags):
            if not tag:
                continue
            onward, inside = after.item(at, row, tag), tag + tag % 2
            if tag != inside:
                total = float(before[at, row].dot(after[at, row]))
                factors[at] = before.item(at, row, tag) * onward / total
            if at + 1 < len(tags):
                goes_on = moves.item(tag, inside) * ahead.item(at + 1, row, inside) / onward
                factors[at] *= goes_on if tags[at + 1] == inside else 1 - goes_on
        return factors
