"""Writing the studies' figures, and the map of the gazetteer's tags (the paper's Figure 3)."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gemnet.core.keys import digest
from gemnet.report.examples import insights
from gemnet.report.files import file_name
from gemnet.report.plotting import save_figure, title_of, titled_figure
from gemnet.report.record import Record
from gemnet.report.study import Drawn, Plot, StudyReport, StudyView

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TAG_VECTORS = "tag-vectors"
MIN_TAGS, MAX_TAGS = 4, 61


def draw_figures(
    record: Record, studies: Sequence[tuple[StudyReport, StudyView]], folder: Path
) -> list[Drawn]:
    """A study's figures are of the kind that has its name."""
    kinds = {view.name: report.figures(view) for report, view in studies if report.figures}
    drawn = []
    for kind, plots in {**kinds, TAG_VECTORS: _tag_maps(record)}.items():
        for plot in plots:
            entry = plot.results[0].entry
            key = digest(plot.title, entry.config_key, entry.test_digest)
            path = folder / f"{kind}-{file_name(plot.title, key)}.png"
            save_figure(plot.figure, path)
            drawn.append(Drawn(kind, plot.title, path, plot.results))
        for outdated in set(folder.glob(f"{kind}-*-??????.png")) - {one.path for one in drawn}:
            outdated.unlink()
    return drawn


def _tag_maps(record: Record) -> Iterator[Plot]:
    for _, result, insight in insights(record, gated=False):
        if MIN_TAGS <= len(insight.tag_vectors) <= MAX_TAGS:
            title = title_of(result.entry)
            yield Plot(title, _tag_map(insight.tag_vectors, title), [result])


def _tag_map(vectors: dict[str, list[float]], title: str) -> "Figure":
    from sklearn.manifold import TSNE  # Takes seconds to load.

    # The usual perplexity of 30 is more than there are tags.
    tsne = TSNE(perplexity=min(3, len(vectors) - 2), method="exact", init="random", random_state=0)
    points = tsne.fit_transform(np.array(list(vectors.values())))
    types = list(dict.fromkeys(tag[2:] for tag in vectors))
    figure = titled_figure(f"t-SNE of the mean CGR of each gazetteer tag: {title}", (6.5, 4.6))
    axes = figure.subplots()
    for tag, point in zip(vectors, points, strict=True):
        colour = "grey" if tag == "O" else f"C{types.index(tag[2:]) % 10}"
        axes.scatter(*point, color=colour, marker="s" if tag.startswith("I-") else "o")
        axes.annotate(tag, point, (5, 3), textcoords="offset points", parse_math=False, fontsize=9)
    axes.set(xticks=[], yticks=[])
    axes.margins(0.12)
    return figure
