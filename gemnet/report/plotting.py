"""What all figures share. matplotlib loads only when one is drawn."""

from __future__ import annotations

import math
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gemnet.core.files import replacing
from gemnet.tracking.manifest import Entry

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DPI = 130


def titled_figure(title: str, size: tuple[float, float]) -> Figure:
    from matplotlib.figure import Figure

    figure = Figure(size, layout="constrained")
    figure.suptitle(textwrap.fill(title, int(11 * size[0])), parse_math=False)
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as aside, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A data folder's name in another script.
        figure.savefig(aside, format="png", dpi=DPI)


def title_of(entry: Entry) -> str:
    return f"{entry.data} {entry.short_encoder} {entry.arm}{' (oracle)' if entry.oracle else ''}"


def panels_of(
    title: str, sets: Sequence[str], size: tuple[float, float]
) -> tuple[Figure, list[Axes]]:
    columns = min(len(sets), 2 if len(sets) == 4 else 3)
    rows = math.ceil(len(sets) / columns)
    figure = titled_figure(title, (max(6.5, columns * size[0]), rows * size[1] + 0.9))
    panels = [figure.add_subplot(rows, columns, at + 1) for at in range(len(sets))]
    for axes, name in zip(panels, sets, strict=True):
        axes.set_title(name, parse_math=False, fontsize=11)
    return figure, panels
