"""Turning a sweep's files into flat arrays: once, for all its trials, cached by content."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from gemnet.core.cache import Cache
from gemnet.data.corpus import Corpus
from gemnet.extensions import offered
from gemnet.inputs.assembly import inputs_of
from gemnet.inputs.base import Resources
from gemnet.inputs.columns import Stored
from gemnet.inputs.examples import Examples, TestSets
from gemnet.inputs.prepared import Folds, Prepared, placeholder_for
from gemnet.inputs.recipes.base import Recipe, TrainSet
from gemnet.inputs.recipes.blocks import with_context
from gemnet.inputs.recipes.lexicon import with_lexicon
from gemnet.inputs.recipes.oracles import with_oracles
from gemnet.inputs.recipes.phrases import add_phrases, limit_spans
from gemnet.inputs.recipes.sentences import swap_entities, take_fraction
from gemnet.inputs.shared import SharedFiles
from gemnet.inputs.spec import RESULTS_VERSION, TrainingSpec
from gemnet.inputs.tags import GoldTags
from gemnet.model.pretrained import pretrained, sizes_of

RECIPES: dict[str, list[tuple[str, Recipe]]] = {
    "sentences": [("train", take_fraction), ("augment", swap_entities)],
    "words": [("subtagger", limit_spans), ("subtagger", add_phrases), ("bilstm", with_lexicon)],
    "last": [("coverage", with_oracles), ("context", with_context)],
}
"""The core's recipes, grouped into three steps that run in order.

Each is paired with a config section, and applies only to trials that use that section.
"""


def every_recipe() -> list[tuple[str, Recipe]]:
    """List the recipes in order. In each step, the extensions' come after the core's."""
    tables = [RECIPES, *offered("recipes", "RECIPES")]
    return [recipe for step in RECIPES for table in tables for recipe in table.get(step, ())]


class Preparer:
    """The builder of trials' arrays. It applies recipes and encodes splits into a cache folder."""

    def __init__(self, folder: Path, corpora: Sequence[Corpus]) -> None:
        self.folder, self.shared = folder, SharedFiles(corpora)

    def prepare(self, spec: TrainingSpec) -> Prepared:
        """Return a trial's prepared inputs, building only those that the cache lacks."""
        return self.shared.once(("prepared", spec.evaluation_key), lambda: self._prepare(spec))

    def announce(
        self, specs: Sequence[TrainingSpec], say: Callable[[str], None], *, elsewhere: bool
    ) -> None:
        """Let extensions report the disk space that trials need, and raise if it is not free.

        `elsewhere` says that the trials will run on other machines.
        """
        for announce in offered("recipes", "announce"):
            announce([self.prepare(spec) for spec in specs], say, elsewhere)

    def train_set(self, spec: TrainingSpec) -> TrainSet:
        """Return a trial's sentences before any recipe is applied."""
        rule = spec.config.rule
        resources = Resources(
            vectors=partial(self.shared.vectors, spec.vectors, rule),
            tokenizer=lambda: pretrained(spec.encoder, self.shared)[:2],
            vectors_key=spec.digests.get("vectors", ""),
            tokenizer_key=spec.encoder.revision,
        )
        cache = Cache(self.folder, (RESULTS_VERSION, rule))
        return TrainSet.of(spec, self.shared, cache, resources)

    def _prepare(self, spec: TrainingSpec) -> Prepared:
        data = self.train_set(spec)
        encoder_weights = sizes_of(spec.encoder, data).layer_weights if spec.encoder.folder else 0
        for section, recipe in every_recipe():
            if spec.config.uses(section):
                data = recipe(data)
        inputs, cache = inputs_of(spec.config, data.shape, data.resources), data.cache
        splits = {name: Examples.in_cache(s, inputs, cache) for name, s in data.splits.items()}
        tags = GoldTags(data.shape.labels).in_cache(data.train, cache)
        splits["train"] = replace(splits["train"].swap([], tags=tags), rounds=data.rounds)
        write_sets = partial(TestSets.write, sets=spec.scored.test_sets)
        return Prepared(
            config=spec.config,
            seed=spec.seed,
            evaluation_key=spec.evaluation_key,
            encoder=spec.encoder,
            encoder_weights=encoder_weights,
            shape=data.shape,
            splits=splits | data.encoded,
            test_sets=TestSets(cache.folder("test-sets", [spec.scored.test_digest], write_sets)),
            entities_left_out=data.entities_left_out,
            sources=data.sources,
            parents={
                name: Stored(placeholder_for(parent.key)) for name, parent in spec.parents.items()
            },
            scored=spec.corpus.scored,
            folds=_folds_of(spec),
        )


def _folds_of(spec: TrainingSpec) -> Folds | None:
    awaiting = {
        at: Stored(placeholder_for(fold.evaluation_key)) for at, fold in enumerate(spec.folds)
    }
    splits = ("test",) if spec.scored.dev is spec.corpus.dev else ("dev", "test")
    return Folds(awaiting, splits) if awaiting else None
