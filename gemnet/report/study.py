"""A study's part in the tables, the figures, the terminal and the page."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from rich.console import Console

from gemnet.report.comparisons import Comparison
from gemnet.report.record import Record, SweepCommand
from gemnet.tracking.results import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OWN_STUDY = "study_"
"""Starts the name of the table of a user's own study."""


@dataclass(frozen=True)
class StudyView:
    name: str
    results: Sequence[Result]
    """The study's own."""
    record: Record
    comparisons: Sequence[Comparison]
    out: Path


@dataclass(frozen=True)
class Plot:
    title: str
    figure: "Figure"
    results: Sequence[Result]


@dataclass(frozen=True)
class Drawn:
    kind: str
    title: str
    path: Path
    results: Sequence[Result]


@dataclass(frozen=True)
class PageSection:
    """Of the page. One with no table and no figure is left out."""

    title: str
    text: str
    tables: Mapping[str, str | None] = field(default_factory=dict)
    """By name. One that has a heading here is folded under it."""
    figures: str = ""
    """The kind that it shows."""
    whole: Collection[str] = ()
    """The tables that keep their costs and macro-F1."""
    gates: bool = False


@dataclass(frozen=True)
class StudyReport:
    tables: Callable[[StudyView], dict[str, pd.DataFrame]] = lambda view: {}
    show: Callable[[StudyView, Console], None] = lambda view, console: None
    """In the terminal."""
    figures: Callable[[StudyView], Iterable[Plot]] | None = None
    files: Callable[[StudyView], Iterable[Drawn]] = lambda view: ()
    """Writes what else it leaves, with every rebuild, and gives the images among it."""
    sections: Sequence[PageSection] = ()
    leads: bool = False
    """Its sections come before those on significance and the paper."""
    competes: bool = True
    """Its trials are models to compare and to choose from."""
    shows_gains: bool = True
    has_grid: bool = False
    """Its rows of `scores.csv` are by test coverage."""
    command: SweepCommand | None = None
    """The command that runs it, if the report may suggest running that again."""
