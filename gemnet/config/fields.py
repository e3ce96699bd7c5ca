"""The kinds of value that a setting may have, and the base class of a section of settings."""

from typing import Annotated, ClassVar, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from gemnet.data.sentence import type_key


def refuse_bool(value: object) -> object:
    """Refuse true and false where a number is expected. Pydantic would read them as 1 and 0."""
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


Count = Annotated[int, BeforeValidator(refuse_bool), Field(ge=1)]
Whole = Annotated[int, BeforeValidator(refuse_bool), Field(ge=0)]
Width = Annotated[Count, Field(le=16_384)]
Number = Annotated[float, BeforeValidator(refuse_bool), Field(ge=0, allow_inf_nan=False)]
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


class Section(BaseModel):
    """A group of settings, such as `train`. An extension's section may override the members."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    needs: ClassVar[str] = ""
    """Another section, without which this one has no effect."""
    passes: ClassVar[dict[str, float]] = {}
    """The phases that it adds before training, each with its cost in epochs."""

    @property
    def reads_log(self) -> bool:
        """Whether it makes a trial read the `--unlabelled` log."""
        return False

    @property
    def needs_partials(self) -> bool:
        """Whether the gazetteer must count the words of its names, for partial matches."""
        return False

    def planned_epochs(self, epochs: int) -> int:
        """Adjust the number of epochs that a trial is expected to run. By default, keep it."""
        return epochs


class PluginSettings(Section):
    """The values of a plugin's own section.

    It takes any keys, so that a config can be stored, sent and opened where the plugin is absent.
    """

    model_config = ConfigDict(extra="allow")
