"""The made-up queries that `moe-robust` adds to each epoch, by filling frames with other names."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from gemnet.config.fields import AUTO
from gemnet.core.errors import InputError
from gemnet.core.files import save_arrays
from gemnet.data.corpus import Split
from gemnet.data.joining import CorpusTokenizer
from gemnet.data.packed import Packed
from gemnet.data.queries import Words
from gemnet.data.sentence import Sentence, Span
from gemnet.data.text import TextRule
from gemnet.extensions.adaptation.frames import WordCounts, crop_frames, mine_frames
from gemnet.extensions.adaptation.settings import RobustSettings
from gemnet.gazetteer.coverage import Labels
from gemnet.gazetteer.entries import Gazetteer
from gemnet.gazetteer.finder import Frame
from gemnet.gazetteer.matcher import Matcher
from gemnet.inputs.columns import Stored
from gemnet.inputs.recipes.base import TrainSet
from gemnet.inputs.spec import in_one_order

DOMAIN = "slotted"
MAX_NAME_WORDS = 12
MAX_RANDOM_WORDS = 2
"""The most words on either side of the name in a frame of random words."""
MAX_DISTINCT = 300_000
"""The most queries that one training makes. Later epochs read the same ones again."""
AUTO_ROUNDS = 10
"""The rounds of queries to make if the number of epochs is not known in advance."""
OWN, ANY, ASKING = 5 / 7, 1 / 7, 1 / 7
"""The sampling weights of three kinds of frame from a log.

