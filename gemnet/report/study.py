"""`StudyReport`: what a study adds to the tables, the figures, the terminal and the page."""

from collections.abc import Callable, Iterable, Mapping, Sequence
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
"""The prefix of the table name of a user's own study."""


@dataclass(frozen=True)
class StudyView:
    """What a study's report is given to work from."""

    name: str
    results: Sequence[Result]
    """The results of this study alone."""
    record: Record
    comparisons: Sequence[Comparison]
    out: Path


@dataclass(frozen=True)
class Plot:
    title: str
    figure: "Figure"
    results: Sequence[Result]


@dataclass(frozen=True)
class SavedFigure:
    """A figure that has been written to a file."""

    kind: str
    title: str
    path: Path
    results: Sequence[Result]


@dataclass(frozen=True)
class PageSection:
    """A section of the page. It is left out if it has no table and no figure."""

    title: str
    text: str
    tables: Mapping[str, str | None] = field(default_factory=dict)
    """Maps each table's name to a heading to fold it under, or to None to show it open."""
    figures: str = ""
    """The kind of figures that it shows."""
    pooled: bool = False
    """Whether its tables of gains show only each pair's last row: all its test sets together."""
    gates: bool = False
    caveats: Callable[[Record], Iterable[str]] = lambda record: ()
    """Gives the warnings to show above its tables."""


@dataclass(frozen=True)
class StudyReport:
    tables: Callable[[StudyView], dict[str, pd.DataFrame]] = lambda view: {}
    show: Callable[[StudyView, Console], None] = lambda view, console: None
    """Prints its results in the terminal."""
    figures: Callable[[StudyView], Iterable[Plot]] | None = None
    files: Callable[[StudyView], Iterable[SavedFigure]] = lambda view: ()
    """Writes any other files on every rebuild, and returns the images among them."""
    sections: Sequence[PageSection] = ()
    leads: bool = False
    """Whether its sections come before those on significance and the paper."""
    competes: bool = True
    """Whether its trials are models to compare and to choose from."""
    shows_gains: bool = True
    has_grid: bool = False
    """Whether `scores.csv` gives its scores at each test coverage."""
    command: SweepCommand | None = None
    """The command that runs it, if the report may suggest running that again."""
