"""Rebuilding every table and figure from a store, with no training."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import pandas as pd
from rich.console import Console

from gemnet.report.ablation import by_config
from gemnet.report.advice import advice_table
from gemnet.report.breakdowns import alarms_table, cost_table, per_name_table, per_type_table
from gemnet.report.choosing import Choice, choices, dev_sets_table
from gemnet.report.comparisons import Comparison, compare, significance_table
from gemnet.report.contrasts import Contrast, contrasts_table, find_contrasts, verdicts_in
from gemnet.report.errors import COLUMNS, Errors, error_tables, errors_of
from gemnet.report.examples import examples_table, gate_table
from gemnet.report.figures import TAG_VECTORS, draw_figures, tag_maps
from gemnet.report.files import SUFFIXES, write_rows, write_table
from gemnet.report.grid import GRID, grid_plots, with_varied_beside_config
from gemnet.report.latex import Context
from gemnet.report.paper import paper_table
from gemnet.report.presentation import lists_configs
from gemnet.report.record import Record
from gemnet.report.scores import scores_table
from gemnet.report.statistics import statistics_tables
from gemnet.report.study import OWN_STUDY, SavedFigure, StudyReport, StudyView
from gemnet.report.terminal import print_contrasts, print_gains, print_line
from gemnet.tracking.results import Result, read_profiles, read_results, read_searches
from gemnet.tracking.store import Store

MAX_SENTENCES_FOR_ERRORS = 100_000
"""Above this size, errors are listed only when figures are drawn too, as that is slow."""


@dataclass(frozen=True)
class Rebuilt:
    record: Record
    studies: list[tuple[StudyReport, StudyView]]
    comparisons: list[Comparison]
    tables: dict[str, pd.DataFrame]
    empty_tables: set[str]
    study_of_table: dict[str, str]
    contrasts: list[Contrast]
    baseline: str | None
    """The arm that `--baseline` chose to measure the contrasts from."""
    choose_on: str | None
    choices: list[Choice]
    errors: list[Errors]
    """The errors of each corpus's chosen model."""
    figures: Sequence[SavedFigure] = ()
    """The images in the folder `figures`."""
    images: Sequence[SavedFigure] = ()
    """The images among the studies' other files."""


def read_record(store: Store, out: Path, reports: Mapping[str, StudyReport]) -> Record:
    results, outdated = read_results(store)
    aside = [name for name, report in reports.items() if not report.competes]
    profiles, searches = read_profiles(store, results), read_searches(store)
    commands = [report.command for report in reports.values() if report.command]
    return Record(store, out / "cache", results, profiles, aside, searches, outdated, commands)


def rebuild(
    store: Store,
    out: Path,
    reports: Mapping[str, StudyReport],
    *,
    figures: bool = False,
    choose_on: str | None = None,
    baseline: str | None = None,
) -> Rebuilt:
    """Write all tables into `out`, and with `figures` the figures too.

    `reports` maps the built-in studies to their reports. Any other study in the store is a user's
    own. `choose_on` is the dev set that chooses the model whose errors are listed, and `baseline`
    is the arm that the contrasts are measured from.
    """
    record = read_record(store, out, reports)
    built = tabulate(record, out, reports, figures, choose_on, baseline)
    _write(built, out / "tables")
    images = [image for report, view in built.studies for image in report.files(view)]
    if not figures:
        return replace(built, images=images)
    plots = {view.name: report.figures(view) for report, view in built.studies if report.figures}
    plots |= {GRID: grid_plots(built.studies), TAG_VECTORS: tag_maps(record)}
    return replace(built, images=images, figures=draw_figures(plots, out / "figures"))