They are the label's own frames, any label's, and the label's own that are like questions, with
several words before the slot.
"""


def add_slotted_queries(data: TrainSet) -> TrainSet:
    """Append a round of queries for each epoch to the train split, up to MAX_DISTINCT."""
    spec, shared, settings = data.spec, data.shared, data.config.section(RobustSettings)
    if not settings.queries:
        return data
    epochs = AUTO_ROUNDS if data.config.train.epochs == AUTO else int(data.config.train.epochs)
    rounds = min(epochs, max(1, MAX_DISTINCT // settings.queries))
    files, types = in_one_order(spec.gazetteers), data.shape.gazetteer_types
    labels = Labels(types, data.shape.labels, settings.labels)
    if labels.without_type and types:
        shared.warn_once(
            "%s: no type of the gazetteer stands for %s, so moe-robust's made-up queries use "
            "only training names for that. Pair them as in coverage.labels=[PER=%s].",
            *(spec.corpus.name, ", ".join(labels.without_type), labels.without_type[0]),
        )

    def write(folder: Path) -> None:
        rule = data.config.rule
        slotter = Slotter(data.train.packed, shared.gazetteer(files), labels, rule)
        if spec.unlabelled and spec.is_control:
            slotter.mine_by_own_names(spec.queries, rule.caseless)
        elif spec.unlabelled:  # A log is read in lower case, whatever the model reads.
            matcher = shared.matcher(files, rule.caseless, whole=True)
            slotter.mine(spec.queries, matcher, labels.label_of)
        if spec.unlabelled and not (slotter.mined or spec.is_control):
            but = f"less {len(spec.left_out):,} dev and test texts, " if spec.left_out else ""
            raise InputError(
                f"{', '.join(str(file.path) for file in spec.unlabelled)}: {but}no query has a "
                f"listed name of {', '.join(data.shape.labels)} among common words, so it gives "
                "no frame (a query with a slot for a name). Give a larger log, set "
                "coverage.labels, or leave out --unlabelled."
            )
        slotter.write(folder, settings, rounds, spec.seed)

    inputs = [data.train.split.digest, spec.digests["gazetteer"], spec.digests.get("unlabelled")]
    inputs += [spec.digests["left_out"]] if spec.left_out else []
    used = settings.model_dump(include={"queries", "listed", "cropped", "random", "labels"})
    folder = data.cache.folder("slotted", [inputs, used, rounds, spec.seed], write)
    return replace(data.with_train(split=Split(Packed.load(folder))), rounds=Stored(folder))


class Slotter:
    """A generator of labelled queries, which puts names into frames."""

    def __init__(self, train: Packed, gazetteer: Gazetteer, labels: Labels, rule: TextRule) -> None:
        self._train, self._gazetteer, self._label_of = train, gazetteer, labels.label_of
        self._tokenizer, self._uses = CorpusTokenizer(train, rule), WordCounts(train)
        self.mined: defaultdict[str, list[Frame]] = defaultdict(list)

    def mine(
        self, queries: Sequence[Words], matcher: Matcher, label_of: Mapping[str, str | None]
    ) -> None:
        """Add the frames of a log's queries to `mined`, tokenized as the corpus is."""
        for label, (before, after) in mine_frames(queries, matcher, label_of, self._uses):
            self.mined[label].append((self._tokenizer.query(before), self._tokenizer.query(after)))

    def mine_by_own_names(self, queries: Sequence[Words], rule: TextRule) -> None:
        """Mine frames around the training set's names, since a control has no other names."""
        names = {label: list(map(" ".join, seen)) for label, seen in self._seen_names().items()}
        self.mine(queries, Matcher(names, rule), {label: label for label in names})

    def write(self, folder: Path, settings: RobustSettings, rounds: int, seed: int) -> None:
        """Save the training set and then each round's queries.

        Each query also gets a random number, which decides whether its name is hidden.
        """
        each, real = settings.queries, len(self._train)
        Packed.of(chain(self._train, self.sentences(settings, rounds * each, seed))).save(folder)
        round_of = np.repeat(np.arange(rounds + 1), [real, *[each] * rounds])
        draws = np.where(round_of > 0, np.random.default_rng(seed).random(len(round_of)), 1)
        save_arrays(folder, rounds=round_of, draws=draws)

    def sentences(self, settings: RobustSettings, count: int, seed: int) -> Iterator[Sentence]:
        """Yield `count` made-up queries. Each has one entity, and the labels are equally likely."""
        rng, plain = random.Random(seed), self._uses.plain_words()
        seen, listed = self._seen_names(), self._listed_names(count, rng)
        pools, labels = self._pools(settings, rng), sorted(seen)

        def random_words() -> Words:
            return tuple(rng.choices(plain, k=rng.randint(0, MAX_RANDOM_WORDS)) if plain else ())

        for _ in range(count):
            label, name = rng.choice(labels), Words()
            if listed[label] and rng.random() < settings.listed:
                name = self._tokenizer.text(rng.choice(listed[label]))
            if not 0 < len(name) <= MAX_NAME_WORDS:
                name = rng.choice(seen[label])
            choices, weights = zip(*pools[label], ([], settings.random), strict=True)
            frames = rng.choices(choices, weights)[0] if any(weights) else [((), ())]
            before, after = rng.choice(frames) if frames else (random_words(), random_words())
            span = Span(len(before), len(before) + len(name), label)
            yield Sentence((*before, *name, *after), (span,), DOMAIN)

    def _pools(
        self, settings: RobustSettings, rng: random.Random
    ) -> dict[str, list[tuple[list[Frame], float]]]:
        """Return, by label, the frames of each kind that the label has, with the kind's weight."""
        every, pools = [frame for frames in self.mined.values() for frame in frames], {}
        for label, crops in crop_frames(self._train, rng).items():
            of_label = self.mined.get(label, [])
            asking = [frame for frame in of_label if len(frame[0]) > 1]
            kinds = (of_label, OWN), (every, ANY), (asking, ASKING), (crops, settings.cropped)
            pools[label] = [kind for kind in kinds if kind[0]]
        return pools

    def _seen_names(self) -> dict[str, list[Words]]:
        seen: defaultdict[str, dict[Words, None]] = defaultdict(dict)
        for words, spans, _ in self._train:
            for start, end, label in spans:
                seen[label][words[start:end]] = None
        return {label: list(names) for label, names in seen.items()}

    def _listed_names(self, most: int, rng: random.Random) -> defaultdict[str, list[str]]:
        """Sample about `most` names of each type, so that a huge type cannot dominate its label."""
        listed: defaultdict[str, list[str]] = defaultdict(list)
        for type_, names in self._gazetteer.items():
            if label := self._label_of[type_]:
                share = most / max(1, len(names))
                listed[label] += (name for name in names if rng.random() < share)
        return listed
