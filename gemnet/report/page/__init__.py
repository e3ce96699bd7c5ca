"""Writing `report.html`, one page that needs no other file, no network and no script."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from gemnet import __version__
from gemnet.core.files import replacing
from gemnet.report.advice import advised_model
from gemnet.report.answer import answers, commands, span
from gemnet.report.answer.names import counted, name_of
from gemnet.report.answer.outlook import Step, after_stop, left_by_budget
from gemnet.report.choosing import Choice
from gemnet.report.comparisons import ONE_SEED, pooled_rows
from gemnet.report.examples import insights
from gemnet.report.page import layout
from gemnet.report.page.errors import ErrorsView
from gemnet.report.page.plot import gain_plot
from gemnet.report.presentation import blocks_of, split_spread, without_details
from gemnet.report.study import OWN_STUDY, PageSection
from gemnet.report.summary import run_ids
from gemnet.report.tables import Rebuilt
from gemnet.tracking.results import Result
from gemnet.tracking.store import Store

LOCAL_UI = "http://127.0.0.1:5000"
"""Where `gemnet ui` serves by default."""
ERROR_EXAMPLES = 40
"""How many errors of each kind the page shows, over all corpora together."""
MAX_GATES = 4

_HERE = Path(__file__).parent
_ENDED = ("finished", "pruned")


def write_page(rebuilt: Rebuilt, out: Path) -> Path:
    record = rebuilt.record
    runs: dict[str, list[Result]] = {}
    for result in record.results:
        runs.setdefault(result.run_id or result.entry.trial_key, []).append(result)
    examples = max(2, ERROR_EXAMPLES // max(1, len(rebuilt.errors)))
    left = left_by_budget(record.results)
    unfinished = ([r for r in results if r.status not in _ENDED] for results in runs.values())
    page = _template().render(
        version=__version__,
        answers=answers(record, rebuilt.comparisons, rebuilt.choose_on),
        stop=after_stop(record, None, left) if left and not rebuilt.choices else None,
        errors=[ErrorsView(errors, examples) for errors in rebuilt.errors],
        sections=list(_sections(rebuilt, out)),
        steps=steps_by_table(rebuilt),
        on_store=partial(commands.on_store, record),
        runs=runs,
        runs_table=_runs_table(runs),
        numbers={run_id: number for number, run_id in enumerate(runs, start=1)},
        run_pages=_run_pages(record.store),
        is_local=record.store.file is not None,
        unfinished=[results[0] for results in unfinished if results],
        outdated=record.outdated,
    )
    with replacing(path := out / "report.html") as aside:
        aside.write_text(page, encoding="utf-8")
    return path


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    functions = (blocks_of, counted, gain_plot, name_of, span, layout.width_of)
    tables = (layout.screenfuls, layout.card_width, layout.with_footnotes, split_spread)
    environment.globals |= {function.__name__: function for function in (*functions, *tables)}
    environment.globals["LONG_TEXT"] = layout.LONG_TEXT
    environment.filters |= {"whole": layout.whole_words, "spread_width": layout.spread_width}
    return environment.get_template("page.html.jinja")


def _run_pages(store: Store) -> str:
    """Return the address of a run's page in MLflow, up to where the run's id goes."""
    server = LOCAL_UI if store.file else store.name.rstrip("/")
    return f"{server}/#/experiments/{store.experiment_id}/runs/"


def _runs_table(runs: dict[str, list[Result]]) -> pd.DataFrame:
    rows = []
    for number, results in enumerate(runs.values(), start=1):
        first = results[0]
        status = ", ".join(dict.fromkeys(result.status for result in results))
        rows.append(
            {
                "run": number,
                "MLflow run id": first.run_id,
                "corpus": first.entry.data,
                "trial": first.entry.name,
                "state": f"{status}: {first.error}" if first.error else status,
                "studies": ", ".join(dict.fromkeys(result.study for result in results)),
                "config": first.entry.config,
                "code digest": first.run.data.tags.get("code.digest") if first.run else None,
            }
        )
    return pd.DataFrame(rows)


def _plan(rebuilt: Rebuilt) -> list[PageSection]:
    stored = yaml.safe_load((_HERE / "sections.yaml").read_text(encoding="utf-8"))
    reports = [report for report, _ in rebuilt.studies]
    users = dict.fromkeys(name for name in rebuilt.tables if name.startswith(OWN_STUDY))
    return [
        *(section for report in reports if report.leads for section in report.sections),
        *(PageSection(**section) for section in stored["after_leading_studies"]),
        *(section for report in reports if not report.leads for section in report.sections),
        PageSection("Your studies", "Experiments that you ran with gemnet.Study in Python.", users),
        *(PageSection(**section) for section in stored["after_all_studies"]),
    ]


def _sections(rebuilt: Rebuilt, out: Path) -> Iterator[dict[str, Any]]:
    figures = [*rebuilt.figures, *rebuilt.images]
    images = layout.embedded(figures)
    places = {
        result.run_id: place
        for choice in rebuilt.choices
        for place, model in enumerate(choice.ranked)
        for result in model.finished
    }
    for section in _plan(rebuilt):
        parts = {
            "tables": [
                {"name": name, "fold": fold, "rows": len(table), "shown": len(shown)}
                | {"blocks": blocks_of(without_details(shown))}
                for name, fold in section.tables.items()
                if (table := rebuilt.tables.get(name)) is not None
                for rows in [pooled_rows(table) if section.pooled else table]
                for shown in [layout.shortened(rows, places)]
            ],
            "figures": [
                {"title": drawn.title, "png": images.get(drawn.path)}
                | {"file": os.path.relpath(drawn.path, out), "runs": run_ids(drawn.results).split()}
                for drawn in figures
                if drawn.kind == section.figures
            ],
            "gates": insights(rebuilt.record, gated=True)[:MAX_GATES] if section.gates else [],
        }
        has_one_seed = "significance" in section.tables and any(
            comparison.seeds == 1 for comparison in rebuilt.comparisons
        )
        if any(parts.values()):
            caveats = [*([ONE_SEED] if has_one_seed else []), *section.caveats(rebuilt.record)]
            yield {"title": section.title, "text": section.text, "caveats": caveats} | parts


def steps_by_table(rebuilt: Rebuilt) -> dict[str, list[Step]]:
    """Return the steps to show with a table, by the table's name."""
    choose = commands.on_store(rebuilt.record, "report", "--choose-on", "SET")
    return {
        "advice": list(_advice(rebuilt.choices)),
        "dev_sets": [Step("To choose on one of them", choose)],
    }


def _advice(choices: Sequence[Choice]) -> Iterator[Step]:
    """Yield the commands that run `gemnet advise` on each advised model, in a folder of its own."""
    advised = [(choice, model) for choice in choices if (model := advised_model(choice))]
    for number, (choice, model) in enumerate(advised, start=1):
        suffix, corpus = (f"-{number}", f" of {model.entry.data}") if advised[1:] else ("", "")
        folder = f"advised-model{suffix}"
        yield Step(f"Save the model{corpus}", commands.export(choice, model, folder))
        words = ["advise", folder, "--save", f"advice{suffix}"]
        yield Step("Then test each name", commands.on_store(choice.record, *words))
