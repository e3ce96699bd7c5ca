"""`--vary KEY=A,B`: crossing a study with the values of any setting.

Each cell is made once for each point of the grid, as if that point had been given with `--set`.
Cells that turn out to be the same training are then merged, so an arm that does not use a key
trains once.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import NamedTuple

from gemnet.config.layers import Assignment, Settings, as_typed, parse_value, source_of
from gemnet.config.schema import READ_WITH
from gemnet.core.errors import InputError, excerpt
from gemnet.inputs.encoders import BILSTM
from gemnet.studies.cell import Cell
from gemnet.tracking.manifest import Axis

MAX_POINTS = 1_000
_FIXED = (*READ_WITH, "gazetteer.oracle", "scoring.")
"""The settings that say what the input files are, or how they are read for the whole study."""


class Point(NamedTuple):
    """One combination of the varied values, and the study's settings with those values."""

    values: dict[str, Axis]
    settings: Settings


def grid_points(options: Sequence[str], settings: Settings) -> list[Point]:
    """Return every combination of the `--vary` options. With no option, there is one point."""
    grid: dict[str, dict[Axis, Assignment]] = {}
    for option in options:
        first, *_ = assignments = _parse(option)
        if first.name.startswith(_FIXED):
            raise InputError(f"{first.source}: {first.name} cannot vary. Give it with --set.")
        if first.name in grid:
            raise InputError(f"{first.source}: {first.name} is varied twice. Give it once.")
        settings.refuse_option(first.name, "--vary")
        grid[first.name] = {_checked(item, settings): item for item in assignments}
        if len(grid[first.name]) < 2:
            raise InputError(f"{first.source}: give two different values or more, or use --set.")
    if (size := prod(map(len, grid.values()))) > MAX_POINTS:
        raise InputError(
            f"--vary: {size:,} combinations pass the limit of {MAX_POINTS:,}. "
            "Give fewer values, or run 'gemnet sweep search'."
        )
    points = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return [
        Point(point, settings.plus(*(grid[name][value] for name, value in point.items())))
        for point in points
    ]


def _parse(option: str) -> list[Assignment]:
    source = source_of("--vary", option)
    name, _, text = option.partition("=")
    if "." not in name or not text.strip():
        raise InputError(f"{source}: write it as section.key=A,B, such as cgr.hidden=32,128.")
    problem = f"{excerpt(text)} is not a list of values, such as 32,128."
    values = parse_value(f"[{text}]", source, problem)
    if not (values and isinstance(values, list)):
        raise InputError(f"{source}: {problem}")
    return [Assignment.of(name.strip(), value, source) for value in values]


def _checked(item: Assignment, settings: Settings) -> Axis:
    """Validate a value, and return it as a table shows it."""
    value = getattr(settings.plus(item).all_sections(BILSTM, "none")[item.section], item.key)
    return value if isinstance(value, Axis) else as_typed(value)


def without_repeats(cells: Iterable[Cell]) -> list[Cell]:
    """Merge the cells that are the same at several points, and keep the values that they share."""
    kept: dict[object, Cell] = {}
    varied: dict[str, Axis] = {}
    for cell in cells:
        varied |= cell.point
        key = cell.corpus.name, cell.trial(1).spec.evaluation_key, *cell.axes.items()
        if (first := kept.setdefault(key, cell)) is not cell:
            shared = {name: v for name, v in first.point.items() if cell.point[name] == v}
            kept[key] = replace(first, point=shared)
    for name in varied:
        if not any(name in cell.point for cell in kept.values()):
            raise InputError(
                f"--vary {name}: none of these encoders and arms uses it. "
                "Add one that does, or leave the option out."
            )
    return list(kept.values())
