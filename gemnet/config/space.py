"""A search space: a config file whose values are ranges and lists of choices."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from gemnet.config.layers import Assignment, Settings, as_typed, read_assignments
from gemnet.config.schema import READ_WITH
from gemnet.core.errors import InputError

SPACES = {path.stem: path for path in Path(__file__).with_name("spaces").glob("*.yaml")}

Value = bool | int | float | str | None

# These settings define the task. A search over them would only find the easiest task.
_NOT_SEARCHED = (
    "data.lowercase",
    *READ_WITH,
    "gazetteer.oracle",
    "train.fraction",
)
_NOT_SEARCHED_SECTIONS = ("coverage", "scoring")  # They change dev, so scores would not compare.
# A value of 1 turns these sections off. They can be searched even if they are off now.
_SWITCHES = ("augment.times", "context.sentences")
_REMEDY = "Write {low: 1, high: 3}, with log: true for a rate, or choices as [a, b]."


class Range(BaseModel, frozen=True):
    """A range to search, including both ends. If both are integers, so are its values."""

    low: int | float
    high: int | float
    log: bool = False


Space = dict[str, Range | list[Value]]
"""The range or the choices for each searched setting, by `section.key`."""


def describe(values: Range | list[Value]) -> str:
    """Format a range or a list of choices for a table."""
    if isinstance(values, list):
        return ", ".join(map(as_typed, values))
    return f"{values.low:g} to {values.high:g}{' (log)' if values.log else ''}"


def read_space(path: Path) -> list[Assignment]:
    """Read a search space's file, and refuse settings and values that cannot be searched."""
    assignments = read_assignments(path)
    for item in assignments:
        if item.name in _NOT_SEARCHED or item.section in _NOT_SEARCHED_SECTIONS:
            raise InputError(f"{path}: {item.name} cannot be searched. Give it with --set.")
        keys = set(item.value) if isinstance(item.value, dict) else None
        is_range = keys is not None and {"low", "high"} <= keys <= {"low", "high", "log"}
        if not is_range and not (isinstance(item.value, list) and item.value):
            raise InputError(f"{path}: {item.name} cannot be {item.value!r}. {_REMEDY}")
    return assignments


def space_for(items: Sequence[Assignment], settings: Settings, kind: str, arm: str) -> Space:
    """Return the part of a space that this encoder and arm use, without keys fixed by `--set`."""
    config = settings.resolve(kind, arm)
    fixed = {item.name for item in settings.overrides if item.is_option}

    def checked(item: Assignment, value: object) -> Value:
        changed = settings.plus(replace(item, value=value, when="")).with_all_sections(kind, arm)
        return getattr(getattr(changed, item.section), item.key)

    switched = {item.section for item in items if item.name in _SWITCHES}
    space: Space = {}
    for item in items:
        if item.when not in ("", kind, arm) or item.name in fixed:
            continue
        if not config.uses(item.section) and item.section not in switched:
            continue
        if isinstance(item.value, dict):
            low, high = (checked(item, item.value[end]) for end in ("low", "high"))
            space[item.name] = _range(item, low, high, item.value.get("log", False))
        elif isinstance(item.value, list):
            space[item.name] = list(dict.fromkeys(checked(item, value) for value in item.value))
    return dict(sorted(space.items()))


def _range(item: Assignment, low: Value, high: Value, log: object) -> Range:
    if isinstance(low, bool | str | None) or isinstance(high, bool | str | None):
        problem = "its ends are not numbers. List the choices, as [a, b]"
    elif low > high:
        problem = "low is above high. Swap them"
    elif not isinstance(log, bool):
        problem = "log is not true or false. Write one of those"
    elif log and low <= 0:
        problem = "a log range cannot reach 0. Raise low"
    else:
        return Range(low=low, high=high, log=log)
    raise InputError(f"{item.source}: {item.name} cannot be {item.value!r}: {problem}.")
