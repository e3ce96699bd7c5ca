"""One corpus, encoder, arm and set of settings: a trial for each seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from gemnet.config.arms import ARMS, FINE_TUNE
from gemnet.config.layers import Assignment, Settings, as_typed
from gemnet.config.schema import GazetteerSettings, TrialConfig
from gemnet.core.errors import InputError
from gemnet.data.corpus import Corpus
from gemnet.data.folds import CrossValidation
from gemnet.inputs.encoders import Encoder
from gemnet.inputs.shape import TUNED
from gemnet.inputs.spec import Embedding, InputFile, TrainingSpec
from gemnet.sweep.dataset import Dataset
from gemnet.sweep.trial import Trial
from gemnet.tracking.manifest import TARGET, Axis


@dataclass(frozen=True)
class Cell:
    """A row of a study's table. `trial` makes its trial for a seed."""

    corpus: Corpus
    encoder: Encoder
    arm: str
    settings: Settings
    gazetteers: tuple[InputFile, ...]
    vectors: InputFile | None
    axes: dict[str, Axis] = field(default_factory=dict)
    embeddings: tuple[Embedding, ...] = ()
    tuning: Settings | None = None
    """The settings of its embeddings' fine-tuning, which a search or a study does not vary."""
    selection: "Cell | None" = None
    """The search whose choice of inputs it takes."""
    unlabelled: tuple[InputFile, ...] = ()
    cross_validation: CrossValidation | None = None
    """The folds that give its scores. Its own training is then the model to export."""
    is_control: bool = False
    """A control takes the gazetteer's types, so that its network is the same, but no names."""

    @property
    def scored(self) -> Corpus:
        """The corpus that its dev and test scores are of."""
        return self.cross_validation.pooled if self.cross_validation else self.corpus

    @cached_property
    def config(self) -> TrialConfig:
        # An arm and the one that it starts from share a network, and so each other's settings.
        settings = self.settings.in_role(ARMS[self.arm].starts_from)
        config = settings.resolve(self.encoder.kind, self.arm)
        if config.adapt and not self.unlabelled:
            raise InputError(f"{self.arm} learns from a log of queries. Give --unlabelled FILE.")
        if config.adapt and config.ace:
            raise InputError(
                f"{self.arm} takes no ace.search. Use --arm {ARMS[self.arm].starts_from}."
            )
        if config.robust and config.coverage:
            raise InputError(
                f"{self.arm} trains with your real gazetteer, so it takes no coverage.percent. "
                "Use moe-2stage for that."
            )
        if self.is_control:  # With no names, it is no oracle.
            plain = {"gazetteer": GazetteerSettings(oracle=False), "coverage": None}
            config = config.model_copy(update=plain)
        if config.transformer or any(embedding.encoder for embedding in self.embeddings):
            return config
        return config.model_copy(update={"context": None})  # Only transformers read it.

    def trial(self, seed: int) -> Trial:
        config, tunings = self.config, tuple(cell.trial(seed) for cell in self.tunings())
        selection = self.selection.trial(seed) if self.selection else None
        start = self.start.trial(seed) if self.start else None
        reads_log = config.adapt or (config.robust and config.robust.queries)
        gazetteers = tuple(replace(file, types_only=self.is_control) for file in self.gazetteers)
        folds = tuple(replace(cell.trial(seed), dataset=None) for cell in self._folds)
        spec = TrainingSpec(
            config=config,
            seed=seed,
            corpus=self.corpus,
            encoder=self.encoder,
            gazetteers=gazetteers if config.gazetteer else (),
            vectors=self.vectors if config.words else None,
            embeddings=self.embeddings,
            tunings=tuple(trial.spec for trial in tunings),
            selection=selection.spec if selection else None,
            unlabelled=self.unlabelled if reads_log else (),
            start=start.spec if start else None,
            folds=tuple(trial.spec for trial in folds),
            pooled=self.scored if folds else None,
        )
        label, axes = self.settings.describe(self.encoder.kind, self.arm, config), self.axes
        label += "".join(f" unlabelled={file.path.name}" for file in spec.unlabelled)
        label += f" scoring.labels={as_typed(self.corpus.scored)}" if self.corpus.scored else ""
        for item in self.tuning.overrides if self.tuning and tunings else ():
            if item.when == FINE_TUNE:
                label += f" {FINE_TUNE}:{item.name}={as_typed(item.value)}"
        if config.coverage and config.coverage.percent is not None:
            percent = config.coverage.percent
            axes = axes | {"train_coverage": int(percent) if percent.is_integer() else percent}
        dataset = None if TARGET in axes else self.dataset
        parents = (*tunings, *filter(None, [selection, start]))
        control_for = replace(self, is_control=False).trial(seed) if self.is_control else None
        return Trial(
            spec,
            self.arm,
            label,
            axes=axes,
            dataset=dataset,
            parents=parents,
            folds=folds,
            control_for=control_for.spec.config_key if control_for else "",
        )

    @cached_property
    def _folds(self) -> list["Cell"]:
        corpora = self.cross_validation.folds if self.cross_validation else ()
        return [
            replace(self, corpus=corpus, cross_validation=None, axes=self.axes | {"fold": number})
            for number, corpus in enumerate(corpora, start=1)
        ]

    @cached_property
    def start(self) -> "Cell | None":
        """The cell whose trained weights it starts from."""
        arm = ARMS[self.arm].starts_from
        settings = self.settings.in_role(self.arm)
        return replace(self, arm=arm, settings=settings, cross_validation=None) if arm else None

    def tunings(self) -> list["Cell"]:
        """Return the cells that fine-tune its embeddings.

        They see only the sentences that this cell does, or a subset's score would be too high.
        """
        encoders = [
            embedding.encoder
            for embedding in self.embeddings
            if embedding.kind == TUNED and embedding.encoder
        ]
        if not (encoders and self.tuning):
            return []
        data, fraction = self.config.data, self.config.train.fraction
        same = {f"data.{key}": value for key, value in data} | {"train.fraction": fraction}
        settings = self.tuning.plus(*(Assignment.of(*item, "") for item in same.items()))
        plain = replace(self, arm="none", embeddings=(), selection=None)
        plain = replace(plain, cross_validation=None, is_control=False)
        return [
            replace(plain, encoder=encoder, settings=settings.in_role(FINE_TUNE))
            for encoder in encoders
        ]

    def retuned(self) -> "Cell":
        """Return a copy whose fine-tunings also take this cell's context and augmentation."""
        changes = [a for a in self.settings.overrides if a.section in ("context", "augment")]
        return replace(self, tuning=self.tuning and self.tuning.plus(*changes))

    def in_role(self, role: str) -> "Cell":
        tuning = self.tuning and self.tuning.in_role(role)
        return replace(self, settings=self.settings.in_role(role), tuning=tuning)

    def with_settings(self, assignments: Sequence[Assignment]) -> "Cell":
        return replace(self, settings=self.settings.plus(*assignments))

    def varied(self, settings: Mapping[str, object], source: str, /, **axes: Axis) -> "Cell":
        """Return a study's variant of this cell. `source` names where `settings` came from."""
        cell = self.with_settings([Assignment.of(*item, source) for item in settings.items()])
        before, after = self.config, cell.config
        for key in ("exclude_domains", "text_rule"):  # The corpus was read with them.
            if getattr(before.data, key) != getattr(after.data, key):
                raise InputError(f"{source}: data.{key} cannot vary. Set it for the study.")
        for name, value in self.settings.scoring:
            if value != getattr(cell.settings.scoring, name):
                raise InputError(f"{source}: scoring.{name} cannot vary. Set it for the study.")
        return replace(cell, axes=self.axes | axes)

    @cached_property
    def dataset(self) -> Dataset:
        config = self.settings.whole(self.encoder.kind, self.arm)
        assert config.coverage and config.gazetteer
        return Dataset(
            self.scored,
            self.gazetteers,
            rule=config.rule,
            labels=config.coverage.labels,
            excluded=config.data.exclude_domains,
            oracle=config.gazetteer.oracle if self.settings.is_given("gazetteer.oracle") else None,
            unlabelled=self.unlabelled,
            before_folds=self.corpus if self.cross_validation else None,
        )
