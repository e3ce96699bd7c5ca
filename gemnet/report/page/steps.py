"""The commands that the page gives below its answer. Each names the store, ready to paste."""

from collections.abc import Iterator, Sequence

from gemnet.report.advice import advised_model
from gemnet.report.answer import commands
from gemnet.report.choosing import Choice
from gemnet.report.tables import Rebuilt

Step = tuple[str, str]
"""A purpose, and its command."""


def steps_by_table(rebuilt: Rebuilt) -> dict[str, list[Step]]:
    """Return the steps to show with a table, by the table's name."""
    choose = commands.on_store(rebuilt.record, "report", "--choose-on", "SET")
    return {"advice": list(_advice(rebuilt.choices)), "dev_sets": [("Choose on one set", choose)]}


def _advice(choices: Sequence[Choice]) -> Iterator[Step]:
    """Save each advised model in a folder of its own, as the answer may have saved another."""
    advised = [(choice, model) for choice in choices if (model := advised_model(choice))]
    for number, (choice, model) in enumerate(advised, start=1):
        suffix, corpus = (f"-{number}", f" of {model.entry.data}") if advised[1:] else ("", "")
        folder = f"advised-model{suffix}"
        yield f"Save the model{corpus}", commands.export(choice, model, folder)
        yield (
            "Then try each name",
            commands.on_store(choice.record, "advise", folder, "--save", f"advice{suffix}"),
        )
