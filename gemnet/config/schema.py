"""Every setting and its legal values. The values themselves are in `presets/`.

Trial keys leave out fields that are at their default here. So a new field takes as its default
the behaviour from before it existed, and stored trials then keep their keys.
"""

from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
)

from gemnet.data.sentence import type_key
from gemnet.data.text import TextRule, Version
from gemnet.gazetteer.matcher import Overlaps


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


Count = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=1)]
Width = Annotated[Count, Field(le=16_384)]
Number = Annotated[float, BeforeValidator(_not_a_flag), Field(ge=0, allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(lt=1)]
Chance = Annotated[Number, Field(le=1)]
Activation = Literal["linear", "tanh", "relu"]
Precision = Literal["auto", "fp32", "bf16"]
AUTO = "auto"


def _count_or_auto(value: object, as_count: ValidatorFunctionWrapHandler) -> object:
    if str(value).strip().lower() == AUTO:
        return AUTO
    try:
        return as_count(value)
    except ValidationError:
        raise ValueError(f"Give a whole number from 1, or {AUTO}") from None


CountOrAuto = Annotated[Count | Literal["auto"], WrapValidator(_count_or_auto)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class DataSettings(Section):
    lowercase: bool
    exclude_domains: tuple[str, ...]
    text_rule: Annotated[Version, BeforeValidator(_not_a_flag)] = 1

    @field_validator("exclude_domains", mode="before")
    @classmethod
    def _as_sorted_list(cls, value: object) -> object:
        if isinstance(value, str):
            value = [domain.strip() for domain in value.split(",")]
        return sorted(set(map(str, value))) if isinstance(value, list) else value


class ScoringSettings(Section):
    """No trial keeps it: it reaches a key through the split that it applies to."""

    unmarked: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    @field_validator("unmarked", "labels", mode="before")
    @classmethod
    def _as_sorted_types(cls, value: object) -> object:
        items = value.split(",") if isinstance(value, str) else value
        return sorted({type_key(str(item)) for item in items}) if isinstance(items, list) else value


class GazetteerSettings(Section):
    oracle: bool


class MatcherSettings(Section):
    overlaps: Overlaps
    dropout: Share = 0
    max_coverage: Annotated[Positive, Field(le=1)] = 1
    loose: bool = False


def _as_sorted_pairs(value: object) -> object:
    if isinstance(value, dict):
        value = [f"{type_}={label}" for type_, label in value.items()]
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return value
    pairs = [[side.strip() for side in str(item).split("=", 1)] for item in items]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise ValueError("Write pairs of a type and a label, as [PER=person,LOC=location]")
    return sorted({f"{type_key(type_)}={label}" for type_, label in pairs})


Pairs = Annotated[tuple[str, ...], BeforeValidator(_as_sorted_pairs)]


class CoverageSettings(Section):
    """With a `percent`, each split gets an oracle gazetteer in place of the real one."""

    percent: Annotated[Number, Field(le=100)] | None = None
    dynamic: bool = False
    labels: Pairs = ()


class AugmentSettings(Section):
    times: Annotated[Count, Field(le=100)]


class ContextSettings(Section):
    sentences: Annotated[Count, Field(le=1_000)]
    pieces: Annotated[Count, Field(le=16_384)]
    shuffled: bool


class AceSettings(Section):
    """The search for the BiLSTM's inputs. `random` and `all` are controls, at the same budget."""

    search: Literal["controller", "random", "all"] | None
    episodes: Annotated[Count, Field(le=1_000)]
    metric: Literal["ner_f1", "macro_f1"]
    rate: Positive
    momentum: Share
    discount: Annotated[Number, Field(le=1)]


class RobustSettings(Section):
    partial: bool
    glance: Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0, le=4_096)]
    queries: Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0, le=1_000_000)]
    listed: Annotated[Number, Field(le=1)]
    cropped: Number
    random: Number
    hidden: Annotated[Number, Field(le=1)]
    blackout: Share
    word_loss: Number
    labels: Pairs = ()
    """A copy of `coverage.labels`, since that section is not in this arm's key."""


