"""Printing the answer in the terminal, in the same words as the page."""

from collections.abc import Callable

from rich.console import Console

from gemnet.report.answer import answers
from gemnet.report.tables import Rebuilt
from gemnet.report.terminal import print_line
from gemnet.tracking.results import Result


def print_answers(
    rebuilt: Rebuilt, console: Console, shown: Callable[[Result], bool] | None = None
) -> None:
    """Print the answer for each corpus that has a comparison.

    With `shown`, only for the corpora and lists of those results, which a sweep has just run.
    """
    asked = {(r.entry.data, r.entry.gazetteer) for r in filter(shown, rebuilt.record.results)}
    entries = ((comparison, comparison.model.entry) for comparison in rebuilt.comparisons)
    comparisons = [c for c, entry in entries if (entry.data, entry.gazetteer) in asked]
    for answer in answers(rebuilt.record, comparisons, rebuilt.choose_on):
        if answer.evidence:
            print_line(f"\nDoes the gazetteer help on {answer.data}?", console, "bold")
            if answer.warning:
                print_line(answer.warning, console)
            print_line(f"{answer.headline}.", console, "bold")
            print_line(f"{answer.finding} {answer.use}.", console)
            print_line(f"{answer.steps[0].purpose}: {answer.steps[0].command}\n", console)
