"""The list of this extension's recipes, and the one that hides some names from the gazetteer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gemnet.data.packed import Packed
from gemnet.extensions.adaptation.log import add_log, add_single_words
from gemnet.extensions.adaptation.settings import RobustSettings
from gemnet.extensions.adaptation.slotted import add_slotted_queries
from gemnet.gazetteer.matcher import Matched
from gemnet.gazetteer.partial import Partials
from gemnet.inputs.base import Names
from gemnet.inputs.recipes.base import TrainSet


def mask_spans(data: TrainSet) -> TrainSet:
    """Match some added queries as if the list lacked their names, so that a model learns those too.

    Every split is matched with the whole gazetteer, which partial matches need.
    """
    settings, whole = data.config.section(RobustSettings), replace(data.listed, whole=True)
    data = replace(data, splits={name: replace(s, names=whole) for name, s in data.splits.items()})
    if not data.rounds:
        return data
    hidden = data.rounds["draws"] < settings.hidden
    return data.with_train(names=MaskedNames(whole, hidden))


@dataclass(frozen=True)
class MaskedNames(Names):
    """The matches of `names`, without the gold entities of some sentences."""

    names: Names
    hidden: np.ndarray  # [sentences]
    """Whether each sentence loses its entities' own matches. Shorter matches inside them stay."""

    @property
    def key(self) -> object:
        return self.names.key, np.flatnonzero(self.hidden).tolist()

    def find(self, sentences: Packed) -> Iterator[Matched]:
        gold = sentences.pick_spans(range(len(sentences)))
        rows = zip(self.names.find(sentences), gold, self.hidden.tolist(), strict=True)
        for (words, listed, shown), spans, is_hidden in rows:
            places = {span[:2] for span in spans if is_hidden}
            yield Matched(words, listed, [match for match in shown if match[:2] not in places])

    def partials(self) -> Partials:
        return self.names.partials()


RECIPES = {
    "sentences": [("robust", add_slotted_queries)],
    "words": [("adapt", add_log), ("robust", mask_spans)],
    "last": [("adapt", add_single_words)],
}