class AdaptSettings(Section):
    """A last stage on a log that the model has labelled itself. Limits are of name-likeness."""

    epochs: Count
    batch_size: Count
    rate: Positive
    queries: Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0)]
    empty: bool
    listed_word: Chance
    listed_phrase: Chance
    unlisted: Chance
    outside: Chance
    hidden: Chance
    confidence: Chance


class WordSettings(Section):
    """The inputs of the BiLSTM and of the sub-tagger."""

    dim: Width
    unknown_rate: Share
    char_dim: Width
    char_filters: Width
    char_width: Annotated[Count, Field(le=15)]


class BiLstmSettings(Section):
    hidden: Width
    dropout: Share


class TransformerSettings(Section):
    max_pieces: Annotated[Count, Field(ge=8)]
    train_embeddings: bool
    compile: bool = False
    dropout: Share


class CgrSettings(Section):
    dim: Width
    activation: Activation
    hidden: Width
    dropout: Share


class GateSettings(Section):
    per_dimension: bool


class FeedForwardSettings(Section):
    layers: Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0, le=16)]
    dim: Width
    activation: Activation


class DecoderSettings(Section):
    transitions: bool


class SubTaggerSettings(Section):
    names: Count | None
    max_span: Count | None
    hidden: Width
    layers: Annotated[Count, Field(le=16)]
    epochs: Count
    batch_size: Count
    lr: Positive


class StageSettings(Section):
    epochs: CountOrAuto
    min_updates: Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0)]
    optimizer: Literal["adam", "adamw", "bert_adam", "sgd"]
    lr: Positive
    crf_lr: Positive | None
    weight_decay: Number
    schedule: Literal["constant", "linear", "plateau"]
    warmup: Share


class TrainSettings(StageSettings):
    head_lr: Positive | None
    batch_size: CountOrAuto
    max_grad_norm: Positive
    patience: Count
    fraction: Annotated[Positive, Field(le=1)]
    precision: Precision
    deterministic: bool = False


class TrialConfig(Section):
    """What one trial trains. A section that its arm and encoder do not use is None."""

    fusion: str
    """A key of `FUSIONS`, or a plugin's name and digest."""
    data: DataSettings
    scoring: ScoringSettings | None = None
    gazetteer: GazetteerSettings | None = None
    matcher: MatcherSettings | None = None
    coverage: CoverageSettings | None = None
    augment: AugmentSettings | None = None
    context: ContextSettings | None = None
    ace: AceSettings | None = None
    robust: RobustSettings | None = None
    adapt: AdaptSettings | None = None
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

    @property
    def rule(self) -> TextRule:
        is_loose = bool(self.matcher and self.matcher.loose)
        return TextRule(self.data.lowercase, self.data.text_rule, is_loose)

    @property
    def is_oracle(self) -> bool:
        return bool(self.coverage or (self.gazetteer and self.gazetteer.oracle))

    @property
    def has_partials(self) -> bool:
        return bool(self.robust and self.robust.partial)

    @property
    def match_dropout(self) -> float:
        """The chance that a match is hidden, each time that its sentence is trained on."""
        kept = 1 - self.matcher.dropout if self.matcher else 1
        if self.coverage and self.coverage.dynamic:
            kept *= (self.coverage.percent or 0) / 100
        return 1 - kept


SECTIONS: dict[str, type[Section]] = {
    "data": DataSettings,
    "scoring": ScoringSettings,
    "gazetteer": GazetteerSettings,
    "matcher": MatcherSettings,
    "coverage": CoverageSettings,
    "augment": AugmentSettings,
    "context": ContextSettings,
    "ace": AceSettings,
    "robust": RobustSettings,
    "adapt": AdaptSettings,
    "words": WordSettings,
    "bilstm": BiLstmSettings,
    "transformer": TransformerSettings,
    "cgr": CgrSettings,
    "gate": GateSettings,
    "subtagger": SubTaggerSettings,
    "feedforward": FeedForwardSettings,
    "decoder": DecoderSettings,
    "stage1": StageSettings,
    "train": TrainSettings,
}