def tabulate(
    record: Record,
    out: Path,
    reports: Mapping[str, StudyReport],
    all_errors: bool,
    choose_on: str | None = None,
    baseline: str | None = None,
) -> Rebuilt:
    """Build all tables in memory. With `all_errors`, list the errors of a large corpus too."""
    contrasts = find_contrasts(record, baseline)
    chosen, comparisons = choices(record, choose_on), compare(record)
    sizes = (max(c.best.evaluations[0].sentences.values(), default=0) for c in chosen)
    is_brief = sum(sizes) <= MAX_SENTENCES_FOR_ERRORS
    errors = list(filter(None, map(errors_of, chosen))) if all_errors or is_brief else []
    users = sorted({result.study for result in record.results} - reports.keys())
    reports = {**reports, **{name: by_config(OWN_STUDY + name) for name in users}}
    studies = [
        (report, StudyView(name, record.of_study(name), record, comparisons, out))
        for name, report in reports.items()
    ]
    baselines = {comparison.model.key: comparison.baseline for comparison in comparisons}
    of_studies = {view.name: report.tables(view) for report, view in studies}
    tables = {
        "scores": all_scores(record, reports),
        **{name: table for own in of_studies.values() for name, table in own.items()},
        "significance": significance_table(comparisons),
        "contrasts": contrasts_table(contrasts),
        "false_alarms": alarms_table(record),
        "dev_sets": dev_sets_table(record),
        "paper": paper_table(record),
        "per_type": per_type_table(record, baselines),
        "per_name": per_name_table(record, baselines),
        "examples": examples_table(record, comparisons),
        **error_tables(errors),
        "advice": advice_table(chosen),
        "gate": gate_table(record),
        "cost": cost_table(record),
        **statistics_tables(record.profiles.values()),
    }
    varied = dict.fromkeys(key for result in record.results for key in result.entry.varied)
    filled = {
        name: table if name == "scores" else with_varied_beside_config(table, varied)
        for name, table in tables.items()
        if not table.columns.empty
    }
    return Rebuilt(
        record=record,
        studies=studies,
        comparisons=comparisons,
        tables=filled,
        empty_tables=tables.keys() - filled.keys(),
        study_of_table={name: study for study, own in of_studies.items() for name in own},
        contrasts=contrasts,
        baseline=baseline,
        choose_on=choose_on,
        choices=chosen,
        errors=errors,
    )


def all_scores(record: Record, reports: Mapping[str, StudyReport]) -> pd.DataFrame:
    return scores_table(record.results, [name for name in reports if reports[name].has_grid])


def _write(built: Rebuilt, folder: Path) -> None:
    """Write the tables, and delete the files of those that have become empty."""
    chosen = built.contrasts if built.baseline else None
    axes = {name for result in built.record.results for name in result.entry.axes}
    for name, table in built.tables.items():
        study = built.study_of_table.get(name) if lists_configs(table) else None
        verdicts = verdicts_in(built.record, study, chosen) if study else {}
        write_table(table, folder, name, Context(axes, verdicts, built.baseline))
    own = {path.stem for path in folder.glob(f"{OWN_STUDY}*.csv")}
    for name in (own | built.empty_tables) - built.tables.keys():
        for suffix in SUFFIXES:
            (folder / f"{name}{suffix}").unlink(missing_ok=True)
    if built.errors:
        rows = chain.from_iterable(errors.rows() for errors in built.errors)
        write_rows(COLUMNS, rows, folder / "errors.csv")
    else:
        (folder / "errors.csv").unlink(missing_ok=True)


def print_rebuilt(
    rebuilt: Rebuilt, out: Path, console: Console, shown: Callable[[Result], bool] | None = None
) -> None:
    """Print each study's results and gains. `shown` selects which results to print."""
    results, with_gains = list(filter(shown, rebuilt.record.results)), set[str]()
    studies = {view.name: (report, view) for report, view in rebuilt.studies}
    for name in dict.fromkeys(result.study for result in results):
        report, view = studies[name]
        view = replace(view, results=[result for result in results if result.study == name])
        report.show(view, console)
        if report.shows_gains:
            with_gains |= {result.entry.config_key for result in view.results}
    print_gains([c for c in rebuilt.comparisons if c.model.entry.config_key in with_gains], console)
    printed = {(result.study, result.entry.config_key) for result in results}
    pairs = [c for c in rebuilt.contrasts if (c.model.study, c.model.entry.config_key) in printed]
    print_contrasts(pairs, rebuilt.baseline, console)
    if rebuilt.record.outdated:
        print_line(
            f"\n{rebuilt.record.outdated} trial(s) used other versions of the input files, and are "
            "left out of the tables. Their runs stay in MLflow.",
            console,
        )
    names = ", ".join(rebuilt.tables)
    print_line(f"\nTables, as CSV, Markdown and LaTeX in {out / 'tables'}: {names}", console)
    if rebuilt.figures:
        print_line(f"Figures: {', '.join(str(drawn.path) for drawn in rebuilt.figures)}", console)
