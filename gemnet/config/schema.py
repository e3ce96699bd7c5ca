"""Every setting and its legal values. `presets/` sets them, and docs/settings.md explains them.

Trial keys leave out fields that are at their default here. So give a new field a default that means
the behaviour from before it existed. Stored trials then keep their keys.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar, cast, get_args

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    create_model,
    field_validator,
    model_validator,
)

from gemnet.config.fields import (
    Activation,
    Count,
    CountOrAuto,
    Number,
    Pairs,
    PluginSettings,
    Positive,
    Precision,
    Section,
    Share,
    Whole,
    Width,
    refuse_bool,
)
from gemnet.data.sentence import type_key
from gemnet.data.text import TextRule, Version
from gemnet.extensions import merged
from gemnet.gazetteer.matcher import Overlaps

SAME_FOR_ALL = ("data.text_rule", "scoring.")
"""The starts of the settings that have one value in a whole command."""
READ_WITH = ("data.exclude_domains", "data.text_rule")
"""The settings that a corpus is read with, so that a study or a search cannot vary them."""


class DataSettings(Section):
    """How text is normalised, and which domains are left out."""

    lowercase: bool
    exclude_domains: tuple[str, ...]
    text_rule: Annotated[Version, BeforeValidator(refuse_bool)] = 1

    @field_validator("exclude_domains", mode="before")
    @classmethod
    def _as_sorted_list(cls, value: object) -> object:
        if isinstance(value, str):
            value = [domain.strip() for domain in value.split(",")]
        return sorted(set(map(str, value))) if isinstance(value, list) else value


class ScoringSettings(Section):
    """Which labels are scored.

    No trial's config keeps this section. It affects a key through the split that it applies to.
    """

    unmarked: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    @field_validator("unmarked", "labels", mode="before")
    @classmethod
    def _as_sorted_types(cls, value: object) -> object:
        items = value.split(",") if isinstance(value, str) else value
        return sorted({type_key(str(item)) for item in items}) if isinstance(items, list) else value


class GazetteerSettings(Section):
    """Whether the user's gazetteer is an oracle, which was given gold entities."""

    oracle: bool


class MatcherSettings(Section):
    """How names are matched, and how often training hides the matches."""

    overlaps: Overlaps
    dropout: Share = 0
    max_coverage: Annotated[Positive, Field(le=1)] = 1
    loose: bool = False


class CoverageSettings(Section):
    """The oracle gazetteer that replaces the real one in each split, if `percent` is set."""

    percent: Annotated[Number, Field(le=100)] | None = None
    dynamic: bool = False
    labels: Pairs = ()


class AugmentSettings(Section):
    """The multiple by which entity swaps enlarge the training set."""

    times: Annotated[Count, Field(le=100)]


class ContextSettings(Section):
    """The neighbouring sentences that a transformer reads with each sentence."""

    sentences: Annotated[Count, Field(le=1_000)]
    pieces: Annotated[Count, Field(le=16_384)]
    shuffled: bool


class WordSettings(Section):
    """The word vectors and character CNN of the BiLSTM and of the sub-tagger."""

    dim: Width
    unknown_rate: Share
    char_dim: Width
    char_filters: Width
    char_width: Annotated[Count, Field(le=15)]


class BiLstmSettings(Section):
    """The BiLSTM word expert."""

    hidden: Width
    dropout: Share
    word_dropout: Share = 0


class TransformerSettings(Section):
    """The transformer word expert."""

    max_pieces: Annotated[Count, Field(ge=8)]
    train_embeddings: bool
    compile: bool = False
    dropout: Share


class CgrSettings(Section):
    """The Contextual Gazetteer Representation, which encodes the matches."""

    dim: Width
    activation: Activation
    hidden: Width
    dropout: Share


class GateSettings(Section):
    """The gate of the mixture of experts."""

    per_dimension: bool


class FeedForwardSettings(Section):
    """The dense layers between the fusion and the decoder."""

    layers: Annotated[Whole, Field(le=16)]
    dim: Width
    activation: Activation


class DecoderSettings(Section):
    """Whether the CRF has transition scores."""

    transitions: bool


class SubTaggerSettings(Section):
    """The sub-tagger's size, and its training on the gazetteer."""

    names: Count | None
    max_span: Count | None
    hidden: Width
    layers: Annotated[Count, Field(le=16)]
    epochs: Count
    batch_size: Count
    lr: Positive


