"""The answer in the terminal, in the page's own words."""

from collections.abc import Collection

from rich.console import Console

from gemnet.report.answer import answers
from gemnet.report.tables import Rebuilt
from gemnet.report.terminal import print_line


def print_answers(rebuilt: Rebuilt, console: Console, only: Collection[str] | None = None) -> None:
    """Print the answer for each corpus that has a comparison, or `only` for those so named."""
    for answer in answers(rebuilt.record, rebuilt.comparisons, rebuilt.choose_on):
        if answer.evidence and (only is None or answer.data in only):
            print_line(f"\nDoes the gazetteer help on {answer.data}?", console, "bold")
            if answer.warning:
                print_line(answer.warning, console)
            print_line(f"{answer.headline}.", console, "bold")
            print_line(f"{answer.finding} {answer.use}.", console)
            print_line(f"{answer.steps[0].purpose}: {answer.steps[0].command}\n", console)
