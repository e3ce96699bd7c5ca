"""A study's cell: one corpus, encoder, arm and set of settings, with a trial for each seed."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import ClassVar

from gemnet.config.arms import ARMS
from gemnet.config.layers import Assignment, Settings, as_typed
from gemnet.config.schema import READ_WITH, GazetteerSettings, TrialConfig
from gemnet.core.errors import InputError
from gemnet.data.corpus import Corpus
from gemnet.data.folds import CrossValidation
from gemnet.inputs.encoders import BILSTM, Encoder
from gemnet.inputs.spec import START, Addition, InputFile, TrainingSpec
from gemnet.studies.shipping.fallback import Rivals
from gemnet.sweep.dataset import Dataset
from gemnet.sweep.trial import Trial
from gemnet.tagger.saved import Origin
from gemnet.tracking.manifest import TARGET, Axis


class CellPart(ABC):
    """An extension's addition to a cell: further inputs, and the trainings that make them."""

    sections: ClassVar[tuple[str, ...]] = ()
    """The config sections that it turns on."""

    @property
    @abstractmethod
    def addition(self) -> Addition:
        """The inputs that are added to each of the cell's trainings."""

    @property
    def reads_context(self) -> bool:
        """Whether it reads a sentence among its neighbours, where the settings ask for that."""
        return False

    def parents(self, cell: "Cell") -> dict[str, "Cell"]:
        """Return the cells whose weights `cell` needs, named as in `TrainingSpec.parents`."""
        return {}

    @abstractmethod
    def label(self) -> str:
        """Return the settings of its own that depart from the preset, for the column `config`."""

    def rivals(self, cell: "Cell") -> Rivals | None:
        """Name `cell` and the same without this part, if `gemnet train` chooses between them."""
        return None

    def marked(self, origin: Origin) -> Origin:
        """Return the origin of the model that `gemnet train` saves, with any caveats added."""
        return origin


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
    point: dict[str, Axis] = field(default_factory=dict)
    """The values of the `--vary` keys that it uses. They join `axes` in its trials."""
    parts: tuple[CellPart, ...] = ()
    unlabelled: tuple[InputFile, ...] = ()
    cross_validation: CrossValidation | None = None
    """The folds that give the cell's scores. Its own training is then only the model to export."""
    is_control: bool = False
    """Whether it is a control, which keeps the gazetteer's types and network but has no names."""
    reading: dict[str, list[str]] = field(default_factory=dict)
    """The options that said how to read and score its files, which its trials record."""

    @property
    def scored(self) -> Corpus:
        """The corpus that its dev and test scores are measured on."""
        return self.cross_validation.pooled if self.cross_validation else self.corpus

    @cached_property
    def config(self) -> TrialConfig:
        """The resolved config of its trials. Raises if the arm cannot use these inputs."""
        added = [section for part in self.parts for section in part.sections]
        config = self.settings.resolve(self.encoder.kind, self.arm, added)
        if ARMS[self.arm].needs_log and not self.unlabelled:
            raise InputError(f"{self.arm} learns from a log of queries. Give --unlabelled FILE.")
        for section, reason in ARMS[self.arm].refuses.items():
            if config.uses(section):
                raise InputError(f"{self.arm} {reason}")
        if self.is_control:  # With no names, it is no oracle.
            plain = {"gazetteer": GazetteerSettings(oracle=False), "coverage": None}
            config = config.model_copy(update=plain)
        return config if self.reads_context else config.model_copy(update={"context": None})

    @property
    def reads_context(self) -> bool:
        """Whether the section `context` applies. Only transformers read it."""
        return self.encoder.kind != BILSTM or any(part.reads_context for part in self.parts)

    @cached_property
    def added_parents(self) -> dict[str, "Cell"]:
        """The cells that its `parts` build on."""
        return {name: cell for part in self.parts for name, cell in part.parents(self).items()}

    def trial(self, seed: int) -> Trial:
        """Return its trial for one seed, with the trials that this builds on."""
        config = self.config
        needed = self.added_parents | ({START: self.start} if self.start else {})
        parents = {name: cell.trial(seed) for name, cell in needed.items()}
        gazetteers = tuple(replace(file, types_only=self.is_control) for file in self.gazetteers)
        folds = tuple(replace(cell.trial(seed), dataset=None) for cell in self._folds)
        spec = TrainingSpec(
            config=config,
            seed=seed,
            corpus=self.corpus,
            encoder=self.encoder,
            gazetteers=gazetteers if config.gazetteer else (),
            vectors=self.vectors if config.words else None,
            additions=tuple(part.addition for part in self.parts),
            parents={name: trial.spec for name, trial in parents.items()},
            unlabelled=self.unlabelled if config.reads_log else (),
            folds=tuple(trial.spec for trial in folds),
            pooled=self.scored if folds else None,
        )
        label = self.settings.describe(self.encoder.kind, self.arm, config)
        axes = self.axes | self.point
        label += "".join(f" unlabelled={file.path.name}" for file in spec.unlabelled)
        label += f" scoring.labels={as_typed(self.corpus.scored)}" if self.corpus.scored else ""
        label += "".join(part.label() for part in self.parts)
        if config.coverage and config.coverage.percent is not None:
            percent = config.coverage.percent
            axes = axes | {"train_coverage": int(percent) if percent.is_integer() else percent}
        control_for = replace(self, is_control=False).trial(seed) if self.is_control else None
        return Trial(
            spec,
            self.arm,
            label,
            axes=axes,
            dataset=None if TARGET in axes else self.dataset,
            target=self.dataset if TARGET in axes else None,
            parents=tuple(parents.values()),
            folds=folds,
            control_for=control_for.spec.config_key if control_for else "",
            reading=self.reading,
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

    def in_role(self, role: str) -> "Cell":
        return replace(self, settings=self.settings.in_role(role))

    def with_settings(self, assignments: Sequence[Assignment]) -> "Cell":
        return replace(self, settings=self.settings.plus(*assignments))

    def varied(self, settings: Mapping[str, object], source: str, /, **axes: Axis) -> "Cell":
        """Return a study's variant of this cell. `source` names where `settings` came from."""
        cell = self.with_settings([Assignment.of(*item, source) for item in settings.items()])
        before, after = self.config, cell.config
        for key in READ_WITH:
            if attrgetter(key)(before) != attrgetter(key)(after):
                raise InputError(f"{source}: {key} cannot vary. Set it for the study.")
        for name, value in self.settings.scoring:
            if value != getattr(cell.settings.scoring, name):
                raise InputError(f"{source}: scoring.{name} cannot vary. Set it for the study.")
        return replace(cell, axes=self.axes | axes)

    @cached_property
    def dataset(self) -> Dataset:
        """The corpus and gazetteer, with the settings that their profile depends on."""
        config = self.settings.with_all_sections(self.encoder.kind, self.arm)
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
