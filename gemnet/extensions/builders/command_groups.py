"""`gemnet gazetteer build`, `gemnet corpus wikipedia` and `gemnet corpus templates`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.table import Column, Table
from typer import Argument, Option

from gemnet.cli.gazetteer import app as gazetteer_app
from gemnet.cli.options import Address, Encoding, GazetteerColumns, QueryColumn, SampleSeed
from gemnet.cli.output import results, say
from gemnet.core.errors import InputError
from gemnet.data.files import UTF8, Encodings
from gemnet.data.published import locate_gazetteer
from gemnet.data.sentence import type_key

SaveCorpus = Annotated[Path, Option(metavar="DIR", help="A new folder for train, dev and test.")]
KeepWork = Annotated[
    bool,
    Option("--keep-work", help="Keep the parsed dump, so that the next build can reuse it."),
]


def add_commands(app: typer.Typer) -> None:
    gazetteer_app.command()(build)
    corpus = typer.Typer(help="Build a labelled corpus with no annotation.", no_args_is_help=True)
    corpus.command()(wikipedia)
    corpus.command()(templates)
    app.add_typer(corpus, name="corpus")


@contextmanager
def interruptible() -> Iterator[None]:
    """End a build on Ctrl-C, and tell the user how to resume it."""
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted. Finished shards are kept: the same command resumes from them.")
        raise typer.Exit(130) from None


def print_counts(what: str, unit: str, counts: Mapping[str, int]) -> None:
    table = Table(what, Column(unit, justify="right"), box=box.SIMPLE_HEAD)
    for name, count in counts.items():
        table.add_row(name, f"{count:,}")
    results.print(table)


def build(
    dump: Annotated[Path, Argument(help="A Wikidata JSON dump, plain or compressed.")],
    save: Annotated[
        Path, Option(metavar="FILE", help="The table to write, such as names.tsv or names.tsv.gz.")
    ],
    language: Annotated[
        str, Option(metavar="CODE", help="The language of the names and Wikipedia titles.")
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
    from gemnet.extensions.builders.classes import PACKAGED, read_classes
    from gemnet.extensions.builders.wikidata import build_gazetteer
    from gemnet.extensions.builders.work import DumpJob

    job, mapping = DumpJob(dump, save, address, keep_work), read_classes(classes or PACKAGED)
    with interruptible():
        outcomes, names = build_gazetteer(job, mapping, language, only_articles)
    print_counts("In the dump", "records", outcomes)
    print_counts("Type", "names", dict(names.most_common()))
    say(f"Wrote {names.total():,} names of {outcomes['kept']:,} entities to {save}.")


def wikipedia(
    dump: Annotated[
        list[Path], Argument(help="A Wikipedia XML dump, plain or compressed, or all of its parts.")
    ],
    gazetteer: Annotated[
        list[Path],
        Option(
            metavar="FILE",
            help="The gazetteer in whose titles, or else names, links are looked up. Repeatable.",
        ),
    ],
    save: SaveCorpus,
    sizes: Annotated[
        str | None,
        Option(
            metavar="TRAIN,DEV,TEST",
            help="The sentences in each split. [default: 80%, 10% and 10% of at most 1.4 million]",
        ),
    ] = None,
    seed: SampleSeed = 1,
    encoding: Encoding = None,
    gazetteer_columns: GazetteerColumns = None,
    address: Address = None,
    keep_work: KeepWork = False,
) -> None:
    """Label sentences by their links, as the paper did for LOWNER."""
    from gemnet.extensions.builders.wikipedia import SplitSizes, build_corpus
    from gemnet.extensions.builders.work import DumpJob

    first, *further = sorted({part.resolve(): part for part in dump}.values())
    job = DumpJob(first, save, address, keep_work, tuple(further))
    wanted = None if sizes is None else SplitSizes.parse(sizes)
    encodings, paths = Encodings.parse(encoding), list(map(locate_gazetteer, gazetteer))
    with interruptible():
        record = build_corpus(
            job, paths, seed, wanted, encodings.gazetteer, gazetteer_columns or ()
        )
    print_counts("In the dump", "pages", record["pages"])
    print_counts("Dropped", "sentences", record["dropped"])
    print_counts("Split", "sentences", record["splits"])
    say(
        f"Wrote {sum(record['splits'].values()):,} of {record['sentences']:,} sentences to {save}. "
        "The gazetteer that labelled their links holds their gold entities: "
        "a sweep with it needs --set gazetteer.oracle=true."
    )


def templates(
    gazetteer: Annotated[
        list[str],
        Option(
            metavar="FILE",
            help="Names to fill the slots and, without --tagger, to find the entities. Repeatable.",
        ),
    ],
    save: SaveCorpus,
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
    model: Annotated[
        Path | None,
        Option("--tagger", metavar="MODEL", help="A saved model that finds the entities."),
    ] = None,
    min_count: Annotated[
        int, Option(metavar="N", min=1, help="Keep templates that occur in at least N queries.")
    ] = 5,
    no_filter: Annotated[
        bool, Option("--no-filter", help="Keep every match and every frequent template.")
    ] = False,
    sentences: Annotated[
        int | None,
        Option(
            metavar="N",
            min=10,
            max=5_000_000,
            help="The corpus's size. [default: the templates' counts, up to a million]",
        ),
    ] = None,
    column: QueryColumn = None,
    seed: SampleSeed = 1,
    encoding: Encoding = None,
    gazetteer_columns: GazetteerColumns = None,
) -> None:
    """Turn queries into templates and fill them with names, as the paper did for ORCAS-NER."""
    from gemnet.core.files import new_folder, require_new_folder
    from gemnet.data.queries import QueryLog
    from gemnet.data.slotting import Template
    from gemnet.extensions.builders.template_file import read_templates
    from gemnet.extensions.builders.template_mining import Mining, load_tagger, mine
    from gemnet.extensions.builders.templates import write_corpus
    from gemnet.gazetteer.entries import read_names

    if not queries and (model or not written):
        raise InputError("give a file of queries to mine, or only --templates FILE with your own.")
    encodings = Encodings.parse(encoding)
    if encodings.gazetteer != UTF8 and not any("=" in option for option in encoding or ()):
        say(
            f"Warning: the gazetteer is read as {encodings.gazetteer} too. "
            f"For the queries alone, give --encoding data={encodings.data}."
        )
    # Mining is slow, so every input is checked first.
    require_new_folder(save)
    log = QueryLog(queries or [], encodings.data, column)
    paths = list(map(locate_gazetteer, gazetteer))
    if not (names := read_names(paths, encodings.gazetteer, gazetteer_columns or ())):
        raise InputError(f"{', '.join(map(str, paths))}: holds no name. Add some.")
    own = Counter[Template]()
    for path in written or ():
        own += read_templates(path, encodings.data, names.gazetteer)
    if tagger := load_tagger(model, names.gazetteer) if model else None:
        names.spellings |= {type_key(label): label for label in tagger.labels}
    mining = Mining(Counter(), {}, {})
    with new_folder(save) as folder:
        if queries:
            mining = mine(log, names.gazetteer, tagger, folder, min_count, not no_filter)
        filled, splits, slots = write_corpus(folder, mining, own, names, sentences, seed)
    if queries:
        print_counts("In the log", "queries", mining.outcomes)
    print_counts("Type", "entities", dict(slots.most_common()))
    print_counts("Split", "sentences", splits)
    say(
        f"Filled {filled:,} templates into {save}. Read {save / 'templates.txt'}: "
        "you can edit it, and give it to --templates. The gazetteer that filled the slots holds "
        "the gold entities: a sweep with it needs --set gazetteer.oracle=true. Scores on this "
        "corpus are synthetic. For real scores, label queries chosen by 'gemnet suggest'."
    )
