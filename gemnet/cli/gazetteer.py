"""`gemnet gazetteer ...`, and what the commands that read dumps share."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.table import Column, Table
from typer import Argument, Option

from gemnet.cli.options import Encoding
from gemnet.cli.output import results, say

app = typer.Typer(help="Build a gazetteer from Wikidata, or count one.", no_args_is_help=True)

Address = Annotated[
    str | None,
    Option(
        metavar="HOST:PORT",
        envvar="GEMNET_ADDRESS",
        help="A Ray cluster to read the dump, or auto on its head. [default: local]",
    ),
]
KeepWork = Annotated[
    bool,
    Option("--keep-work", help="Keep what was read, so that the next build need not read it."),
]


@contextmanager
def interruptible() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted. Finished shards are kept: the same command goes on from them.")
        raise typer.Exit(130) from None


def print_counts(what: str, unit: str, counts: Mapping[str, int]) -> None:
    table = Table(what, Column(unit, justify="right"), box=box.SIMPLE_HEAD)
    for name, count in counts.items():
        table.add_row(name, f"{count:,}")
    results.print(table)


@app.command()
def build(
    dump: Annotated[Path, Argument(help="A Wikidata JSON dump, plain or compressed.")],
    save: Annotated[
        Path, Option(metavar="FILE", help="The table to write, such as names.tsv or names.tsv.gz.")
    ],
    language: Annotated[
        str, Option(metavar="CODE", help="Of the labels, the aliases and the Wikipedia titles.")
    ] = "en",
    classes: Annotated[
        Path | None,
        Option(metavar="FILE", help="Each type's classes, in YAML. [default: the paper's types]"),
    ] = None,
    only_articles: Annotated[
        bool, Option("--only-articles", help="Leave out entities that have no Wikipedia article.")
    ] = False,
    address: Address = None,
    keep_work: KeepWork = False,
) -> None:
    """Write the labels and aliases of Wikidata's entities, each with its type."""
    from gemnet.builders.classes import PACKAGED, read_classes
    from gemnet.builders.wikidata import build_gazetteer
    from gemnet.builders.work import DumpJob

    job, mapping = DumpJob(dump, save, address, keep_work), read_classes(classes or PACKAGED)
    with interruptible():
        fates, names = build_gazetteer(job, mapping, language, only_articles)
    print_counts("In the dump", "records", fates)
    print_counts("Type", "names", dict(names.most_common()))
    say(f"Wrote {names.total():,} names of {fates['kept']:,} entities to {save}.")


@app.command()
def stats(
    gazetteers: Annotated[
        list[Path], Argument(metavar="FILE...", help="Several are counted as one gazetteer.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    encoding: Encoding = None,
) -> None:
    """Count each type's entries, with examples: the paper's Table 13."""
    from gemnet.builders.gazetteer_stats import type_stats
    from gemnet.data.files import Encodings
    from gemnet.data.published import locate_gazetteer
    from gemnet.gazetteer.entries import read_gazetteer

    encodings = Encodings.parse(encoding)
    gazetteer = read_gazetteer(list(map(locate_gazetteer, gazetteers)), encodings.gazetteer)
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
