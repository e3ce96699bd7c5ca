"""The command `gemnet rerun`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from gemnet.cli import options
from gemnet.cli.output import messages, results, show
from gemnet.config.plugins import load_plugins

if TYPE_CHECKING:
    from gemnet.studies.rerun import Rerun


def rerun(
    context: typer.Context,
    run_id: Annotated[str, Argument(help="A run_id from OUT/tables/scores.csv.")],
    out: options.Out = options.DEFAULT_OUT,
    tracking_uri: options.TrackingUri = None,
    plugin: options.Plugins = None,
    data: Annotated[
        Path | None, Option(metavar="PATH", help="The run's corpus, if it has moved.")
    ] = None,
    gazetteer: options.MovedGazetteers = None,
    vectors: options.MovedVectors = None,
    embedding: options.MovedEmbeddings = None,
    unlabelled: Annotated[
        list[Path] | None, Option(metavar="FILE", help="The run's query logs, if they have moved.")
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="DIR", help="The run's encoder, if its folder has moved.")
    ] = None,
    encoding: options.Encoding = None,
    columns: options.ColumnsOption = None,
    gazetteer_columns: options.GazetteerColumns = None,
    log_column: options.LogColumn = None,
) -> None:
    """Train a stored run again, and check that its scores match.

    If they do not, say what has changed in the code, data or machine, and exit with status 1.
    Nothing is written to OUT.
    """
    from gemnet.tracking.store import Store

    store = Store(out, tracking_uri, create=False)
    load_plugins(plugin or ())
    from gemnet.studies.rerun import train_again
    from gemnet.sweep.progress import Display

    given = {name: value for name, value in context.params.items() if value}
    found = train_again(store, run_id, given, Display(messages))
    _print(found)
    if not found.is_same:
        raise typer.Exit(1)


def _print(found: "Rerun") -> None:
    from gemnet.report.terminal import print_line, print_table

    sides = {"stored": found.stored.shown, "now": found.again.shown}
    rows = [
        {"set": name}
        | {
            side: f"{sets[name].overall['ner_f1']:.2f}" if name in sets else "-"
            for side, sets in sides.items()
        }
        for name in sides["stored"] | sides["now"]
    ]
    print_line(f"\n{found.name}: NER F1 in percent\n", results, "bold")
    print_table(rows, results, numbers=list(sides))
    if found.is_same:
        verdict = "The scores are the same" + (", despite this:" if found.differences else ".")
    elif found.differences:
        verdict = "The scores differ, and so does this:"
    else:
        verdict = (
            "The scores differ, but the code, the data and the recorded hardware are the same. "
            "Possible causes are another kind of processor, libraries other than torch, a module "
            "that a plugin imports, or training on a GPU without train.deterministic."
        )
    show(verdict, *(f"- {text}" for text in found.differences))
