"""The table of gemnet's studies, in the order of the report."""

from itertools import chain

from gemnet.extensions import offered
from gemnet.studies.ablation import ABLATION, BENCHMARKS
from gemnet.studies.coverage.study import COVERAGE
from gemnet.studies.lists import LISTS
from gemnet.studies.low_resource import LOW_RESOURCE
from gemnet.studies.search.study import CONFIRM, SEARCH
from gemnet.studies.transfer import TRANSFER

KINDS = {
    kind.name: kind
    for kind in (
        ABLATION,
        LISTS,
        COVERAGE,
        LOW_RESOURCE,
        BENCHMARKS,
        TRANSFER,
        *chain(*offered("study", "KINDS")),
        SEARCH,
        CONFIRM,
    )
}
REPORTS = {name: kind.report for name, kind in KINDS.items()}
