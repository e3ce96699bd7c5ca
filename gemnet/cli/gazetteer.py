"""`gemnet gazetteer stats`: count the entries of a gazetteer."""

import json
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.table import Column, Table
from typer import Argument

from gemnet.cli import options
from gemnet.cli.output import results

app = typer.Typer(help="Build a gazetteer, or count its entries.", no_args_is_help=True)


@app.command()
def stats(
    gazetteers: Annotated[
        list[Path], Argument(metavar="FILE...", help="Several are counted as one gazetteer.")
    ],
    as_json: options.AsJson = False,
    encoding: options.Encoding = None,
    gazetteer_columns: options.GazetteerColumns = None,
) -> None:
    """Count each type's entries, with examples: the paper's Table 13."""
    from gemnet.data.files import Encodings
    from gemnet.data.published import locate_gazetteer
    from gemnet.gazetteer.entries import read_gazetteer
    from gemnet.gazetteer.stats import type_stats

    encodings, paths = Encodings.parse(encoding), list(map(locate_gazetteer, gazetteers))
    gazetteer = read_gazetteer(paths, encodings.gazetteer, gazetteer_columns or ())
    per_type = {type_: type_stats(names) for type_, names in gazetteer.items()}
    entries = sum(map(len, gazetteer.values()))
    if as_json:
        print(json.dumps({"entries": entries, "per_type": per_type}, indent=1))
        return
    numbers = (Column(name, justify="right") for name in ("entries", "distinct names"))
    table = Table("Type", *numbers, "examples", box=box.SIMPLE_HEAD)
    for type_, summary in per_type.items():
        examples = "".join(filter(str.isprintable, "; ".join(summary["examples"])))
        table.add_row(type_, f"{summary['entries']:,}", f"{summary['distinct_names']:,}", examples)
    table.add_section()
    table.add_row("all", f"{entries:,}")
    results.print(table)
