"""The table of gemnet's studies: each one's stored name and its part in the report, in order."""

from gemnet.extensions import merged
from gemnet.report.ablation import by_config
from gemnet.report.record import CONFIRMATION, SweepCommand
from gemnet.report.study import PageSection, StudyReport
from gemnet.studies import lists, low_resource, transfer
from gemnet.studies.coverage import study as coverage
from gemnet.studies.search import study as search

_ABLATION = PageSection(
    "Ablation: the scores of every arm",
    "NER F1 in percent, as the mean ± the standard deviation over seeds (the paper's Table 5). A "
    "dropped arm got no more seeds because it was unlikely to be clearly best on dev. The CSV file "
    "also has macro F1 and mention detection (MD), which ignores types. A config is a "
    "preset of settings, such as quick, followed by any that were changed.",
    tables={"ablation": None},
)
_BENCHMARKS = PageSection(
    "Benchmarks",
    "NER F1 with and without the gazetteer on standard corpora (the paper's Table 6).",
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
