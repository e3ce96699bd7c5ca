"""`gemnet score`: scoring a file of predictions against a gold file."""

import json
from pathlib import Path
from typing import Annotated

from rich import box
from rich.table import Table
from typer import Argument, Option

from gemnet.cli import options
from gemnet.cli.output import results
from gemnet.data.columns import Columns
from gemnet.data.files import STANDARD_INPUT, Encodings


def score(
    gold: Annotated[Path, Argument(help="A labelled file with the correct entities.")],
    predicted: Annotated[
        Path, Argument(help="The same sentences with predicted entities, or - for standard input.")
    ],
    as_json: options.AsJson = False,
    encoding: options.Encoding = None,
    columns: options.ColumnsOption = None,
    predicted_columns: Annotated[
        str | None, Option(metavar="ROLE=COLUMN,...", help="Like --columns, but for PREDICTED.")
    ] = None,
    unmarked: Annotated[
        list[str] | None,
        Option(
            metavar="TYPE",
            help="If GOLD's spans have no type: a predicted type that GOLD does not mark, and so "
            "is ignored. Repeatable.",
        ),
    ] = None,
) -> None:
    """Score predicted entities against gold ones, in percent."""
    from gemnet.evaluation.files import score_files
    from gemnet.evaluation.scores import FALSE_ALARMS, MEASURES

    gold, predicted = (STANDARD_INPUT if path == Path("-") else path for path in (gold, predicted))
    layouts = Columns.parse(columns), Columns.parse(predicted_columns, "--predicted-columns")
    scores = score_files(gold, predicted, Encodings.parse(encoding).data, unmarked or (), *layouts)
    alarms = scores.overall.get(FALSE_ALARMS)
    if as_json:
        per_type = {
            type_: values | {"gold_entities": scores.gold_entities[type_]}
            for type_, values in scores.per_type.items()
        }
        more = {FALSE_ALARMS: alarms, "empty_texts": scores.empty_texts, "per_type": per_type}
        print(json.dumps(scores.overall | more, indent=1))
        return
    table = Table("", box=box.SIMPLE_HEAD)
    for name in (*MEASURES, "gold"):
        table.add_column(name, justify="right")
    names = {"ner": "entities", "md": "mentions", "macro": "macro", "surface": "surface forms"}
    for prefix, name in names.items():
        table.add_row(name, *(f"{scores.overall[f'{prefix}_{m}']:.2f}" for m in MEASURES))
    table.add_section()
    for type_, values in scores.per_type.items():
        cells = (f"{values[f'ner_{measure}']:.2f}" for measure in MEASURES)
        table.add_row(type_, *cells, str(scores.gold_entities[type_]))
    results.print(table)
    if alarms is not None:
        results.print(
            f"False alarms: {alarms:.2f}% of {scores.empty_texts:,} texts with no entity."
        )
