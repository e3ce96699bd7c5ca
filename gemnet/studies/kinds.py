"""The table of gemnet's studies: each one's stored name and its part in the report, in order."""

from gemnet.extensions import merged
from gemnet.report.ablation import by_config
from gemnet.report.record import CONFIRMATION, SweepCommand
from gemnet.report.study import PageSection, StudyReport
from gemnet.studies import lists, low_resource, transfer
from gemnet.studies.coverage import study as coverage
from gemnet.studies.search import study as search

_ABLATION = PageSection(
    "Ablation",
    "Each way to use the gazetteer (the paper's Table 5). NER scores entities with "
    "their types, and MD (mention detection) without. Scores are in percent: the mean "
    "over seeds, ± their standard deviation. The control is the best arm on dev, trained again "
    "with no names.",
    tables={"ablation": None},
)
_BENCHMARKS = PageSection(
    "Benchmarks",
    "The baseline and GEMNET on standard corpora (the paper's Table 6).",
    tables={"benchmarks": None},
)


def _arms_report(name: str, section: PageSection, leads: bool = False) -> StudyReport:
    """Return the report of a study that varies only the arm."""
    command = SweepCommand(name, f"{name}.py", takes_auto_seeds=True, has_controls=True)
    return by_config(name, section, leads=leads, command=command)


REPORTS: dict[str, StudyReport] = {
    "ablation": _arms_report("ablation", _ABLATION, leads=True),
    "lists": lists.REPORT,
    "coverage": coverage.REPORT,
    "low-resource": low_resource.REPORT,
    "benchmarks": _arms_report("benchmarks", _BENCHMARKS),
    "transfer": transfer.REPORT,
    **merged("study", "REPORTS"),
    search.SEARCH: search.REPORT,
    CONFIRMATION: StudyReport(),  # Its results appear in the search's tables.
}
