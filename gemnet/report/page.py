"""`report.html`: one page that needs no other file, no network and no script."""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from gemnet import __version__
from gemnet.core.files import replacing
from gemnet.report.answer import answers
from gemnet.report.comparisons import ONE_SEED
from gemnet.report.examples import insights
from gemnet.report.presentation import Block, blocks_of
from gemnet.report.study import OWN_STUDY, Drawn, PageSection
from gemnet.report.summary import run_ids
from gemnet.report.tables import Rebuilt
from gemnet.tracking.results import Result

_HERE = Path(__file__).parent
_ENDED = ("finished", "pruned")
_ONLY_IN_FILES = (
    r"(macro_f1|_false_alarms)_(mean|std)$|^(updates|best_epoch|train_seconds|still_improving)$"
)


def write_page(rebuilt: Rebuilt, out: Path, choose_on: str | None = None) -> Path:
    """`choose_on` is the dev set that chooses the answer."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["blocks_of"] = blocks_of
    runs: dict[str, list[Result]] = {}
    for result in rebuilt.record.results:
        runs.setdefault(result.run_id or result.entry.trial_key, []).append(result)
    page = environment.get_template("page.html.jinja").render(
        version=__version__,
        answers=answers(rebuilt.record, rebuilt.comparisons, choose_on),
        sections=list(_sections(rebuilt)),
        runs=runs,
        numbers={run_id: number for number, run_id in enumerate(runs, start=1)},
        unfinished=[
            lacking
            for results in runs.values()
            if (lacking := next((r for r in results if r.status not in _ENDED), None))
        ],
        outdated=rebuilt.record.outdated,
    )
    with replacing(path := out / "report.html") as aside:
        aside.write_text(page, encoding="utf-8")
    return path


def _plan(rebuilt: Rebuilt) -> list[PageSection]:
    stored = yaml.safe_load((_HERE / "sections.yaml").read_text(encoding="utf-8"))
    reports = [report for report, _ in rebuilt.studies]
    users = dict.fromkeys(name for name in rebuilt.tables if name.startswith(OWN_STUDY))
    return [
        *(section for report in reports if report.leads for section in report.sections),
        *(PageSection(**section) for section in stored["after_leading_studies"]),
        *(section for report in reports if not report.leads for section in report.sections),
        PageSection("Your studies", "Those that were made with gemnet.Study.", users),
        *(PageSection(**section) for section in stored["after_all_studies"]),
    ]


def _sections(rebuilt: Rebuilt) -> Iterator[dict[str, Any]]:
    for section in _plan(rebuilt):
        parts = {
            "tables": [
                {"name": name, "fold": fold, "blocks": _blocks(table, name in section.whole)}
                for name, fold in section.tables.items()
                if (table := rebuilt.tables.get(name)) is not None
            ],
            "figures": [
                _figure(drawn)
                for drawn in (*rebuilt.figures, *rebuilt.images)
                if drawn.kind == section.figures
            ],
            "gates": insights(rebuilt.record, gated=True) if section.gates else [],
        }
        has_one_seed = "significance" in section.tables and any(
            len(comparison.pairs) == 1 for comparison in rebuilt.comparisons
        )
        if any(parts.values()):
            caveat = ONE_SEED if has_one_seed else ""
            yield {"title": section.title, "text": section.text, "caveat": caveat} | parts


def _blocks(table: pd.DataFrame, is_whole: bool) -> list[Block]:
    """Costs and false alarms have their sections, and there is no room for a third F1."""
    hidden = [] if is_whole else table.filter(regex=_ONLY_IN_FILES).columns
    return list(blocks_of(table.drop(columns=hidden)))


def _figure(drawn: Drawn) -> dict[str, Any]:
    png = base64.b64encode(drawn.path.read_bytes()).decode()
    return {"title": drawn.title, "png": png, "runs": run_ids(drawn.results).split()}
