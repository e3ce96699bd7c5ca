"""`gemnet corpus templates`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gemnet.cli.gazetteer import print_counts
from gemnet.cli.options import Encoding
from gemnet.cli.output import say

app = typer.Typer()


@app.command()
def templates(
    gazetteer: Annotated[
        list[str],
        Option(
            metavar="FILE",
            help="Fills the slots and, with no tagger, finds the entities. Repeatable.",
        ),
    ],
    save: Annotated[Path, Option(metavar="DIR", help="A new folder for train, dev and test.")],
    queries: Annotated[
        list[Path] | None,
        Argument(metavar="[QUERIES]...", help="Files with an unlabelled query on each line."),
    ] = None,
    written: Annotated[
        list[Path] | None,
        Option(
            "--templates",
            metavar="FILE",
            help="Templates such as '<PROD> price', to fill beside any mined ones. Repeatable.",
        ),
    ] = None,
    tagger: Annotated[
        Path | None, Option(metavar="MODEL", help="A saved model that finds the entities.")
    ] = None,
    min_count: Annotated[
        int, Option(metavar="N", min=1, help="Keep templates that so many queries have.")
    ] = 5,
    no_filter: Annotated[
        bool, Option("--no-filter", help="Believe every match, and keep every frequent template.")
    ] = False,
    sentences: Annotated[
        int | None,
        Option(
            metavar="N",
            min=10,
            max=5_000_000,
            help="In all splits. [default: the templates' counts, up to a million]",
        ),
    ] = None,
    column: Annotated[
        int | None, Option(metavar="N", min=1, help="Of the queries. [default: the one with text]")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Of the names and the splits.")] = 1,
    encoding: Encoding = None,
) -> None:
    """Turn queries into templates and fill them with names, as the paper's ORCAS-NER is."""
    from gemnet.builders.templates import TemplateOptions, build_corpus
    from gemnet.data.files import UTF8, Encodings
    from gemnet.data.published import locate_gazetteer

    encodings = Encodings.parse(encoding)
    if encodings.gazetteer != UTF8 and not any("=" in option for option in encoding or ()):
        say(
            f"Warning: the gazetteer is read as {encodings.gazetteer} too. "
            f"For the queries alone, give --encoding data={encodings.data}."
        )
    request = TemplateOptions(
        queries=queries or [],
        templates=written or [],
        gazetteers=list(map(locate_gazetteer, gazetteer)),
        tagger=tagger,
        encodings=encodings,
        column=column,
        min_count=min_count,
        is_wary=not no_filter,
        sentences=sentences,
        seed=seed,
    )
    built = build_corpus(request, save)
    if built.fates:
        print_counts("In the log", "queries", built.fates)
    print_counts("Type", "entities", dict(built.slots.most_common()))
    print_counts("Split", "sentences", built.splits)
    say(
        f"Filled {built.templates:,} templates into {save}. Read {save / 'templates.txt'}: "
        "you can edit it, and give it to --templates. The gazetteer that filled the slots holds "
        "the gold entities: a sweep with it needs --set gazetteer.oracle=true."
    )
