"""Comparing a corpus with a log of real queries: the texts they share, and how alike they are."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import median

import numpy as np

from gemnet.data.clusters import normalised
from gemnet.data.corpus import Corpus, Split
from gemnet.data.queries import QueryLog, Words, words_of

MIN_TEXTS, MAX_TEXTS = 20, 2_000
"""The fewest and the most texts on each side of a comparison."""
COMMON_WORDS = 100
LONGEST = 30
"""Texts with more words than this all count as one length."""
LIKE, UNLIKE = 85, 90
"""Texts with a `separation` below LIKE are alike, and from UNLIKE up they differ in kind."""


@dataclass(frozen=True)
class Traffic:
    queries: int
    shared_with: dict[str, int]
    """How many sentences of dev and of test are also in the log."""
    separation: dict[str, float]
    """The `separation` of dev and each of its sets from the log, if both have enough texts."""
    median_words: dict[str, float]
    """The median length of `dev` and of the `log`."""

    @classmethod
    def of(cls, corpus: Corpus, log: QueryLog) -> "Traffic":
        dev, test = _texts(corpus.dev), _texts(corpus.test)
        survey, own = log.survey(), {*dev, *test}
        held = set(map(normalised, own)).intersection(map(normalised, log.queries(survey.lines)))
        # If the log holds only dev's own texts, compare with those.
        others = [words for words in survey.sample if words not in own] or survey.sample
        sets = {name: [dev[i] for i in at.tolist()] for name, at in corpus.dev.sets.items()}
        distinct = {name: sorted(set(texts)) for name, texts in ({"dev": dev} | sets).items()}
        return cls(
            queries=survey.lines,
            shared_with={
                name: sum(normalised(words) in held for words in texts)
                for name, texts in (("dev", dev), ("test", test))
            },
            separation={
                name: separation(texts, others)
                for name, texts in distinct.items()
                if min(len(texts), len(others)) >= MIN_TEXTS
            },
            median_words={"dev": median(map(len, dev)), "log": median(map(len, survey.sample))},
        )

    def warnings(self, corpus: Corpus) -> list[str]:
        return [f"{corpus.name}: {text}" for text in chain(self._of_shared(corpus), self._of_dev())]

    def _of_shared(self, corpus: Corpus) -> Iterator[str]:
        shares = [
            f"{count:,} of {len(getattr(corpus, split).sentences):,} {split} texts"
            for split, count in self.shared_with.items()
            if count
        ]
        if shares:
            yield f"the log holds {' and '.join(shares)}. No arm will learn from those log lines."

    def _of_dev(self) -> Iterator[str]:
        if alike := set_like_log(self.separation):
            yield (
                f"dev's set {alike!r} is like the log, and others are not. To choose for that "
                "traffic, name it as --choose-on in 'gemnet export' and 'gemnet report'."
            )
        elif self.separation.get("dev", 0) >= UNLIKE:
            dev, log = self.median_words["dev"], self.median_words["log"]
            yield (
                f"dev's texts are unlike the log's: a classifier tells them apart (AUC "
                f"{self.separation['dev']:.0f}%) by their common words and lengths (a median of "
                f"{dev:g} words against {log:g}). The best model on dev may not be the best on "
                "that traffic. 'gemnet suggest MODEL LOG' picks queries to label as dev."
            )


def set_like_log(separations: dict[str, float]) -> str | None:
    """Return the set of dev that is most like the log, if it is alike and another is not."""
    parts = {name: value for name, value in separations.items() if name != "dev"}
    alike = min(parts, key=parts.__getitem__, default=None)
    return alike if alike and parts[alike] < LIKE and max(parts.values()) >= UNLIKE else None


def separation(texts: Sequence[Words], others: Sequence[Words]) -> float:
    """Measure how well a classifier tells two sets of texts apart, as ROC AUC in percent.

    Chance is 50. It sees only lengths and the commonest words, so different names or topics alone
    do not separate the sets.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score

    sides = [random.Random(0).sample(side, min(len(side), MAX_TEXTS)) for side in (texts, others)]
    counts = [Counter(chain.from_iterable(map(dict.fromkeys, side))) for side in sides]
    # Count both sides together, or the choice of words would itself leak the side.
    common = [word for word, _ in (counts[0] + counts[1]).most_common(COMMON_WORDS)]
    features = [
        [*(word in words for word in common), *(len(words) > n for n in range(1, LONGEST))]
        for words in chain(*sides)
    ]
    side_of = np.repeat([0, 1], list(map(len, sides)))
    model = LogisticRegression(class_weight="balanced", max_iter=1_000)
    scores = cross_val_score(model, np.array(features, float), side_of, cv=4, scoring="roc_auc")
    return round(100 * float(scores.mean()), 1)


def _texts(split: Split) -> list[Words]:
    return [words_of(" ".join(words)) for block in split.sentences.word_blocks() for words in block]