class StageSettings(Section):
    """The length, optimiser and learning-rate schedule of a training stage."""

    epochs: CountOrAuto
    min_updates: Whole
    min_epochs: Whole = 0
    optimizer: Literal["adam", "adamw", "bert_adam", "sgd"]
    lr: Positive
    crf_lr: Positive | None
    weight_decay: Number
    schedule: Literal["constant", "linear", "plateau"]
    warmup: Share


class TrainSettings(StageSettings):
    """The main training stage, and the settings that all stages share."""

    head_lr: Positive | None
    batch_size: CountOrAuto
    max_grad_norm: Positive
    patience: Count
    fraction: Annotated[Positive, Field(le=1)]
    precision: Precision
    deterministic: bool = False


Kind = TypeVar("Kind", bound=Section)

COPIES: dict[str, str] = merged("settings", "COPIES")
"""Settings that are copied from another, each with the name of its original.

A trial needs the copy when the original's section is not part of its config and key.
"""

if TYPE_CHECKING:
    _Extended = Section
else:
    _added = {name: (kind | None, None) for name, kind in merged("settings", "SECTIONS").items()}
    _Extended = create_model("Extended", __base__=Section, **_added)


class TrialConfig(_Extended):
    """The settings of one trial. A section that its arm and encoder do not use is None.

    It also has the extensions' sections, which they read with `section`. If its arm is a plugin
    with settings, those are one more section, under the arm's name.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, PluginSettings] = Field(init=False)

    fusion: str
    """A key of `FUSIONS`, or a plugin's name and digest."""
    data: DataSettings
    scoring: ScoringSettings | None = None
    gazetteer: GazetteerSettings | None = None
    matcher: MatcherSettings | None = None
    coverage: CoverageSettings | None = None
    augment: AugmentSettings | None = None
    context: ContextSettings | None = None
    words: WordSettings | None = None
    bilstm: BiLstmSettings | None = None
    transformer: TransformerSettings | None = None
    cgr: CgrSettings | None = None
    gate: GateSettings | None = None
    subtagger: SubTaggerSettings | None = None
    feedforward: FeedForwardSettings
    decoder: DecoderSettings | None = None
    stage1: StageSettings | None = None
    train: TrainSettings

    @model_validator(mode="before")
    @classmethod
    def _without_unused(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Let a stored config name the unused sections of an extension that is not installed."""
        return {name: value for name, value in stored.items() if value is not None}

    @model_validator(mode="after")
    def _with_known_sections(self) -> Self:
        for name in self.model_extra or ():
            if not self.fusion.startswith(f"{name}@"):
                raise ValueError(f"this version of gemnet has no section {name!r}")
        return self

    def sections(self) -> Iterator[Section]:
        """Yield the sections that are in use."""
        return (value for value in vars(self).values() if isinstance(value, Section))

    def section(self, kind: type[Kind]) -> Kind:
        """Return the section of this class, which must be in use."""
        return next(section for section in self.sections() if isinstance(section, kind))

    def uses(self, name: str) -> bool:
        """Say whether the section of this name is in use."""
        return getattr(self, name, None) is not None

    @property
    def reads_log(self) -> bool:
        return any(section.reads_log for section in self.sections())

    @property
    def dev_metric(self) -> str:
        """The score that chooses the best epoch."""
        return next((vars(s)["metric"] for s in self.sections() if "metric" in vars(s)), "ner_f1")

    @property
    def label_pairs(self) -> tuple[str, ...]:
        """The value of `coverage.labels`, from whichever section in use has it or a copy."""
        holders = (name.partition(".")[0] for name in ("coverage.labels", *COPIES))
        return next((getattr(self, name).labels for name in holders if self.uses(name)), ())

    @property
    def rule(self) -> TextRule:
        is_loose = bool(self.matcher and self.matcher.loose)
        return TextRule(self.data.lowercase, self.data.text_rule, is_loose)

    @property
    def is_oracle(self) -> bool:
        return bool(self.coverage or (self.gazetteer and self.gazetteer.oracle))

    @property
    def has_partials(self) -> bool:
        return any(section.needs_partials for section in self.sections())

    @property
    def match_dropout(self) -> float:
        """The chance that a match is hidden, each time that its sentence is trained on."""
        kept = 1 - self.matcher.dropout if self.matcher else 1
        if self.coverage and self.coverage.dynamic:
            kept *= (self.coverage.percent or 0) / 100
        return 1 - kept


SECTIONS: dict[str, type[Section]] = {
    name: cast(type[Section], (*get_args(field.annotation), field.annotation)[0])
    for name, field in TrialConfig.model_fields.items()
    if name != "fusion"
}
"""The class that validates each section. Registering a plugin with settings adds one."""
