"""Drawing and writing figures, such as the map of the gazetteer's tags (the paper's Figure 3).

matplotlib is imported only when a figure is drawn.
"""

from __future__ import annotations

import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gemnet.core.files import replacing
from gemnet.core.keys import digest
from gemnet.report.examples import insights
from gemnet.report.files import file_name
from gemnet.report.record import Record
from gemnet.report.study import Plot, SavedFigure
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


TAG_VECTORS = "tag-vectors"
MIN_TAGS, MAX_TAGS = 4, 61


def draw_figures(kinds: Mapping[str, Iterable[Plot]], folder: Path) -> list[SavedFigure]:
    """Write the plots of each kind into `folder`, and delete the outdated ones of those kinds."""
    drawn = []
    for kind, plots in kinds.items():
        for plot in plots:
            entry = plot.results[0].entry
            key = digest(plot.title, entry.config_key, entry.test_digest)
            path = folder / f"{kind}-{file_name(plot.title, key)}.png"
            save_figure(plot.figure, path)
            drawn.append(SavedFigure(kind, plot.title, path, plot.results))
        for outdated in set(folder.glob(f"{kind}-*-??????.png")) - {one.path for one in drawn}:
            outdated.unlink()
    return drawn


def tag_maps(record: Record) -> Iterator[Plot]:
    """Plot the gazetteer tags' vectors for the best model of each corpus and encoder."""
    for _, result, insight in insights(record, gated=False):
        if MIN_TAGS <= len(insight.tag_vectors) <= MAX_TAGS:
            title = title_of(result.entry)
            yield Plot(title, _tag_map(insight.tag_vectors, title), [result])


def _tag_map(vectors: dict[str, list[float]], title: str) -> Figure:
    from sklearn.manifold import TSNE  # Takes seconds to load.

    # The usual perplexity of 30 is more than there are tags.
    tsne = TSNE(perplexity=min(3, len(vectors) - 2), method="exact", init="random", random_state=0)
    points = tsne.fit_transform(np.array(list(vectors.values())))
    types = list(dict.fromkeys(tag[2:] for tag in vectors))
    figure = titled_figure(f"t-SNE of each gazetteer tag's learned vector: {title}", (6.5, 4.6))
    axes = figure.subplots()
    for tag, point in zip(vectors, points, strict=True):
        colour = "grey" if tag == "O" else f"C{types.index(tag[2:]) % 10}"
        axes.scatter(*point, color=colour, marker="s" if tag.startswith("I-") else "o")
        axes.annotate(tag, point, (5, 3), textcoords="offset points", parse_math=False, fontsize=9)
    axes.set(xticks=[], yticks=[])
    axes.margins(0.12)
    return figure
