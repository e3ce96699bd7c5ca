"""`report.html`: one page that needs no other file, no network and no script."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from gemnet import __version__
from gemnet.report.answer import answers
from gemnet.report.comparisons import ONE_SEED
from gemnet.report.examples import insights
from gemnet.report.presentation import Block, blocks_of
from gemnet.report.summary import run_ids
from gemnet.report.tables import OWN_STUDY, Rebuilt
from gemnet.storage import replacing
from gemnet.tracking.results import Result

_HERE = Path(__file__).parent
_ENDED = ("finished", "pruned")
_ONLY_IN_FILES = r"macro_f1_(mean|std)$|^(updates|best_epoch|train_seconds|still_improving)$"


def write_page(rebuilt: Rebuilt, out: Path) -> Path:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["blocks_of"] = blocks_of
    runs: dict[str, list[Result]] = {}
    for result in rebuilt.results:
        runs.setdefault(result.run_id or result.entry.trial_key, []).append(result)
    page = environment.get_template("page.html.jinja").render(
        version=__version__,
        answers=answers(rebuilt.record, rebuilt.comparisons),
        sections=list(_sections(rebuilt, out)),
        runs=runs,
        numbers={run_id: number for number, run_id in enumerate(runs, start=1)},
        unfinished=[
            lacking
            for results in runs.values()
            if (lacking := next((r for r in results if r.status not in _ENDED), None))
        ],
        outdated=rebuilt.outdated,
    )
    with replacing(path := out / "report.html") as aside:
        aside.write_text(page, encoding="utf-8")
    return path


def _sections(rebuilt: Rebuilt, out: Path) -> Iterator[dict[str, Any]]:
    for plan in yaml.safe_load((_HERE / "sections.yaml").read_text(encoding="utf-8")):
        folds = plan.get("tables", {})
        if "own_studies" in plan:
            folds = dict.fromkeys(name for name in rebuilt.tables if name.startswith(OWN_STUDY))
        parts = {
            "tables": [
                {"name": name, "fold": fold, "blocks": _blocks(name, rebuilt.tables[name])}
                for name, fold in folds.items()
                if name in rebuilt.tables
            ],
            "figures": list(_figures(rebuilt, out, plan.get("figures"))),
            "gates": insights(rebuilt.record, gated=True) if "gates" in plan else [],
        }
        has_one_seed = "significance" in folds and any(
            len(comparison.pairs) == 1 for comparison in rebuilt.comparisons
        )
        if any(parts.values()):
            yield plan | parts | {"caveat": ONE_SEED * has_one_seed}


def _blocks(name: str, table: pd.DataFrame) -> list[Block]:
    """The page has a section for costs, and no room for a third score of each set."""
    hidden = (
        []
        if name in ("cost", "ace_encoders", "ace_types")
        else table.filter(regex=_ONLY_IN_FILES).columns
    )
    return list(blocks_of(table.drop(columns=hidden)))


def _figures(rebuilt: Rebuilt, out: Path, kind: str | None) -> Iterator[dict[str, Any]]:
    def figure(title: str, path: Path, results: Sequence[Result]) -> dict[str, Any]:
        png = base64.b64encode(path.read_bytes()).decode()
        return {"title": title, "png": png, "runs": run_ids(results).split()}

    for drawn in rebuilt.figures:
        if drawn.kind == kind:
            yield figure(drawn.title, drawn.path, drawn.results)
    for report in rebuilt.searches if kind == "search" else ():
        keys = {attempt.trial_key for attempt in report.search.attempts}
        results = [result for result in rebuilt.results if result.entry.trial_key in keys]
        for name in ("history.png", "importance.png"):
            yield figure(report.title, report.folder(out) / name, results)
