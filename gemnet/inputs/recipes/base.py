"""The `TrainSet`, which every recipe takes and returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from gemnet.config.schema import TrialConfig
from gemnet.core.cache import Cache
from gemnet.inputs.base import Resources, Sentences
from gemnet.inputs.columns import Stored
from gemnet.inputs.examples import Examples
from gemnet.inputs.prepared import SourceFiles
from gemnet.inputs.shape import Shape
from gemnet.inputs.shared import ListedNames, SharedFiles
from gemnet.inputs.spec import TrainingSpec


@dataclass(frozen=True)
class TrainSet:
    """A trial's sentences, before they become arrays."""

    spec: TrainingSpec
    shared: SharedFiles
    cache: Cache
    resources: Resources
    splits: dict[str, Sentences]
    """The splits `train`, `dev` and `test` (if there is one), and any that recipes add."""
    shape: Shape
    rounds: Stored | None = None
    """The epochs that read each training sentence. See `Examples.rounds`."""
    encoded: dict[str, Examples] = field(default_factory=dict)
    """Splits that a recipe has encoded itself, because they need only some of the inputs."""
    sources: dict[int, SourceFiles] = field(default_factory=dict)
    entities_left_out: int = 0

    @classmethod
    def of(
        cls, spec: TrainingSpec, shared: SharedFiles, cache: Cache, resources: Resources
    ) -> "TrainSet":
        """Start from the unchanged corpus, matched with the user's gazetteer."""
        corpus, rule, types = spec.corpus, spec.config.rule, []
        if files := spec.gazetteers:
            key = [spec.digests["gazetteer"]]
            types = cache.json("types", key, lambda: list(shared.gazetteer(files)))
            if not types and spec.config.matcher:
                names = ", ".join(str(file.path) for file in files)
                shared.warn_once("%s: holds no names, so nothing will match.", names)
        splits = {
            name: Sentences(split, rule, ListedNames(shared, files, rule))
            for name in ("train", "dev", "test")
            if (split := getattr(corpus, name)).sentences
        }
        shape = Shape(labels=corpus.train.types, gazetteer_types=types)
        return cls(spec, shared, cache, resources, splits, shape)

    @property
    def config(self) -> TrialConfig:
        return self.spec.config

    @property
    def train(self) -> Sentences:
        return self.splits["train"]

    @property
    def listed(self) -> ListedNames:
        """The user's gazetteer, even if a recipe has replaced it in the splits."""
        return ListedNames(self.shared, self.spec.gazetteers, self.config.rule)

    def with_train(self, **changes: Any) -> "TrainSet":
        """Return a copy with these fields of the train split's `Sentences` changed."""
        return replace(self, splits=self.splits | {"train": replace(self.train, **changes)})

    def with_shape(self, **changes: Any) -> "TrainSet":
        return replace(self, shape=self.shape.model_copy(update=changes))


Recipe = Callable[[TrainSet], TrainSet]
